//! Level 1: statements become the body of a subquery, which reads their parameters from a row.
//!
//! A flat UNWIND would finish each clause for all rows before the next clause began. A subquery
//! runs row by row, and each row sees what the earlier ones wrote. Memgraph gets a FOREACH.

use std::sync::Arc;

use indexmap::IndexMap;

use super::ast::without_result;
use super::blind::Names;
use super::parser::Parsed;
use super::print::{Printed, Printer};
use super::statement::{Parameters, runs, samples};
use super::unmatched::{Form, Matches, UNMATCHED};
use super::{Answer, Dialect, Kind, Level, Query, Statement, Token, Write};
use crate::value::Value;

/// The policy reserves the name, so no statement uses it.
const ROW: &str = "_sluicebox_row";
const INDEX: &str = "_sluicebox_i";

/// Each set of texts that share a write is a new statement for the graph to plan, and each row
/// is tested against every text. So the set is small, and only ever grows.
const MOST_BRANCHES: usize = 32;
/// A text joins the set once one transaction comes back to it this often.
const RETURNS_TO_JOIN: usize = 4;
/// A run of one text that is this long is better off in a write of its own.
const LONG_RUN: usize = 200;

#[derive(Debug)]
pub(super) struct Bodies {
    scoped: Body,
    /// For `CALL { WITH row ... }`, where each later WITH has to pass the row on.
    importing: Option<Body>,
    /// If it is fit for Memgraph.
    blind: Option<Names>,
}

#[derive(Clone, Debug)]
pub(super) struct Body {
    printed: Printed,
    /// It returns whether it was unmatched. Otherwise it returns nothing.
    is_checked: bool,
}

impl Bodies {
    /// An error says what is in the way. Only a statement that `is_small` gets a closer look.
    pub(super) fn new(
        printer: &Printer,
        tokens: &[Token],
        Parsed { query, notes }: &Parsed,
        matches: &Matches,
        parameters: &Parameters,
        is_small: bool,
    ) -> Result<Self, &'static str> {
        if notes.is_composed {
            return Err(
                "NEXT, WHEN or braces join its parts; return each as a statement of its own",
            );
        }
        if !notes.procedures.is_empty() {
            return Err("it calls a procedure");
        }
        let [clauses] = &query.parts[..] else {
            return Err("it has a UNION; return each part as a statement of its own");
        };
        let can_analyse = is_small && notes.unsupported.is_none();
        let writing = if can_analyse { without_result(clauses) } else { clauses };
        let has_result = writing.len() < clauses.len();
        let length = match (writing, notes.last_return) {
            _ if notes.fixed_parameter => {
                return Err(
                    "a parameter stands in SKIP, LIMIT, CALL, a WITH with DISTINCT or an aggregate, or for all of a pattern's properties; move it elsewhere",
                );
            }
            _ if notes.reads_clock => {
                return Err("it reads the clock; pass the time as a parameter");
            }
            ([.., last], at) if last.is_update() => {
                at.filter(|_| has_result).unwrap_or(tokens.len())
            }
            _ => return Err("it does not end by writing; leave out what follows the last write"),
        };
        let render = |form, withs: &[usize]| {
            let replace = |index, token: &Token| {
                if token.kind == Kind::Parameter {
                    let column = parameters.get_index_of(&*token.name()).unwrap_or_default();
                    return Some(format!(" {ROW}[{column}]"));
                }
                withs.binary_search(&index).is_ok().then(|| format!("WITH {ROW},"))
            };
            let mut printed = printer.print_with(0..length, replace);
            let print = |range| printer.print_with(range, replace).text.to_string();
            let counted = matches.count(length, form, notes, &print);
            if let Some((clauses, condition)) = &counted {
                printed.text = format!("{clauses} RETURN {condition} AS {UNMATCHED}").into();
            }
            Body { printed, is_checked: counted.is_some() }
        };
        let after_merging = &tokens[notes.first_merging_with.unwrap_or(tokens.len())..];
        let keeps_row = after_merging.iter().all(|token| token.kind != Kind::Parameter);
        Ok(Self {
            scoped: render(Form::Scoped(ROW), &[]),
            blind: (can_analyse && notes.dynamic_labels.is_empty())
                .then(|| Names::of(writing))
                .flatten(),
            importing: keeps_row.then(|| render(Form::Importing(ROW), &notes.listing_withs)),
        })
    }
}

impl Query {
    pub(super) fn body(&self, dialect: Dialect) -> Result<&Body, &'static str> {
        let bodies = self.bodies.as_ref().map_err(|obstacle| *obstacle)?;
        match dialect {
            Dialect::Neo4j | Dialect::Embedded => Ok(&bodies.scoped),
            Dialect::EarlierNeo4j => bodies.importing.as_ref().ok_or(
                "a parameter follows a WITH with DISTINCT or an aggregate, which needs Neo4j 5.23 or later",
            ),
            Dialect::Memgraph => bodies.blind.as_ref().map(|_| &bodies.scoped).ok_or(
                "on Memgraph that takes only CREATE, MERGE, FOREACH, and a SET of named properties that no MERGE goes by",
            ),
        }
    }
}

/// Makes the writes of levels 0 and 1.
pub struct Repeater {
    dialect: Dialect,
    /// The bodies that share a write where they alternate, by their texts.
    branches: IndexMap<Arc<str>, Body, foldhash::fast::RandomState>,
    /// Theirs, on Memgraph.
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
        for stretch in runs.chunk_by(|a, b| a.2.is_some() && b.2.is_some()) {
            let (body, rows): (Body, Vec<Value>) = match stretch {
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
                    let rows = stretch.iter().flat_map(|(run, _, branch)| {
                        run.iter().map(|statement| row(statement, *branch))
                    });
                    (self.union(), rows.collect())
                }
            };
            shared += rows.len();
            let samples = samples(stretch.iter().map(|(run, ..)| *run));
            writes.extend(samples.into_iter().map(|sample| sample.explain(dialect)));
            let answer = if body.is_checked { Answer::Unmatched(first) } else { Answer::Ignored };
            first += rows.len();
            let strings = body.printed.strings.iter().cloned();
            let parameters = strings.chain([("rows".into(), rows.into())]).collect();
            writes.push(Write { query: self.over_rows(&body).into(), parameters, answer });
        }
        (writes, shared)
    }

    fn admit<'a>(&mut self, runs: impl Iterator<Item = (&'a Body, &'a Query)>) {
        let mut returns = IndexMap::<_, _, foldhash::fast::RandomState>::default();
        runs.for_each(|(body, query)| {
            returns.entry(&body.printed.text).or_insert((0, body, query)).0 += 1
        });
        for (count, body, query) in returns.into_values() {
            let names = query.bodies.iter().find_map(|bodies| bodies.blind.as_ref());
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
