//! Level 1: statements become the body of a subquery, which reads their parameters from a row.
//!
//! A flat UNWIND would finish each clause for all rows before the next clause began. A subquery
//! runs row by row, and each row sees what the earlier ones wrote. Memgraph gets a FOREACH.

use std::sync::Arc;

use indexmap::IndexMap;

use super::bodies::{Body, ROW};
use super::memgraph::Names;
use super::print::Printed;
use super::statement::{runs, samples};
use super::unmatched::UNMATCHED;
use super::{Answer, Dialect, Level, Query, Statement, Write};
use crate::value::Value;

/// Reserved by the policy, like [`ROW`].
const INDEX: &str = "_sluicebox_i";

/// Each set of texts that share a write is a new statement for the graph to plan, and each row
/// is tested against every text. So the set is small, and only ever grows.
const MOST_BRANCHES: usize = 32;
/// A text joins the set once one transaction comes back to it this often.
const RETURNS_TO_JOIN: usize = 4;
/// A run of one text that is this long is better off in a write of its own.
const LONG_RUN: usize = 200;

/// Makes the writes of levels 0 and 1.
pub struct Repeater {
    dialect: Dialect,
    /// The bodies that share a write where they alternate, by their texts.
    branches: IndexMap<Arc<str>, Body, foldhash::fast::RandomState>,
    /// On Memgraph, the names that those bodies search by and set.
    names: Names,
}

impl Repeater {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, branches: IndexMap::default(), names: Names::default() }
    }

    /// At level 0 there is a write for each statement. Also gives how many got level 1. `first` is
    /// the index of the first statement in its transaction.
    pub fn writes(
        &mut self,
        statements: &[Statement],
        mut first: usize,
        level: Level,
    ) -> (Vec<Write>, usize) {
        let dialect = self.dialect;
        let bodies = runs(statements)
            .map(|run| (run, run[0].query().body(dialect).ok().filter(|_| level > Level::Singly)));
        let bodies: Vec<_> = bodies.collect();
        let can_branch = |run: &[Statement]| run.len() < LONG_RUN;
        self.admit(bodies.iter().filter_map(|(run, body)| {
            Some((body.filter(|_| can_branch(run))?, &**run[0].query()))
        }));
        let branch = |run, body: Option<&Body>| {
            self.branches.get_index_of(&body?.printed.text).filter(|_| can_branch(run))
        };
        let runs: Vec<_> =
            bodies.into_iter().map(|(run, body)| (run, body, branch(run, body))).collect();

        let mut writes = Vec::new();
        let mut shared = 0;
        for group in runs.chunk_by(|a, b| a.2.is_some() && b.2.is_some()) {
            let (body, rows): (Body, Vec<Value>) = match group {
                [(run, None, _)] | [(run @ [_], ..)] => {
                    writes
                        .extend(run.iter().zip(first..).map(|(it, index)| it.checked_write(index)));
                    first += run.len();
                    continue;
                }
                [(run, Some(body), _)] => {
                    ((*body).clone(), run.iter().map(|statement| row(statement, None)).collect())
                }
                _ => {
                    let rows = group.iter().flat_map(|(run, _, branch)| {
                        run.iter().map(|statement| row(statement, *branch))
                    });
                    (self.union(), rows.collect())
                }
            };
            shared += rows.len();
            let samples = samples(group.iter().map(|(run, ..)| *run));
            writes.extend(samples.into_iter().map(|sample| sample.explain(dialect)));
            let answer = if body.is_checked { Answer::Unmatched(first) } else { Answer::Ignored };
            first += rows.len();
            let strings = body.printed.strings.iter().cloned();
            let parameters = strings.chain([("rows".into(), rows.into())]).collect();
            writes.push(Write { query: self.over_rows(&body).into(), parameters, answer });
        }
        if dialect.is_neo4j() {
            writes.iter_mut().for_each(Write::turn_clearing_on);
        }
        (writes, shared)
    }

    fn admit<'a>(&mut self, runs: impl Iterator<Item = (&'a Body, &'a Query)>) {
        let mut returns = IndexMap::<_, _, foldhash::fast::RandomState>::default();
        runs.for_each(|(body, query)| {
            returns.entry(&body.printed.text).or_insert((0, body, query)).0 += 1
        });
        for (count, body, query) in returns.into_values() {
            let names = query.bodies.iter().find_map(|bodies| bodies.memgraph.as_ref());
            if count >= RETURNS_TO_JOIN
                && self.branches.len() < MOST_BRANCHES
                && (self.dialect != Dialect::Memgraph
                    || names.is_some_and(|names| self.names.join(names)))
            {
                self.branches.insert(body.printed.text.clone(), body.clone());
            }
        }
    }

    fn over_rows(&self, Body { printed, is_checked }: &Body) -> String {
        if self.dialect == Dialect::Memgraph {
            return format!("FOREACH ({ROW} IN $rows | {})", printed.text);
        }
        // Only ORDER BY promises the order in which a subquery takes its rows.
        let writes = format!(
            "UNWIND range(0, size($rows) - 1) AS {INDEX} WITH {INDEX} ORDER BY {INDEX} \
             WITH {INDEX}, $rows[{INDEX}] AS {ROW} {}",
            self.subquery(&printed.text)
        );
        match is_checked {
            true => format!("{writes} WITH {INDEX}, {UNMATCHED} WHERE {UNMATCHED} RETURN {INDEX}"),
            false => writes,
        }
    }

    fn subquery(&self, body: &str) -> String {
        match self.dialect {
            Dialect::EarlierNeo4j => format!("CALL {{ WITH {ROW} {body} }}"),
            _ => format!("CALL ({ROW}) {{ {body} }}"),
        }
    }

    /// A row's last item says which branch it is for.
    fn union(&self) -> Body {
        let is_checked = self.branches.values().any(|body| body.is_checked);
        let branch = |(number, (text, body)): (usize, (&Arc<str>, &Body))| {
            if self.dialect == Dialect::Memgraph {
                return format!(
                    "FOREACH (_sluicebox_{number} IN CASE WHEN {ROW}[-1] = {number} THEN [1] ELSE [] END | {text})"
                );
            }
            // Outside a subquery of its own, an aggregation would make a row where the filter left none.
            let writes = format!("WITH {ROW} WHERE {ROW}[-1] = {number} {}", self.subquery(text));
            match (body.is_checked, is_checked) {
                (true, _) => format!("{writes} RETURN {UNMATCHED}"),
                (false, true) => format!("{writes} RETURN false AS {UNMATCHED}"),
                (false, false) => writes,
            }
        };
        let joiner = match self.dialect {
            Dialect::Memgraph => " ".into(),
            Dialect::EarlierNeo4j => format!(" UNION ALL WITH {ROW} "),
            Dialect::Neo4j | Dialect::Embedded => " UNION ALL ".into(),
        };
        let branches: Vec<_> = self.branches.iter().enumerate().map(branch).collect();
        let strings = self.branches.values().flat_map(|body| body.printed.strings.iter().cloned());
        let printed = Printed { text: branches.join(&joiner).into(), strings: strings.collect() };
        Body { printed, is_checked }
    }
}

fn row(statement: &Statement, branch: Option<usize>) -> Value {
    statement.values.iter().cloned().chain(branch.map(|number| Value::Int(number as i64))).collect()
}
