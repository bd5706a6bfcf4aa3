//! Operators on values that are already worked out. Arithmetic is checked.

use std::cmp::Ordering;

use super::compare::{self, equal, relate};
use super::error::{Result, check_rows, check_text, fail, overflow, wrong_types};
use super::functions::{calendar, text};
use crate::ast::Operator;
use crate::value::{Value, float_text};

/// The value of a condition: true, false or null.
pub fn truth(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Bool(value) => Ok(Some(*value)),
        Value::Null => Ok(None),
        _ => wrong_types("a condition", std::slice::from_ref(value)),
    }
}

/// What UNWIND, FOREACH and IN go through. Any value but a list or null is its own only item.
pub fn items(value: Value) -> std::sync::Arc<[Value]> {
    match value {
        Value::List(items) => items,
        Value::Bytes(bytes) => items(compare::byte_list(&bytes)),
        Value::Null => Default::default(),
        single => [single].into(),
    }
}

pub fn apply(operator: Operator, operands: &[Value]) -> Result<Value> {
    use Operator::*;
    use Value::{Float, Int, List, Text};
    Ok(match (operator, operands) {
        (IsNull, [value]) => value.is_null().into(),
        (Xor, [a, b]) => truth(a)?.zip(truth(b)?).map(|(a, b)| a != b).into(),
        (Operator::List, _) => operands.iter().cloned().collect(),
        (In, [item, list]) if !list.is_null() => {
            let absent = compare::all(
                items(list.clone()).iter().map(|other| equal(item, other).map(|same| !same)),
            );
            absent.map(|absent| !absent).into()
        }
        _ if operands.iter().any(Value::is_null) => Value::Null,
        (Not, [value]) => truth(value)?.map(|value| !value).into(),

        (Equal, [a, b]) => equal(a, b).into(),
        (NotEqual, [a, b]) => equal(a, b).map(|same| !same).into(),
        (Less, [a, b]) => relate(a, b, Ordering::is_lt)?.into(),
        (LessOrEqual, [a, b]) => relate(a, b, Ordering::is_le)?.into(),
        (Greater, [a, b]) => relate(a, b, Ordering::is_gt)?.into(),
        (GreaterOrEqual, [a, b]) => relate(a, b, Ordering::is_ge)?.into(),
        (StartsWith, [Text(whole), Text(part)]) => whole.starts_with(&**part).into(),
        (EndsWith, [Text(whole), Text(part)]) => whole.ends_with(&**part).into(),
        (Contains, [Text(whole), Text(part)]) => whole.contains(&**part).into(),
        (Matches, [Text(subject), Text(pattern)]) => text::matches(subject, pattern)?.into(),
        (StartsWith | EndsWith | Contains, _) | (Matches, [_, Text(_)]) => Value::Null,
        (Index, [List(list), Int(index)]) => {
            let index = if *index < 0 { index + list.len() as i64 } else { *index };
            usize::try_from(index).ok().and_then(|index| list.get(index)).cloned().into()
        }
        (Slice, [List(list), Int(from), Int(to)]) => {
            let length = list.len() as i64;
            let [from, to] = [*from, *to]
                .map(|at| if at < 0 { at + length } else { at }.clamp(0, length) as usize);
            list[from..to.max(from)].iter().cloned().collect()
        }
        (Negate, [Int(int)]) => int.checked_neg().map_or_else(overflow, |int| Ok(Int(int)))?,
        // Neo4j subtracts from zero, so there is no negative zero.
        (Negate, [Float(float)]) => Float(0.0 - float),
        (Add, [a @ List(_), b] | [a, b @ List(_)]) => {
            let a = items(a.clone());
            let b = items(b.clone());
            check_rows(a.len() + b.len())?;
            a.iter().chain(b.iter()).cloned().collect()
        }
        (Add, [a @ Text(_), b] | [a, b @ Text(_)]) => {
            let spell = |value: &Value| match value {
                Text(text) => Ok(text.clone()),
                Int(int) => Ok(int.to_string().into()),
                Float(float) => Ok(float_text(*float).into()),
                _ => wrong_types("`+`", operands),
            };
            let a = spell(a)?;
            let b = spell(b)?;
            check_text(a.len() + b.len())?;
            [&*a, &*b].concat().into()
        }
        (Add | Subtract | Multiply | Divide | Modulo | Power, [a, b]) => {
            arithmetic(operator, a, b)?
        }
        _ => return wrong_types(format_args!("the operator {operator:?}"), operands),
    })
}

fn arithmetic(operator: Operator, a: &Value, b: &Value) -> Result<Value> {
    use Operator::*;
    if let (Divide, _, Value::Int(0)) | (Modulo, Value::Int(_), Value::Int(0)) = (operator, a, b) {
        return fail("ClientError.Statement.ArithmeticError", "/ by zero");
    }
    if let (Value::Int(a), Value::Int(b), false) = (a, b, operator == Power) {
        let result = match operator {
            Add => a.checked_add(*b),
            Subtract => a.checked_sub(*b),
            Multiply => a.checked_mul(*b),
            Divide => a.checked_div(*b),
            _ => a.checked_rem(*b),
        };
        return result.map_or_else(overflow, |int| Ok(int.into()));
    }
    let Some((a, b)) = a.as_float().zip(b.as_float()) else {
        return calendar::arithmetic(operator, a, b);
    };
    Ok(Value::Float(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        Modulo => a % b,
        // Java has NaN here, where C has 1.
        _ if a.abs() == 1.0 && !b.is_finite() => f64::NAN,
        _ => a.powf(b),
    }))
}
