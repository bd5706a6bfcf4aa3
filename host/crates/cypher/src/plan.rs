//! The three levels at which statements are sent, and which of them each statement gets. At each,
//! the graph ends as it would have after running them one by one.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Dialect, Query, Schema, Statement, Unfolded};
use crate::value::{Map, Value};

/// About how many microseconds a statement takes Neo4j at level 0, and at level 1.
const SINGLY_COST: u64 = 250;
const REPEATED_COST: u64 = 25;
/// What the round trips of a fold cost, however few statements it has.
const FOLD_COST: u64 = 5000;
/// How many nodes Neo4j goes through in a microsecond, where a lookup has no index.
const SCANNED_NODES: u64 = 5;
/// Each fold that is given up can show further statements that do not fold. This bounds the tries.
const MOST_SETBACKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    /// Level 0: each statement by itself.
    Singly,
    /// Level 1: many statements in one, which the graph runs in order.
    Repeated,
    /// Level 2: only the net effect of many statements.
    Folded,
}

pub type Records = Vec<Arc<[Value]>>;

pub struct Write {
    pub query: Arc<str>,
    pub parameters: Map,
    pub answer: Answer,
}

/// What a write's result is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Ignored,
    Records,
    /// The write runs a transaction's statements from the one with this index on. Each row names
    /// one that was unmatched, counted from there.
    Unmatched(usize),
}

impl Statement {
    /// Lets the graph refuse a text that it will not get as it is.
    pub(super) fn explain(&self, dialect: Dialect) -> Write {
        let write = self.write();
        Write { query: dialect.planned_once(&format!("EXPLAIN {}", write.query)), ..write }
    }

    /// At level 0, as the statement with this index in its transaction.
    pub fn checked_write(&self, index: usize) -> Write {
        match self.query().checked.clone() {
            Some(query) => Write { query, answer: Answer::Unmatched(index), ..self.write() },
            None => self.write(),
        }
    }

    fn write(&self) -> Write {
        let query = self.query();
        let given = query.parameters.iter().cloned().zip(self.values.iter().cloned());
        Write {
            query: query.printed.text.clone(),
            parameters: given.chain(query.printed.strings.iter().cloned()).collect(),
            answer: Answer::Ignored,
        }
    }
}

/// The levels for one transaction's statements.
pub struct Plan<'a> {
    statements: &'a [Statement],
    dialect: Dialect,
    schema: &'a Schema,
    /// The level that the user has set. Without one, the plan takes the cheapest.
    forced: Option<Level>,
    /// For each statement, whether level 2 can take it, as far as is known.
    folds: Vec<bool>,
    /// Why statements were not folded after all, by their query's identity.
    reasons: HashMap<usize, String>,
    setbacks: usize,
}

/// Consecutive statements, by their indexes, and the level to try for them.
pub struct Segment {
    pub range: Range<usize>,
    pub level: Level,
}

/// The level that most statements of a query get, and what is in the way of a better one.
pub struct Rating<'a> {
    pub query: &'a Query,
    pub level: Level,
    pub reason: Option<String>,
}

impl<'a> Plan<'a> {
    pub fn new(
        statements: &'a [Statement],
        dialect: Dialect,
        schema: &'a Schema,
        forced: Option<Level>,
    ) -> Self {
        let may_fold = forced.is_none_or(|level| level == Level::Folded);
        let folds = |statement: &Statement| may_fold && statement.query().program.is_ok();
        let folds = statements.iter().map(folds).collect();
        Self {
            statements,
            dialect,
            schema,
            forced,
            folds,
            reasons: HashMap::default(),
            setbacks: 0,
        }
    }

    pub fn statements(&self) -> &'a [Statement] {
        self.statements
    }

    /// The segment that begins with the statement at `start`, if there is one.
    pub fn segment_at(&self, start: usize) -> Option<Segment> {
        let mut end = start;
        for run in self.folds[start..].chunk_by(|a, b| a == b) {
            let range = end..end + run.len();
            if run[0] && (self.forced.is_some() || self.is_worth_a_fold(range.clone())) {
                if end == start {
                    return Some(Segment { range, level: Level::Folded });
                }
                break;
            }
            end = range.end;
        }
        let level = self.forced.filter(|level| *level == Level::Singly).unwrap_or(Level::Repeated);
        (end > start).then_some(Segment { range: start..end, level })
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        std::iter::successors(self.segment_at(0), |last| self.segment_at(last.range.end))
    }

    /// Sends the statements that a fold of this `range` has named to a lower level, or all of them.
    pub fn give_up(&mut self, range: Range<usize>, Unfolded { statements, reason }: &Unfolded) {
        self.setbacks += 1;
        let lowered = match &statements[..] {
            _ if self.setbacks > MOST_SETBACKS => Vec::from_iter(range.start..self.folds.len()),
            [] => range.collect(),
            named => named.iter().map(|index| range.start + index).collect(),
        };
        for index in lowered {
            if std::mem::take(&mut self.folds[index]) {
                let query = self.statements[index].query().identity();
                self.reasons.entry(query).or_insert_with(|| reason.clone());
            }
        }
    }

    /// In the order in which the queries first come. A transaction that is merely short is rated
    /// as a longer one would be.
    pub fn ratings(&self) -> impl Iterator<Item = Rating<'a>> {
        let is_all_foldable = self.folds.iter().all(|folds| *folds);
        let mut leads = IndexMap::<_, _, RandomState>::default();
        for Segment { range, level } in self.segments() {
            let vote = if level == Level::Folded || is_all_foldable { 1 } else { -1 };
            for run in crate::statement::runs(&self.statements[range]) {
                let query = &**run[0].query();
                leads.entry(query.identity()).or_insert((query, 0)).1 += vote * run.len() as i64;
            }
        }
        leads.into_values().map(|(query, lead)| self.rating(query, lead > 0))
    }

    fn rating(&self, query: &'a Query, is_mostly_folded: bool) -> Rating<'a> {
        let setback = self.reasons.get(&query.identity());
        let obstacle = match (&query.program, setback) {
            _ if is_mostly_folded => {
                let reason =
                    setback.map(|reason| format!("some went down a level, because {reason:.500}"));
                return Rating { query, level: Level::Folded, reason };
            }
            (Err(obstacle), _) => obstacle.clone(),
            (_, Some(reason)) => format!("{reason:.500}"),
            _ if self.forced.is_some() => "the stream is set to a lower level".into(),
            _ => "too few statements in a row can be folded; change those between them that cannot"
                .into(),
        };
        let (level, reason) = match query.body(self.dialect) {
            Ok(_) if self.forced == Some(Level::Singly) => (Level::Singly, obstacle),
            Ok(_) => (Level::Repeated, obstacle),
            Err(other) => {
                (Level::Singly, format!("{obstacle}. It cannot get level 1 either: {other}"))
            }
        };
        Rating { query, level, reason: Some(reason) }
    }

    /// Where no index serves a lookup, a fold scans the label once, and the other levels do so for
    /// each statement.
    fn is_worth_a_fold(&self, range: Range<usize>) -> bool {
        let mut saved = 0;
        let mut longest_scan = 0;
        self.statements[range].iter().any(|statement| {
            let query = statement.query();
            let shapes = query.program.iter().flat_map(|program| &program.shapes);
            let scan =
                shapes.map(|shape| self.schema.scanned_nodes(shape)).sum::<u64>() / SCANNED_NODES;
            saved +=
                scan + if query.body(self.dialect).is_ok() { REPEATED_COST } else { SINGLY_COST };
            longest_scan = longest_scan.max(scan);
            saved >= FOLD_COST + longest_scan
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::QueryCache;

    const FOLDS: &str = "MERGE (:A {id: 1})";
    const FOLDS_OR_SINGLY: &str = "CREATE (:A {at: timestamp()})";
    const NEVER_FOLDS: &str = "MATCH (a:A) SET a.x = 1";

    fn statements(runs: &[(&str, usize)]) -> Vec<Statement> {
        let mut queries = QueryCache::default();
        let texts = runs.iter().flat_map(|(text, count)| std::iter::repeat_n(text, *count));
        texts
            .map(|text| queries.exact(text).unwrap().fill(&Map::default(), None).unwrap())
            .collect()
    }

    /// The length and the level of each segment.
    fn cut(plan: &Plan) -> Vec<(usize, u8)> {
        plan.segments().map(|Segment { range, level }| (range.len(), level as u8)).collect()
    }

    #[test]
    fn statements_are_folded_where_that_costs_less() {
        let cases: [(&[_], _, &[_]); _] = [
            (&[(FOLDS, 199)], 0, &[(199, 1)]),
            (&[(FOLDS, 200)], 0, &[(200, 2)]),
            (&[(FOLDS_OR_SINGLY, 20)], 0, &[(20, 2)]),
            (
                &[(FOLDS, 2), (NEVER_FOLDS, 1), (FOLDS, 300), (NEVER_FOLDS, 1)],
                0,
                &[(3, 1), (300, 2), (1, 1)],
            ),
            (&[(FOLDS, 20)], 100, &[(20, 1)]),
            (&[(FOLDS, 2)], 2_000_000, &[(2, 2)]),
            (&[(FOLDS, 1)], 2_000_000, &[(1, 1)]),
        ];
        for (runs, nodes, expected) in cases {
            let schema = Schema { label_sizes: [("A".into(), nodes)].into(), ..Schema::default() };
            let statements = statements(runs);
            let plan = Plan::new(&statements, Dialect::Neo4j, &schema, None);
            assert_eq!(cut(&plan), expected, "{runs:?} on {nodes} nodes");
        }
    }

    #[test]
    fn only_the_statements_that_stop_a_fold_go_down_a_level() {
        let schema = Schema::default();
        let statements = statements(&[(FOLDS, 1000)]);
        let mut plan = Plan::new(&statements, Dialect::Neo4j, &schema, None);
        let rated = |plan: &Plan| plan.ratings().map(|rating| rating.level).collect::<Vec<_>>();
        plan.give_up(0..1000, &Unfolded { statements: vec![300, 310], reason: "odd".into() });
        assert_eq!(cut(&plan), [(300, 2), (11, 1), (689, 2)]);
        assert_eq!(rated(&plan), [Level::Folded]);
        plan.give_up(311..1000, &Unfolded::because("odd".into()));
        assert_eq!(cut(&plan), [(300, 2), (700, 1)]);
        assert_eq!(rated(&plan), [Level::Repeated]);
    }
}
