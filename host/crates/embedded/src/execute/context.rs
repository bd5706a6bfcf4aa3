//! What an expression sees of the embedded graph.

use std::time::Instant;

use jiff::Timestamp;

use super::{Execution, columns};
use crate::cypher::ast::{Query, Summary};
use crate::cypher::evaluate::error::{Result, fail};
use crate::cypher::evaluate::{Context, Row};
use crate::store::Entity;
use crate::value::{Map, Text, Value};

impl Context for Execution<'_> {
    fn parameter(&self, name: &str) -> Result<Value> {
        let missing = || {
            fail(
                "ClientError.Statement.ParameterMissing",
                format_args!("the parameter ${name} is not given"),
            )
        };
        self.parameters.get(name).cloned().map_or_else(missing, Ok)
    }

    fn now(&self) -> Timestamp {
        self.began
    }

    fn step(&self) -> Result<()> {
        let steps = self.steps.replace(self.steps.get().wrapping_add(1));
        // One step can make a long list, so under a cap each is looked at.
        if !steps.is_multiple_of(256) && self.gauge.is_none() {
            return Ok(());
        }
        match Instant::now() {
            now if now > self.deadline => fail(
                "ClientError.Transaction.TransactionTimedOut",
                "the transaction ran out of time",
            ),
            now => self.gauge.map_or(Ok(()), |gauge| gauge.check_growth(now)),
        }
    }

    fn property(&self, entity: &Value, key: &str) -> Result<Value> {
        self.store.property(as_entity(entity), key)
    }

    fn has_labels(&self, node: u64, labels: &[Text]) -> Result<bool> {
        Ok(self.store.has_labels(node, labels))
    }

    fn labels(&self, node: u64) -> Result<Vec<Text>> {
        self.store.check_exists(Entity::Node(node)).map(|()| self.store.labels(node))
    }

    fn properties(&self, entity: &Value) -> Result<Map> {
        let entity = as_entity(entity);
        self.store.check_exists(entity).map(|()| self.store.properties(entity))
    }

    fn subquery(&self, summary: Summary, query: &Query, row: &Row) -> Result<Value> {
        let rows = self.query(query, |_| row.clone(), row)?;
        Ok(match summary {
            Summary::Exists => (!rows.is_empty()).into(),
            Summary::Count => (rows.len() as i64).into(),
            Summary::Collect => {
                let column = columns(query)[0];
                rows.into_iter().map(|mut row| row[column].take()).collect()
            }
        })
    }
}

fn as_entity(value: &Value) -> Entity {
    Entity::of(value).expect("the evaluator passes a node or a relationship")
}
