//! The parts that a fold's own statements are made of. All graphs can run them, and there are few
//! distinct texts, as the graph has to plan each.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::cypher::evaluate::error::{Result, unsupported};
use crate::cypher::lexer::quote;
use crate::cypher::{Dialect, Records, Write};
use crate::value::{Text, Value};

/// The start of a statement, which makes a row `r` of each item, and its parameters.
pub struct Rows {
    start: String,
    parameters: Vec<(&'static str, Value)>,
}

impl Rows {
    pub fn new(rows: Value) -> Self {
        Self { start: "UNWIND $rows AS r".into(), parameters: vec![("rows", rows)] }
    }

    /// For a statement that goes through no rows.
    pub fn bare(rows: Value) -> Self {
        Self { start: String::new(), ..Self::new(rows) }
    }

    /// Also binds `a` and `b` to the nodes with these ids. Each row's own values start at `r[2]`.
    pub fn between<V: Iterator<Item = Value>>(
        dialect: Dialect,
        rows: impl Iterator<Item = ([i64; 2], V)>,
    ) -> Self {
        let row = |ends: [i64; 2], values: V| {
            ends.map(Value::Int).into_iter().chain(values).collect::<Value>()
        };
        if !dialect.is_neo4j() {
            let rows = Self::new(rows.map(|(ends, values)| row(ends, values)).collect());
            let start =
                format!("{} MATCH (a) WHERE id(a) = r[0] MATCH (b) WHERE id(b) = r[1]", rows.start);
            return Self { start, ..rows };
        }
        // Finding each node once, and then by its place, takes a third less time.
        let mut ids = IndexSet::<i64, RandomState>::default();
        let rows =
            rows.map(|(ends, values)| row(ends.map(|id| ids.insert_full(id).0 as i64), values));
        let rows = rows.collect();
        // A node that has gone would shift the places. A step of 0 then fails the statement.
        let start = "UNWIND $ends AS e MATCH (n) WHERE id(n) = e WITH collect(n) AS ends \
            UNWIND range(1, 1, CASE WHEN [n IN ends | id(n)] = $ends THEN 1 ELSE 0 END) AS once \
            UNWIND $rows AS r WITH r, ends[r[0]] AS a, ends[r[1]] AS b";
        Self {
            start: start.into(),
            parameters: vec![("rows", rows), ("ends", ids.into_iter().collect())],
        }
    }

    pub fn with(mut self, name: &'static str, value: Value) -> Self {
        self.parameters.push((name, value));
        self
    }

    pub fn then(self, rest: &str) -> Write {
        let query = format!("{} {rest}", self.start).into();
        Write { query, parameters: self.parameters.into_iter().collect(), returns: true }
    }
}

/// Such as `:A:B`.
pub fn labels<'a>(names: impl IntoIterator<Item = &'a Text>) -> String {
    names.into_iter().map(|name| format!(":{}", quote(name))).collect()
}

/// Such as `{a: r[2], b: r[3]}`.
pub fn properties<'a>(keys: impl IntoIterator<Item = &'a Text>, first: usize) -> String {
    let entries =
        keys.into_iter().zip(first..).map(|(key, place)| format!("{}: r[{place}]", quote(key)));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}

/// The only row of a result.
pub fn only(records: &Records) -> Result<&[Value]> {
    if let [record] = &records[..] { Ok(record) } else { unexpected() }
}

pub fn unexpected<T>() -> Result<T> {
    unsupported("nodes that another writer changed meanwhile")
}
