//! Functions over many rows.

use crate::ast::Operator;
use crate::evaluate::compare::order;
use crate::evaluate::error::{Result, check_rows, wrong_types};
use crate::evaluate::operators;
use crate::value::Value;

pub enum Aggregate {
    Count(i64),
    Sum(Value),
    /// The mean so far, and of how many. Neo4j works it out this way, to the last digit.
    Average(f64, u64),
    Least(Value),
    Most(Value),
    Collect(Vec<Value>),
}

impl Aggregate {
    pub fn new(name: &str) -> Option<Self> {
        Some(match name {
            "count" => Self::Count(0),
            "sum" => Self::Sum(Value::Int(0)),
            "avg" => Self::Average(0.0, 0),
            "min" => Self::Least(Value::Null),
            "max" => Self::Most(Value::Null),
            "collect" => Self::Collect(Vec::new()),
            _ => return None,
        })
    }

    /// `value` is not null.
    pub fn add(&mut self, value: Value) -> Result<()> {
        match (self, value.as_float()) {
            (Self::Count(count), _) => *count += 1,
            (Self::Sum(sum), Some(_)) => {
                *sum = operators::apply(Operator::Add, &[sum.clone(), value])?
            }
            (Self::Average(mean, count), Some(number)) => {
                *count += 1;
                *mean += (number - *mean) / *count as f64;
            }
            (Self::Sum(_) | Self::Average(..), None) => {
                return wrong_types("sum() or avg()", &[value]);
            }
            (Self::Least(best), _) if order(&value, best).is_lt() => *best = value,
            (Self::Most(best), _) if best.is_null() || order(&value, best).is_gt() => *best = value,
            (Self::Least(_) | Self::Most(_), _) => {}
            (Self::Collect(items), _) => {
                items.push(value);
                check_rows(items.len())?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Value {
        match self {
            Self::Count(count) => count.into(),
            Self::Average(mean, count) => (count > 0).then_some(mean).into(),
            Self::Sum(value) | Self::Least(value) | Self::Most(value) => value,
            Self::Collect(items) => items.into(),
        }
    }
}
