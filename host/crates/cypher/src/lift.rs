//! Turns literals into parameters, so that texts which differ only in their values become one.
//!
//! It goes by tokens. Where it takes something else for a literal, the result does not parse, and
//! the text is used as it was written.

use std::fmt::Write;

use super::{Kind, Token, bookkeeping, lexer};
use crate::value::Value;

const PREFIX: &str = "_sluicebox_";

/// The text with parameters for its literals, and their values in order.
pub(super) fn lift(tokens: &[Token]) -> Option<(String, Vec<Value>)> {
    let mut text = String::with_capacity(tokens.len() * 8);
    let mut values = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let before = tokens.get(at.wrapping_sub(1));
        if let Some((value, length)) = before.and_then(|before| literal(before, &tokens[at..])) {
            // The graph checks types before it runs a text, so they are part of the name.
            let kind = &value.type_name()[..1];
            let _ = write!(text, " ${PREFIX}{kind}{} ", values.len());
            values.push(value);
            at += length;
        } else if token.kind == Kind::Parameter && bookkeeping::is_reserved(&token.name()) {
            return None;
        } else {
            if before.is_some_and(|before| before.end() < token.start) {
                text.push(' ');
            }
            text.push_str(token.text);
            at += 1;
        }
    }
    (!values.is_empty()).then_some((text, values))
}

/// Which literal of its text a parameter stands for.
pub(super) fn number(parameter: &str) -> Option<usize> {
    parameter.strip_prefix(PREFIX)?.get(1..)?.parse().ok()
}

/// The value that starts `tokens`, and how many it takes.
fn literal(before: &Token, tokens: &[Token]) -> Option<(Value, usize)> {
    let starts_operand = || {
        matches!(before.text, ":" | "=" | "," | "(" | "[") || before.is("IN") || before.is("UNWIND")
    };
    match tokens[0].kind {
        Kind::String => scalar(tokens),
        Kind::Integer
            if matches!(before.text, "*" | "..")
                || before.is("LIMIT")
                || before.is("SKIP")
                || tokens.get(1).is_some_and(|next| next.is("..")) =>
        {
            None
        }
        // A minus sign may be part of the number: -0.0 is not 0 - 0.0.
        Kind::Integer | Kind::Float => scalar(tokens).filter(|(value, _)| {
            before.text != "-" || value.as_float().is_some_and(|number| number != 0.0)
        }),
        Kind::Word if matches!(before.text, ":" | "=") => scalar(tokens),
        Kind::Symbol if tokens[0].text == "-" && starts_operand() => scalar(tokens),
        Kind::Symbol if tokens[0].text == "[" && starts_operand() => list(tokens),
        _ => None,
    }
}

fn scalar(tokens: &[Token]) -> Option<(Value, usize)> {
    let token = tokens.first()?;
    let value = match token.kind {
        Kind::Integer | Kind::Float => lexer::number(token, "").ok()?,
        // Memgraph and Neo4j read other escapes differently.
        Kind::String if has_only_common_escapes(token.text) => lexer::unescape(token)?,
        Kind::Word if token.is("null") => Value::Null,
        Kind::Word if token.is("true") || token.is("false") => token.is("true").into(),
        Kind::Symbol if token.text == "-" => {
            let digits = tokens.get(1).filter(|digits| digits.is_number())?;
            return Some((lexer::number(digits, "-").ok()?, 2));
        }
        _ => return None,
    };
    Some((value, 1))
}

fn has_only_common_escapes(text: &str) -> bool {
    let mut rest = text;
    while let Some((_, escaped)) = rest.split_once('\\') {
        match escaped.strip_prefix(['\\', '\'', '"', 'n', 'r', 't', 'b', 'f', 'u']) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    true
}

fn list(tokens: &[Token]) -> Option<(Value, usize)> {
    let mut items = Vec::new();
    let mut at = 1;
    while !tokens.get(at)?.is("]") {
        if !items.is_empty() {
            at += usize::from(tokens[at].is(",").then_some(true)?);
        }
        let (item, length) = scalar(&tokens[at..])?;
        items.push(item);
        at += length;
    }
    Some((items.into(), at + 1))
}
