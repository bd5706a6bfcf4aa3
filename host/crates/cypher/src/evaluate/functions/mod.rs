//! The functions that we have. Each is tested against Neo4j.

mod aggregate;
pub mod calendar;
mod clock;
mod convert;
mod duration;
mod number;
pub mod point;
mod structure;
pub mod text;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use aggregate::Aggregate;
use foldhash::HashMap;

use super::Context;
use super::error::{Result, invalid, unsupported, wrong_types};
use crate::value::{Temporal, Value};

/// Takes a function's name and its arguments. Nothing if their types do not fit, which makes the
/// result null if the first one is null, and an error otherwise.
type Family = fn(&str, &[Value], &dyn Context) -> Result<Option<Value>>;

/// Names in lower case, with spaces between them, and how many arguments each takes.
type Signatures = &'static [(&'static str, RangeInclusive<usize>)];

static FUNCTIONS: LazyLock<HashMap<&str, (RangeInclusive<usize>, Family)>> = LazyLock::new(|| {
    let families: [(Signatures, Family); 7] = [
        (structure::SIGNATURES, structure::call),
        (convert::SIGNATURES, convert::call),
        (text::SIGNATURES, text::call),
        (number::SIGNATURES, number::call),
        (clock::SIGNATURES, clock::call),
        (duration::SIGNATURES, duration::call),
        (point::SIGNATURES, point::call),
    ];
    let mut functions = HashMap::default();
    for (signatures, family) in families {
        for (names, counts) in signatures {
            functions.extend(names.split_whitespace().map(|name| (name, (counts.clone(), family))));
        }
    }
    functions
});

pub fn check(name: &str, distinct: bool, arguments: usize) -> Result<()> {
    match FUNCTIONS.get(name) {
        _ if Aggregate::new(name).is_some() => invalid(format_args!(
            "{name}() aggregates rows, so it can stand only among the items of WITH or RETURN"
        )),
        _ if distinct => invalid(format_args!("{name}() does not take DISTINCT")),
        _ if name == "coalesce" && arguments > 0 => Ok(()),
        Some((counts, _)) if counts.contains(&arguments) => Ok(()),
        Some(_) => unsupported(format_args!("{name}() with {arguments} arguments")),
        None => unsupported(format_args!("a function named {name}()")),
    }
}

/// The call has passed [`check`].
pub fn call(name: &str, arguments: &[Value], context: &dyn Context) -> Result<Value> {
    match FUNCTIONS[name].1(name, arguments, context)? {
        Some(result) => Ok(result),
        None if arguments.first().is_some_and(Value::is_null) => Ok(Value::Null),
        None => wrong_types(format_args!("{name}()"), arguments),
    }
}

/// Reads ISO 8601 as the function named `kind` does, such as `date` or `duration`.
pub fn read_temporal(kind: &str, text: &str) -> Option<Temporal> {
    match kind {
        "duration" => duration::parse(text).map(Temporal::Duration).ok(),
        _ => clock::read(kind, text).ok(),
    }
}
