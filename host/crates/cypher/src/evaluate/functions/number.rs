//! Functions on numbers.

use super::{Context, Signatures};
use crate::evaluate::error::{Result, overflow, unsupported};
use crate::value::Value::{self, Float, Int};

pub const SIGNATURES: Signatures = &[
    ("rand pi e", 0..=0),
    ("abs sign ceil floor sqrt exp log log10 sin cos tan isnan", 1..=1),
    ("round", 1..=2),
];

pub fn call(name: &str, arguments: &[Value], _: &dyn Context) -> Result<Option<Value>> {
    Ok(Some(match (name, arguments, arguments.first().and_then(Value::as_float)) {
        ("rand", ..) => Float(rand::random()),
        ("pi", ..) => Float(std::f64::consts::PI),
        ("e", ..) => Float(std::f64::consts::E),
        ("abs", [Int(int)], _) => int.checked_abs().map_or_else(overflow, |int| Ok(Int(int)))?,
        ("abs", _, Some(number)) => Float(number.abs()),
        ("sign", _, Some(number)) => Int(i64::from(number > 0.0) - i64::from(number < 0.0)),
        ("ceil", _, Some(number)) => Float(number.ceil()),
        ("floor", _, Some(number)) => Float(number.floor()),
        ("sqrt", _, Some(number)) => Float(number.sqrt()),
        ("exp", _, Some(number)) => Float(number.exp()),
        ("log", _, Some(number)) => Float(number.ln()),
        ("log10", _, Some(number)) => Float(number.log10()),
        ("sin", _, Some(number)) => Float(number.sin()),
        ("cos", _, Some(number)) => Float(number.cos()),
        ("tan", _, Some(number)) => Float(number.tan()),
        ("isnan", _, Some(number)) => number.is_nan().into(),
        ("round", [_], Some(number)) => Float(round(number, 0)?),
        ("round", [_, Int(digits @ 0..=15)], Some(number)) => {
            Float(round(number, *digits as usize)?)
        }
        _ => return Ok(None),
    }))
}

/// To a whole number, a tie goes up. To decimal places, it goes away from zero, and it is the
/// number as written that is rounded: 2.675 gives 2.68.
fn round(number: f64, digits: usize) -> Result<f64> {
    if !(-9e18..9e18).contains(&number) {
        return unsupported(format_args!("round() of {}", Float(number)));
    }
    if digits == 0 {
        return Ok(number.floor() + f64::from(number - number.floor() >= 0.5));
    }
    let text = number.abs().to_string();
    let Some((whole, fraction)) =
        text.split_once('.').filter(|(_, fraction)| fraction.len() > digits)
    else {
        return Ok(number + 0.0);
    };
    let kept = whole
        .bytes()
        .chain(fraction.bytes().take(digits))
        .fold(0u128, |kept, digit| kept * 10 + u128::from(digit - b'0'));
    let kept = kept + u128::from(fraction.as_bytes()[digits] >= b'5');
    Ok(format!("{kept}e-{digits}").parse().map_or(number, |size: f64| size.copysign(number) + 0.0))
}
