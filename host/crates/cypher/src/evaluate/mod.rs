//! Works out expressions as Neo4j does, or refuses. The embedded graph and the planner share it.

pub mod compare;
pub mod error;
mod expression;
pub mod functions;
pub mod operators;

use jiff::Timestamp;

use self::error::{Result, unsupported, wrong_types};
use super::ast::{Operator, Query, Summary};
use crate::value::{Map, Text, Value};

/// A value for each variable that is in scope.
pub type Row = Vec<Option<Value>>;

#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Operator(Operator),
    Function(&'a str),
}

impl std::fmt::Display for Operation<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Operator(operator) => write!(formatter, "the operator {operator:?}"),
            Self::Function(name) => write!(formatter, "{name}()"),
        }
    }
}

/// All that an expression can ask of the statement and the graph around it.
pub trait Context {
    fn parameter(&self, name: &str) -> Result<Value>;

    /// When the statement began.
    fn now(&self) -> Timestamp;

    /// Every loop that can run long calls this.
    fn step(&self) -> Result<()>;

    /// May refuse an operation before it is worked out.
    fn vet(&self, _: Operation, _operands: &[Value]) -> Result<()> {
        Ok(())
    }

    /// One property of a node or a relationship.
    fn property(&self, entity: &Value, key: &str) -> Result<Value>;

    fn has_labels(&self, node: u64, labels: &[Text]) -> Result<bool>;

    fn labels(&self, _node: u64) -> Result<Vec<Text>> {
        unsupported("listing a node's labels")
    }

    /// All properties of a node or a relationship.
    fn properties(&self, _entity: &Value) -> Result<Map> {
        unsupported("reading all of a node's properties")
    }

    fn subquery(&self, _: Summary, _: &Query, _: &Row) -> Result<Value> {
        unsupported("a subquery")
    }
}

impl dyn Context + '_ {
    /// A map, or the properties of a node or a relationship.
    pub fn as_map(&self, value: &Value) -> Result<Map> {
        match value {
            Value::Map(map) => Ok(map.clone()),
            Value::Node(_) | Value::Relationship(_) => self.properties(value),
            _ => wrong_types("a map of properties", std::slice::from_ref(value)),
        }
    }
}
