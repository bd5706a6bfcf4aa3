//! What a guest returns is untrusted input. It is checked here, once.

use super::bindings::wit;
use crate::limits;
use crate::message::dead_letter::{Stage, Verdict};
use crate::text::printable;
use crate::transform::{Emitted, Output};
use crate::value::{Map, Value};

pub fn check(output: wit::Output, message_count: usize) -> Result<Output, String> {
    let parameters = match output.encoding {
        wit::Encoding::Json => Value::from_json(&output.parameters, None),
        wit::Encoding::Postcard => Value::from_postcard(&output.parameters),
    };
    let parameters = parameters.map_err(|cause| format!("in its parameters, {cause}"))?;
    let count = output.statements.len();
    let parameters = parameters.as_list().filter(|list| list.len() == count);
    let parameters = parameters
        .ok_or_else(|| format!("its parameters are not a list of {count}, one per statement"))?;
    if ![0, count].contains(&output.origins.len()) {
        return Err(format!("it has {} origins for {count} statements", output.origins.len()));
    }

    let index = |what: &str, index: i64, count: usize| {
        let known = usize::try_from(index).ok().filter(|index| *index < count);
        known.ok_or_else(|| format!("it names {what} {index} of {count}"))
    };
    let statement = |number: usize| {
        let origin = output.origins.get(number).filter(|origin| **origin != -1);
        Ok(Emitted {
            query: index("query", output.statements[number].into(), output.queries.len())?,
            origin: origin
                .map(|origin| index("message", (*origin).into(), message_count))
                .transpose()?,
            parameters: match &parameters[number] {
                Value::Map(map) => map.clone(),
                Value::Null => Map::default(),
                other => {
                    return Err(format!(
                        "a statement's parameters are a {}, not a map",
                        other.type_name()
                    ));
                }
            },
        })
    };
    let rejection = |rejection: &wit::Rejection| {
        let cause = format!("the transform rejected it: {}", reason(&rejection.reason));
        Ok((
            index("message", rejection.message.into(), message_count)?,
            Verdict { stage: Stage::Transform, cause },
        ))
    };
    Ok(Output {
        statements: (0..count).map(statement).collect::<Result<_, String>>()?,
        rejections: output.rejections.iter().map(rejection).collect::<Result<_, String>>()?,
        queries: output.queries,
    })
}

/// A guest's own words, fit to stand in an error.
pub fn reason(text: &str) -> String {
    printable::lines(text, limits::GUEST_LOG_LINE_BYTES)
}
