//! Turns statements into writes that leave the graph as running them one by one would.

use std::sync::Arc;

use indexmap::IndexSet;

use super::ast::{Clause, Expr};
use super::parser::Parsed;
use super::{Kind, Statement, Token, bookkeeping, lexer};
use crate::value::{Map, Text, Value};

/// The policy reserves the name, so no statement uses it.
const ROW: &str = "_sluicebox_row";

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// Level 0: a write for each statement, so a failure names its statement.
    Singly,
    /// Level 1: adjacent statements with one text share a write.
    Repeated,
}

/// What the graph's Cypher can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// `CALL (row) { ... }`, from Neo4j 5.23 on.
    ScopedCall,
    /// `CALL { WITH row ... }`, where a later WITH would drop `row`.
    ImportingWith,
    /// It has no WHERE inside a node, and shared writes are not proved on it.
    Memgraph,
}

pub struct Write {
    pub query: Arc<str>,
    pub parameters: Map,
}

/// A statement as the body of a subquery, with its parameters read from a row.
///
/// A flat UNWIND would finish each clause for all rows before the next clause began. A subquery
/// runs row by row, and each row sees what the earlier ones wrote.
#[derive(Debug)]
pub(super) struct Repeatable {
    body: String,
    has_with: bool,
}

impl Repeatable {
    pub(super) fn new(
        source: &str,
        tokens: &[Token],
        parsed: &Parsed,
        parameters: &IndexSet<Text>,
    ) -> Option<Self> {
        let ([clauses], notes) = (&parsed.query.parts[..], &parsed.notes) else { return None };
        let length = match &clauses[..] {
            _ if notes.fixed_parameter || notes.reads_clock => return None,
            [.., last] if last.is_update() => tokens.len(),
            // No one reads the result, and returning plain variables cannot fail.
            [.., last, Clause::Return(result)]
                if last.is_update()
                    && result.items.iter().all(|(item, _)| matches!(item, Expr::Variable(_)))
                    && (result.order.is_empty()
                        && result.skip.is_none()
                        && result.limit.is_none()) =>
            {
                notes.last_return?
            }
            _ => return None,
        };
        let body = lexer::render(source, &tokens[..length], |index, token| {
            match (token.kind == Kind::Parameter)
                .then(|| parameters.get_index_of(&*token.name()))
                .flatten()
            {
                Some(column) => format!(" {ROW}[{column}]").into(),
                None => bookkeeping::filtered(Some(parsed), tokens, index),
            }
        });
        Some(Self {
            body,
            has_with: tokens.iter().any(|token| token.is("WITH") || token.is("CALL")),
        })
    }

    fn text(&self, dialect: Dialect) -> Option<Arc<str>> {
        let call = match dialect {
            Dialect::ScopedCall => format!("CALL ({ROW}) {{"),
            Dialect::Memgraph => return None,
            Dialect::ImportingWith if self.has_with => return None,
            Dialect::ImportingWith => format!("CALL {{ WITH {ROW}"),
        };
        // Only ORDER BY promises the order in which a subquery takes its rows.
        let rows = format!(
            "UNWIND range(0, size($rows) - 1) AS _sluicebox_i WITH _sluicebox_i ORDER BY _sluicebox_i WITH $rows[_sluicebox_i] AS {ROW}"
        );
        Some(format!("{rows} {call} {} }}", self.body).into())
    }
}

pub fn plan(statements: &[Statement], dialect: Dialect, level: Level) -> Vec<Write> {
    let mut writes = Vec::new();
    for run in statements.chunk_by(|a, b| Arc::ptr_eq(a.query(), b.query())) {
        let query = run[0].query();
        let values = |statement: &Statement| {
            let given = statement.parameters().clone();
            query.parameters.iter().map(move |name| given.field(name).clone())
        };
        let repeatable =
            query.repeatable.as_ref().filter(|_| level == Level::Repeated && run.len() > 1);
        match repeatable.and_then(|repeatable| repeatable.text(dialect)) {
            Some(query) => {
                let rows = run.iter().map(|statement| values(statement).collect::<Value>());
                writes.push(Write { query, parameters: [("rows", rows.collect())].into() });
            }
            None => writes.extend(run.iter().map(|statement| {
                Write {
                    query: query
                        .unfiltered
                        .as_ref()
                        .filter(|_| dialect == Dialect::Memgraph)
                        .unwrap_or(&query.text)
                        .clone(),
                    parameters: query.parameters.iter().cloned().zip(values(statement)).collect(),
                }
            })),
        }
    }
    writes
}
