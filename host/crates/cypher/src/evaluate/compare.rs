//! Cypher's three ways to compare: `=`, `<`, and the total order of ORDER BY and DISTINCT.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::error::{Result, unsupported};
use crate::value::{Temporal, Value};

/// `=`. Nothing where the answer is null.
pub fn equal(a: &Value, b: &Value) -> Option<bool> {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => None,
        (Value::Float(nan), _) | (_, Value::Float(nan)) if nan.is_nan() => Some(false),
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            all(a.iter().zip(b.iter()).map(|(a, b)| equal(a, b)))
        }
        (Value::Map(a), Value::Map(b))
            if a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key)) =>
        {
            all(a.iter().zip(b.iter()).map(|((_, a), (_, b))| equal(a, b)))
        }
        _ => Some(order(a, b).is_eq()),
    }
}

/// AND, in three-valued logic.
pub fn all(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut known = true;
    let refuted = answers.any(|answer| {
        known &= answer.is_some();
        answer == Some(false)
    });
    if refuted { Some(false) } else { known.then_some(true) }
}

/// `<` and its kin, by whether the ordering `holds`. Nothing where the answer is null.
pub fn relate(a: &Value, b: &Value, holds: fn(Ordering) -> bool) -> Result<Option<bool>> {
    let is_nan = |value: &Value| value.as_float().is_some_and(f64::is_nan);
    Ok(match (a, b) {
        _ if a.is_null() || rank(a) != rank(b) => None,
        _ if is_nan(a) || is_nan(b) => Some(false),
        (Value::List(a), Value::List(b)) => {
            match a.iter().zip(b.iter()).find(|(a, b)| equal(a, b) != Some(true)) {
                Some((a, b)) if is_nan(a) || is_nan(b) => {
                    return unsupported("comparing lists that hold NaN");
                }
                Some((a, b)) => relate(a, b, holds)?,
                None => Some(holds(a.len().cmp(&b.len()))),
            }
        }
        (Value::Temporal(temporal), _) if matches!(**temporal, Temporal::Duration(_)) => {
            (a == b && holds(Equal)).then_some(true)
        }
        (
            Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_) | Value::Temporal(_),
            _,
        ) => Some(holds(order(a, b))),
        _ => return unsupported(format_args!("`<` and `>` on a {}", a.type_name())),
    })
}

pub fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => order_floats(*a, *b),
        // Past 2^53, an integer that rounds to a float need not equal it.
        (Value::Int(a), Value::Float(b)) => {
            order_floats(*a as f64, *b).then(i128::from(*a).cmp(&(*b as i128)))
        }
        (Value::Float(_), Value::Int(_)) => order(b, a).reverse(),
        (Value::Bytes(bytes), Value::Bytes(_) | Value::List(_)) => order(&byte_list(bytes), b),
        (Value::List(_), Value::Bytes(bytes)) => order(a, &byte_list(bytes)),
        (Value::List(a), Value::List(b)) | (Value::Path(a), Value::Path(b)) => order_all(a, b),
        (Value::Map(a), Value::Map(b)) => (a.len().cmp(&b.len()))
            .then_with(|| a.iter().map(|(key, _)| key).cmp(b.iter().map(|(key, _)| key)))
            .then_with(|| {
                first_difference(a.iter().zip(b.iter()).map(|((_, a), (_, b))| order(a, b)))
            }),
        (Value::Node(a), Value::Node(b)) => a.id.cmp(&b.id),
        (Value::Relationship(a), Value::Relationship(b)) => a.id.cmp(&b.id),
        (Value::Point(a), Value::Point(b)) => {
            (a.srid, a.x, a.y, a.z).partial_cmp(&(b.srid, b.x, b.y, b.z)).unwrap_or(Equal)
        }
        (Value::Temporal(x), Value::Temporal(y)) if rank(a) == rank(b) => {
            sort_key(x).cmp(&sort_key(y))
        }
        _ => rank(a).cmp(&rank(b)),
    }
}

pub fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Equal)
}

fn order_all(a: &[Value], b: &[Value]) -> Ordering {
    first_difference(a.iter().zip(b).map(|(a, b)| order(a, b))).then(a.len().cmp(&b.len()))
}

/// NaN comes after every number.
fn order_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(match (a.is_nan(), b.is_nan()) {
        (true, true) => Equal,
        (true, false) => Greater,
        (false, _) => Less,
    })
}

/// To Cypher, bytes are a list of small signed integers.
pub fn byte_list(bytes: &[u8]) -> Value {
    bytes.iter().map(|byte| i64::from(*byte as i8)).collect()
}

/// First the place on the time line, and then whatever else tells two values apart.
fn sort_key(temporal: &Temporal) -> (i128, i64, i64, i64, Option<&str>) {
    let (seconds, nanos) = temporal.seconds_and_nanos();
    let seconds = i128::from(seconds);
    match temporal {
        Temporal::Time(_, offset) => {
            (seconds - i128::from(offset.seconds()), nanos, offset.seconds().into(), 0, None)
        }
        Temporal::DateTime(instant, zone) => {
            (seconds, nanos, zone.rules().to_offset(*instant).seconds().into(), 0, zone.name())
        }
        Temporal::Duration(duration) => {
            let average = seconds
                + i128::from(duration.days) * 86_400
                + i128::from(duration.months) * 2_629_746;
            (average, nanos, duration.months, duration.days, None)
        }
        _ => (seconds, nanos, 0, 0, None),
    }
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Map(_) => 0,
        Value::Node(_) => 1,
        Value::Relationship(_) => 2,
        Value::List(_) | Value::Bytes(_) => 3,
        Value::Path(_) => 4,
        Value::Point(_) => 5,
        Value::Temporal(temporal) => match **temporal {
            Temporal::DateTime(..) => 6,
            Temporal::LocalDateTime(_) => 7,
            Temporal::Date(_) => 8,
            Temporal::Time(..) => 9,
            Temporal::LocalTime(_) => 10,
            Temporal::Duration(_) => 11,
        },
        Value::Text(_) => 12,
        Value::Bool(_) => 13,
        Value::Int(_) | Value::Float(_) => 14,
        Value::Null => 15,
    }
}

/// Values that [`order`] cannot tell apart, such as 1 and 1.0, hash alike.
pub fn hash(value: &Value, state: &mut impl Hasher) {
    match value {
        Value::Null => 0u8.hash(state),
        Value::Bool(value) => value.hash(state),
        Value::Int(int) => int.hash(state),
        Value::Float(float)
            if float.fract() == 0.0 && *float == (*float as i64) as f64 || float.is_nan() =>
        {
            (*float as i64).hash(state)
        }
        Value::Float(float) => float.to_bits().hash(state),
        Value::Text(text) => text.hash(state),
        Value::Bytes(bytes) => hash(&byte_list(bytes), state),
        Value::List(items) | Value::Path(items) => items.iter().for_each(|item| hash(item, state)),
        Value::Map(map) => map.iter().for_each(|(_, value)| hash(value, state)),
        Value::Temporal(temporal) => sort_key(temporal).hash(state),
        Value::Point(point) => {
            [point.x, point.y].iter().for_each(|axis| hash(&Value::Float(*axis), state))
        }
        Value::Node(node) => node.id.hash(state),
        Value::Relationship(relationship) => relationship.id.hash(state),
    }
}

/// What DISTINCT, grouping and lookups tell values apart by.
pub struct Key(pub SmallVec<Value, 1>);

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0[..], &other.0[..]) {
            ([Value::Int(a)], [Value::Int(b)]) => a.cmp(b),
            (a, b) => order_all(a, b),
        }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|value| hash(value, state));
    }
}
