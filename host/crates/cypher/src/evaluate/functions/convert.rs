//! toInteger and its kin. Text is read as Java reads it, or refused.

use super::{Context, Signatures};
use crate::evaluate::error::{Result, bad_value, unsupported};
use crate::value::Value::{self, Bool, Float, Int, List, Null, Point, Temporal, Text};

pub const SIGNATURES: Signatures = &[(
    "tointeger tointegerornull tointegerlist tofloat tofloatornull tofloatlist
     toboolean tobooleanornull tobooleanlist tostring tostringornull tostringlist",
    1..=1,
)];

pub fn call(name: &str, arguments: &[Value], _: &dyn Context) -> Result<Option<Value>> {
    let or_null = |name, value| convert(name, value).map(Option::unwrap_or_default);
    match (name.strip_suffix("ornull"), name.strip_suffix("list"), &arguments[0]) {
        (Some(name), _, value) => or_null(name, value).map(Some),
        (_, Some(name), List(items)) => {
            items.iter().map(|item| or_null(name, item)).collect::<Result<_>>().map(Some)
        }
        (.., value) => convert(name, value),
    }
}

fn convert(name: &str, value: &Value) -> Result<Option<Value>> {
    Ok(Some(match (name, value) {
        ("tointeger", Int(_))
        | ("tofloat", Float(_))
        | ("toboolean", Bool(_))
        | ("tostring", Text(_)) => value.clone(),
        ("tointeger", Bool(value)) => Int((*value).into()),
        ("tointeger", Float(float)) => truncate(*float)?,
        ("tointeger", Text(text)) => integer(text)?,
        ("tofloat", Int(int)) => Float(*int as f64),
        ("tofloat", Text(text)) => float(trim(text))?,
        ("toboolean", Int(int)) => Bool(*int != 0),
        ("toboolean", Text(text)) => trim(text).to_ascii_lowercase().parse().map_or(Null, Bool),
        ("tostring", Bool(_) | Int(_) | Float(_) | Temporal(_) | Point(_)) => {
            value.to_string().into()
        }
        _ => return Ok(None),
    }))
}

fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// Neo4j would give the nearest integer that fits, however far off.
fn truncate(float: f64) -> Result<Value> {
    if (i64::MIN as f64..-(i64::MIN as f64)).contains(&float) {
        return Ok(Int(float as i64));
    }
    bad_value(format_args!("{} does not fit a 64-bit integer", Float(float)))
}

/// Rust's parser also takes words such as `inf`.
fn decimal(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| b"0123456789+-.eE".contains(&byte)))
}

fn integer(text: &str) -> Result<Value> {
    if text.chars().any(|character| character.is_numeric() && !character.is_ascii()) {
        return unsupported("toInteger() of digits from other scripts");
    }
    let Some(float) = decimal(text) else { return Ok(Null) };
    if text.contains(['e', 'E']) {
        // Up to 15 digits survive the trip through a float.
        let exact = text.len() <= 17 && float.abs() < 1e15;
        return if exact {
            truncate(float)
        } else {
            unsupported(format_args!("toInteger() of {text:?}"))
        };
    }
    match text.split('.').next().unwrap_or_default() {
        "" | "+" | "-" => Ok(Int(0)),
        whole => whole.parse().map(Int).or_else(|_| {
            bad_value(format_args!("{text} does not fit a 64-bit integer; keep it as text"))
        }),
    }
}

fn float(text: &str) -> Result<Value> {
    Ok(match text.strip_prefix(['+', '-']).unwrap_or(text) {
        "NaN" | "Infinity" => text.parse().map_or(Null, Float),
        unsigned
            if unsigned.to_ascii_lowercase().starts_with("0x") && unsigned.contains(['p', 'P']) =>
        {
            return unsupported("toFloat() of hexadecimal text");
        }
        _ => decimal(text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text)).into(),
    })
}
