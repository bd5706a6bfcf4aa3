//! Works out an expression for one row.

use super::compare;
use super::error::{Result, wrong_types};
use super::functions::{self, calendar, point};
use super::operators::{self, items, truth};
use super::{Context, Operation, Row};
use crate::ast::{Expr, Loop, LoopKind, Operator};
use crate::value::{Map, Text, Value};

impl dyn Context + '_ {
    pub fn evaluate(&self, expression: &Expr, row: &Row) -> Result<Value> {
        match expression {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Variable(variable) => Ok(row[*variable].clone().into()),
            Expr::Parameter(name) => self.parameter(name),
            Expr::Property(subject, key) => self.field(&self.evaluate(subject, row)?, key),
            Expr::HasLabels(subject, wanted) => match self.evaluate(subject, row)? {
                Value::Null => Ok(Value::Null),
                Value::Node(node) => Ok(self.has_labels(node.id, wanted)?.into()),
                Value::Relationship(relationship) => {
                    Ok(wanted.iter().all(|name| *name == relationship.kind).into())
                }
                other => wrong_types("a test for a label", &[other]),
            },
            Expr::Operation(operator, operands) => self.operation(*operator, operands, row),
            Expr::Function { name, arguments, .. } if name == "coalesce" => {
                let mut values = arguments.iter().map(|argument| self.evaluate(argument, row));
                values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
            }
            Expr::Function { name, arguments, .. } => {
                let arguments = self.evaluate_all(arguments, row)?;
                self.vet(Operation::Function(name), &arguments)?;
                functions::call(name, &arguments, self)
            }
            Expr::Map(entries) => self.map(entries, row).map(Value::Map),
            Expr::MapProjection { subject, all, entries } => match self.evaluate(subject, row)? {
                Value::Null => Ok(Value::Null),
                subject => {
                    let whole = self.as_map(&subject)?;
                    let chosen = self.map(entries, row)?;
                    Ok(whole
                        .iter()
                        .filter(|_| *all)
                        .chain(chosen.iter())
                        .cloned()
                        .collect::<Map>()
                        .into())
                }
            },
            Expr::Loop(repeat) => self.repeat(repeat, row),
            Expr::Subquery(summary, query) => self.subquery(*summary, query, row),
        }
    }

    /// Whether a WHERE, if there is one, lets the row through.
    pub fn passes(&self, filter: &Option<Expr>, row: &Row) -> Result<bool> {
        filter
            .as_ref()
            .map_or(Ok(true), |filter| Ok(truth(&self.evaluate(filter, row)?)? == Some(true)))
    }

    pub fn map(&self, entries: &[(Text, Expr)], row: &Row) -> Result<Map> {
        if entries.is_empty() {
            return Ok(Map::default());
        }
        entries.iter().map(|(key, value)| Ok((key.clone(), self.evaluate(value, row)?))).collect()
    }

    fn evaluate_all(&self, expressions: &[Expr], row: &Row) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression, row)).collect()
    }

    fn field(&self, subject: &Value, key: &str) -> Result<Value> {
        match subject {
            Value::Node(_) | Value::Relationship(_) => self.property(subject, key),
            Value::Null => Ok(Value::Null),
            Value::Map(map) => Ok(map.field(key).clone()),
            Value::Temporal(temporal) => calendar::component(temporal, key),
            Value::Point(subject) => point::component(subject, key),
            _ => wrong_types(format_args!("`.{key}`"), std::slice::from_ref(subject)),
        }
    }

    /// Here are the operators that may leave an operand unread.
    fn operation(&self, operator: Operator, operands: &[Expr], row: &Row) -> Result<Value> {
        match (operator, operands) {
            (Operator::And | Operator::Or, _) => {
                let decisive = operator == Operator::Or;
                let mut known = true;
                for operand in operands {
                    match truth(&self.evaluate(operand, row)?)? {
                        Some(value) if value == decisive => return Ok(decisive.into()),
                        other => known &= other.is_some(),
                    }
                }
                Ok(known.then_some(!decisive).into())
            }
            (Operator::Case, branches) => self.choose(branches, row, truth),
            (Operator::CaseOf, [subject, branches @ ..]) => {
                let subject = self.evaluate(subject, row)?;
                self.choose(branches, row, |value| {
                    truth(&self.apply(Operator::Equal, &[subject.clone(), value.clone()])?)
                })
            }
            (_, [a, b]) => match (operator, [self.evaluate(a, row)?, self.evaluate(b, row)?]) {
                (
                    Operator::Index,
                    [
                        subject @ (Value::Map(_) | Value::Node(_) | Value::Relationship(_)),
                        Value::Text(key),
                    ],
                ) => self.field(&subject, &key),
                (_, values) => self.apply(operator, &values),
            },
            _ => self.apply(operator, &self.evaluate_all(operands, row)?),
        }
    }

    fn apply(&self, operator: Operator, operands: &[Value]) -> Result<Value> {
        self.vet(Operation::Operator(operator), operands)?;
        operators::apply(operator, operands)
    }

    fn choose(
        &self,
        branches: &[Expr],
        row: &Row,
        holds: impl Fn(&Value) -> Result<Option<bool>>,
    ) -> Result<Value> {
        for branch in branches.as_chunks::<2>().0 {
            if holds(&self.evaluate(&branch[0], row)?)? == Some(true) {
                return self.evaluate(&branch[1], row);
            }
        }
        self.evaluate(&branches[branches.len() - 1], row)
    }

    fn repeat(&self, repeat: &Loop, row: &Row) -> Result<Value> {
        let list = self.evaluate(&repeat.list, row)?;
        if list.is_null() {
            return Ok(Value::Null);
        }
        let mut row = row.clone();
        let mut kept = Vec::new();
        let mut answers = Vec::new();
        if let LoopKind::Reduce(accumulator, first) = &repeat.kind {
            row[*accumulator] = Some(self.evaluate(first, &row)?);
        }
        for item in items(list).iter() {
            self.step()?;
            row[repeat.variable] = Some(item.clone());
            match (&repeat.kind, &repeat.filter, &repeat.result) {
                (LoopKind::Reduce(accumulator, _), _, Some(result)) => {
                    row[*accumulator] = Some(self.evaluate(result, &row)?)
                }
                (LoopKind::Comprehension, filter, result) if self.passes(filter, &row)? => {
                    kept.push(
                        result
                            .as_ref()
                            .map_or(Ok(item.clone()), |result| self.evaluate(result, &row))?,
                    );
                }
                (LoopKind::Comprehension, ..) | (_, None, _) => {}
                (_, Some(condition), _) => answers.push(truth(&self.evaluate(condition, &row)?)?),
            }
        }
        let none = || compare::all(answers.iter().map(|answer| answer.map(|holds| !holds)));
        Ok(match repeat.kind {
            LoopKind::Comprehension => kept.into(),
            LoopKind::Reduce(accumulator, _) => row[accumulator].take().into(),
            LoopKind::All => compare::all(answers.iter().copied()).into(),
            LoopKind::None => none().into(),
            LoopKind::Any => none().map(|none| !none).into(),
            LoopKind::Single => {
                match answers.iter().filter(|answer| **answer == Some(true)).count() {
                    count @ (0 | 1) => (!answers.contains(&None)).then_some(count == 1).into(),
                    _ => false.into(),
                }
            }
        })
    }
}
