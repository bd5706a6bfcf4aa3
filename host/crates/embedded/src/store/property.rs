//! Which values a property can hold, and how Grafeo keeps them.

pub use grafeo_common::types::Value as Stored;

use crate::bolt::packstream;
use crate::cypher::evaluate::compare::order;
use crate::cypher::evaluate::error::{Result, fail};
use crate::value::Value;

/// Nothing for null. Past the four plain types, Grafeo's own would lose nanoseconds and zones, so
/// values are kept as bytes in PackStream.
pub fn store(key: &str, value: &Value) -> Result<Option<Stored>> {
    let packed = |value: &Value| {
        let mut writer = packstream::Writer::default();
        packstream::write_value(value, &mut writer);
        Stored::Bytes(writer.bytes.into())
    };
    let stored = match value {
        Value::Null => return Ok(None),
        Value::Bool(value) => Ok(Stored::Bool(*value)),
        Value::Int(int) => Ok(Stored::Int64(*int)),
        Value::Float(float) => Ok(Stored::Float64(*float)),
        Value::Text(text) => Ok(Stored::String(text.as_str().into())),
        Value::Bytes(_) | Value::Temporal(_) | Value::Point(_) => Ok(packed(value)),
        Value::List(items) => uniform(items).map(|list| packed(&list)),
        _ => Err(format!("a {}", value.type_name())),
    };
    stored.map(Some).or_else(|what| {
        let rule = "a property holds a number, text, boolean, temporal value or point, or a list of one of these";
        fail("ClientError.Statement.TypeError", format_args!("the property `{key}` cannot hold {what}: {rule}"))
    })
}

/// As in Neo4j, integers among floats become floats.
fn uniform(items: &[Value]) -> std::result::Result<Value, String> {
    let has_float = items.iter().any(|item| matches!(item, Value::Float(_)));
    let convert = |item: &Value| match item {
        Value::Int(int) if has_float && order(item, &Value::Float(*int as f64)).is_ne() => {
            Err(format!("{int} among floats, where it would be rounded"))
        }
        Value::Int(int) if has_float => Ok(Value::Float(*int as f64)),
        Value::Bool(_)
        | Value::Int(_)
        | Value::Float(_)
        | Value::Text(_)
        | Value::Temporal(_)
        | Value::Point(_) => Ok(item.clone()),
        _ => Err(format!("a list with a {} in it", item.type_name())),
    };
    let items = items.iter().map(convert).collect::<std::result::Result<Vec<_>, _>>()?;
    let kind = Value::item_kind;
    match items.iter().find(|item| kind(item) != kind(&items[0])) {
        Some(other) => Err(format!("a list that mixes {} and {}", kind(&items[0]), kind(other))),
        None => Ok(items.into()),
    }
}

pub fn load(stored: &Stored) -> Value {
    match stored {
        Stored::Bool(value) => (*value).into(),
        Stored::Int64(int) => (*int).into(),
        Stored::Float64(float) => (*float).into(),
        Stored::String(text) => text.as_str().into(),
        Stored::Bytes(bytes) => {
            packstream::read_value(bytes).expect("a stored value is one that was packed here")
        }
        other => panic!("no property is stored as {other:?}"),
    }
}

/// Whether writing `new` over `old` would change nothing, not even the sign of a zero.
pub fn is_same(old: &Option<Stored>, new: &Option<Stored>) -> bool {
    match (old, new) {
        (Some(Stored::Float64(old)), Some(Stored::Float64(new))) => old.to_bits() == new.to_bits(),
        _ => old == new,
    }
}
