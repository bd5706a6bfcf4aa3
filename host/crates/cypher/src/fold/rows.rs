//! The parts that a fold's own statements are made of. All graphs can run them, and there are few
//! distinct texts, as the graph has to plan each.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::evaluate::error::{Result, unsupported};
use crate::lexer::quote;
use crate::value::{Map, Text, Value};
use crate::{Answer, Dialect, Records, Write, bookkeeping};

/// Neo4j refuses an index entry of about 8,000 bytes, which several properties may share.
pub const INDEXABLE_BYTES: usize = 1000;

/// A table for a statement to go through, built a column at a time.
pub struct Rows {
    dialect: Dialect,
    count: usize,
    columns: Vec<Value>,
    /// Clauses before and after the one that makes the rows.
    before: &'static str,
    after: String,
    depends_on_size: bool,
    parameters: Vec<(Text, Value)>,
}

impl Rows {
    pub fn new(dialect: Dialect, count: usize) -> Self {
        Self {
            dialect,
            count,
            columns: Vec::new(),
            before: "",
            after: String::new(),
            depends_on_size: false,
            parameters: Vec::new(),
        }
    }

    /// Each row has the nodes with these ids as `a` and `b`.
    pub fn between(dialect: Dialect, ends: &[[i64; 2]]) -> Self {
        let mut rows = Self::new(dialect, ends.len());
        if !dialect.is_neo4j() {
            let [a, b] = [0, 1].map(|side| rows.column(ends.iter().map(|ends| ends[side])));
            rows.after = format!("MATCH (a) WHERE id(a) = {a} MATCH (b) WHERE id(b) = {b}");
            return rows;
        }
        // Finding each node once, and then by its place, takes a third less time.
        let mut ids = IndexSet::<i64, RandomState>::default();
        let [a, b] = [0, 1]
            .map(|side| rows.column(ends.iter().map(|ends| ids.insert_full(ends[side]).0 as i64)));
        // A node that has gone would shift the places. A step of 0 then fails the statement.
        rows.before = "UNWIND $ends AS e MATCH (n) WHERE id(n) = e WITH collect(n) AS ends \
            UNWIND range(1, 1, CASE WHEN [n IN ends | id(n)] = $ends THEN 1 ELSE 0 END) AS once";
        rows.after = format!("WITH r, ends[{a}] AS a, ends[{b}] AS b");
        rows.with("ends", ids.into_iter().collect())
    }

    /// Each row has the relationship with this id as `n`. The ids ascend. Only for Neo4j.
    pub fn of_links(dialect: Dialect, ids: Value) -> Self {
        // On a small graph Neo4j plans to go through all relationships. That must not be for each row.
        let before =
            "MATCH ()-[n]->() WHERE id(n) IN $ids WITH n ORDER BY id(n) WITH collect(n) AS links";
        let count = ids.as_list().map_or(0, <[_]>::len);
        let after = "WITH r, links[r] AS n WHERE id(n) = $ids[r]".into();
        Self { before, after, depends_on_size: true, ..Self::new(dialect, count) }.with("ids", ids)
    }

    /// Returns the expression for a row's value.
    pub fn column(&mut self, values: impl Iterator<Item = impl Into<Value>>) -> String {
        let place = self.columns.len();
        self.columns.push(values.collect());
        if self.dialect == Dialect::Memgraph {
            format!("r[{place}]")
        } else {
            format!("$c{place}[r]")
        }
    }

    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.parameters.push((name.into(), value));
        self
    }

    /// Columns are quicker, but Memgraph would copy one for each row that reads it.
    pub fn then(mut self, rest: &str) -> Write {
        let columns = std::mem::take(&mut self.columns);
        let (source, rows) = if self.dialect == Dialect::Memgraph {
            let row = |row: usize| {
                columns
                    .iter()
                    .filter_map(Value::as_list)
                    .map(|column| column[row].clone())
                    .collect::<Value>()
            };
            ("$rows", (0..self.count).map(row).collect())
        } else {
            self.parameters.extend(
                columns
                    .into_iter()
                    .enumerate()
                    .map(|(place, column)| (format!("c{place}").into(), column)),
            );
            ("range(0, $rows - 1)", Value::Int(self.count as i64))
        };
        let text = format!("{} UNWIND {source} AS r {} {rest}", self.before, self.after);
        let text =
            if self.depends_on_size { text.into() } else { self.dialect.planned_once(&text) };
        statement(text, self.with("rows", rows).parameters.into())
    }
}

pub fn statement(text: impl Into<Arc<str>>, parameters: Map) -> Write {
    Write { query: text.into(), parameters, answer: Answer::Records }
}

/// Prints labels, as in `:A:B`.
pub fn labels<'a>(names: impl IntoIterator<Item = &'a Text>) -> String {
    names.into_iter().map(|name| format!(":{}", quote(name))).collect()
}

/// Prints properties, as in `{a: 1, b: 2}`.
pub fn properties<'a>(entries: impl Iterator<Item = (&'a Text, String)>) -> String {
    let entries = entries.map(|(key, value)| format!("{}: {value}", quote(key)));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}

/// The only row of a result.
pub fn only(records: &Records) -> Result<&[Value]> {
    if let [record] = &records[..] { Ok(record) } else { unexpected() }
}

pub fn unexpected<T>() -> Result<T> {
    unsupported("nodes that another writer changed meanwhile")
}

/// Checks a label, a type or a property name that comes from a message, and may go into a statement's text.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty()
        || name.len() > INDEXABLE_BYTES
        || name.contains(['\\', '\0'])
        || bookkeeping::is_reserved(name)
    {
        return unsupported("a name that is empty, long or reserved, or has a backslash");
    }
    Ok(())
}

/// Whether writing `new` over `old` is sure to change nothing. `==` alone takes -0.0 for 0.0.
pub fn is_same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Float(old), Value::Float(new)) => old.to_bits() == new.to_bits(),
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| is_same(old, new))
        }
        (Value::Point(_), _) => false,
        _ => old == new,
    }
}
