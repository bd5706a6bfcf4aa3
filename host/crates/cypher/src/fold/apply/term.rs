//! Evaluates a statement's expressions in the host, where that is sure to give the graph's result.

use std::cell::RefCell;

use jiff::Timestamp;

use super::overlay::Overlay;
use crate::ast::{Expr, Operator};
use crate::evaluate::error::{Result, unsupported};
use crate::evaluate::{Context, Operation, Row};
use crate::fold::compile::program::Term;
use crate::fold::id::EntityId;
use crate::limits;
use crate::value::{Temporal, Text, Value, float_text};
use crate::{Dialect, Statement};

struct TermContext<'a, 'd> {
    statement: &'a Statement,
    term: &'a Term,
    overlay: RefCell<&'a mut Overlay<'d>>,
}

/// Whether a term's value may hold nodes and relationships.
#[derive(PartialEq)]
pub enum Entities {
    Allowed,
    Refused,
}

impl Term {
    pub fn value(
        &self,
        statement: &Statement,
        row: &mut Row,
        bound: &[Option<EntityId>],
        overlay: &mut Overlay,
        entities: Entities,
    ) -> Result<Value> {
        if let Some(value) = self.given(&statement.values) {
            return Ok(value.clone());
        }
        if let (Expr::Variable(register), []) = (&self.expr, &self.entities[..]) {
            return Ok(row[*register].clone().into());
        }
        // To an expression, a relationship is a node whose label is its type.
        for register in &self.entities {
            row[*register] = bound[*register].map(|id| Value::node(id.index() as u64));
        }
        let context = TermContext { statement, term: self, overlay: overlay.into() };
        let value = (&context as &dyn Context).evaluate(&self.expr, row)?;
        // In a register, no one would know that a later expression reads the graph.
        if context.weigh(&value, 0)? && entities == Entities::Refused {
            unsupported("a node or a relationship as a value")
        } else {
            Ok(value)
        }
    }
}

impl TermContext<'_, '_> {
    fn spend(&self, bytes: usize) -> Result<()> {
        self.overlay.borrow_mut().spend(bytes)
    }

    /// Values share their parts, so one that took little to make can be endless to go through.
    /// Says whether there is a node in it.
    fn weigh(&self, value: &Value, depth: usize) -> Result<bool> {
        let weigh = |any: bool, item: &Value| Ok(any | self.weigh(item, depth + 1)?);
        self.spend(size_of::<Value>())?;
        match value {
            _ if depth > limits::VALUE_DEPTH => unsupported("a value that nests deeply"),
            Value::List(items) => items.iter().try_fold(false, weigh),
            Value::Map(map) => map.iter().map(|(_, item)| item).try_fold(false, weigh),
            Value::Temporal(temporal) if matches!(&**temporal, Temporal::DateTime(_, zone) if zone.name().is_some()) => {
                unsupported("a named time zone, whose rules may differ there")
            }
            plain => self
                .spend(plain.weight() - size_of::<Value>())
                .map(|()| matches!(plain, Value::Node(_))),
        }
    }
}

impl Context for TermContext<'_, '_> {
    fn parameter(&self, name: &str) -> Result<Value> {
        let place = self.statement.query().parameters.get_index_of(name);
        Ok(place.map(|place| self.statement.values[place].clone()).into())
    }

    fn now(&self) -> Timestamp {
        self.overlay.borrow_mut().now()
    }

    fn step(&self) -> Result<()> {
        self.spend(size_of::<Value>() + self.term.size)
    }

    fn vet(&self, operation: Operation, operands: &[Value]) -> Result<()> {
        use Value::{Float, Int, Text};
        operands.iter().try_for_each(|operand| self.weigh(operand, 0).map(drop))?;
        if self.overlay.borrow().facts.dialect == Dialect::Memgraph
            && !is_alike_in_memgraph(operation, operands)
        {
            return unsupported(format_args!(
                "{operation} on such values, which Memgraph may treat differently. Work it out in the transform"
            ));
        }
        let items = |count: usize| count.saturating_mul(size_of::<Value>());
        match (operation, operands) {
            (Operation::Function("range"), [Int(first), Int(last), ..]) => {
                self.spend(items(first.abs_diff(*last) as usize))
            }
            (Operation::Function("split"), [Text(text), Text(part)]) => {
                self.spend(items(text.matches(&**part).count()))
            }
            (Operation::Function("replace"), [Text(text), Text(old), Text(new)]) => {
                self.spend(text.matches(&**old).count().saturating_mul(new.len()))
            }
            (Operation::Function(name), [value])
                if (name.starts_with("tointeger") || name.starts_with("tofloat"))
                    && self.overlay.borrow().facts.dialect.is_neo4j()
                    && is_number_in_some_versions(value) =>
            {
                unsupported(
                    "reading a number with spaces, `_`, `0x` or `0o`, where versions of Neo4j differ",
                )
            }
            // Java 17 does not always print the shortest digits.
            (Operation::Function("tostring" | "tostringornull"), [Float(float)])
            | (
                Operation::Operator(Operator::Add),
                [Text(_), Float(float)] | [Float(float), Text(_)],
            ) if float_text(*float).len() > 15 || float.abs() >= 1e7 => {
                unsupported("turning a long or large float into text")
            }
            _ => Ok(()),
        }
    }

    fn property(&self, entity: &Value, key: &str) -> Result<Value> {
        let Value::Node(entity) = entity else { unreachable!("an overlay gives out only nodes") };
        self.overlay.borrow_mut().read(EntityId::new(entity.id as usize), &key.into())
    }

    fn has_labels(&self, node: u64, labels: &[Text]) -> Result<bool> {
        self.overlay.borrow_mut().test_labels(EntityId::new(node as usize), labels)
    }
}

/// Neo4j 2026 reads " 1", "1_000" and "0x10" as numbers. Neo4j 5 gives null, as the evaluator does.
fn is_number_in_some_versions(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(is_number_in_some_versions),
        Value::Text(text) => {
            let is_padding = |character: char| character.is_whitespace() || character.is_control();
            let is_padded = text.starts_with(is_padding) || text.ends_with(is_padding);
            let has_mark = ["_", "0x", "0X", "0o", "0O"].iter().any(|mark| text.contains(mark));
            (is_padded || has_mark) && text.contains(|character: char| character.is_ascii_digit())
        }
        _ => false,
    }
}

/// The evaluator follows Neo4j. These are the uses in which any Cypher agrees with it.
fn is_alike_in_memgraph(operation: Operation, operands: &[Value]) -> bool {
    use Operation::Function;
    use Value::{Bool, Float, Int, List, Null, Text};
    let is_plain = |text: &str, others: &str| {
        (1..16).contains(&text.len())
            && text.parse::<f64>().is_ok()
            && text.chars().all(|digit| digit.is_ascii_digit() || others.contains(digit))
    };
    match (operation, operands) {
        (Operation::Operator(Operator::List | Operator::IsNull), _)
        | (Operation::Operator(_), [Null | Bool(_) | Int(_)])
        | (Operation::Operator(_), [Null | Int(_) | Float(_), Null | Int(_) | Float(_)])
        | (Operation::Operator(_), [Null | Text(_), Null | Text(_)])
        | (
            Operation::Operator(Operator::Equal | Operator::NotEqual),
            [Null | Bool(_), Null | Bool(_)],
        )
        | (Operation::Operator(Operator::Index), [List(_), Int(0..)])
        | (Function("randomuuid"), [])
        | (Function("size"), [List(_)])
        | (Function("tofloat"), [Null | Int(_) | Float(_)])
        | (Function("tointeger"), [Null | Int(_)])
        | (Function("tostring"), [Null | Int(_) | Text(_)]) => true,
        (Function("tofloat"), [Text(text)]) => is_plain(text, "-."),
        (Function("tointeger"), [Text(text)]) => is_plain(text, "-"),
        _ => false,
    }
}
