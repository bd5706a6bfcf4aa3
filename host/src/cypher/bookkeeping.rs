//! Keeps checkpoints out of what users' statements see.
//!
//! A bookkeeping node has reserved labels and keys, and no relationship. So only a pattern such
//! as `MATCH (n)` can find one, and such a pattern gets a filter.

use std::borrow::Cow;

use super::ast::{Clause, Expr};
use super::parser::{self, Parsed};
use super::{Token, lexer, tokenize};

const PREFIX: &str = "_Sluicebox";

pub(super) fn is_reserved(name: &str) -> bool {
    name.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
}

/// What to write for the token at `index`.
pub(super) fn filtered<'a>(
    parsed: Option<&Parsed>,
    tokens: &[Token<'a>],
    index: usize,
) -> Cow<'a, str> {
    let bare_nodes = parsed.map_or(&[][..], |parsed| &parsed.notes.bare_nodes);
    match bare_nodes
        .binary_search_by_key(&index, |(close, _)| *close)
        .map(|found| bare_nodes[found].1)
    {
        Ok(Some(variable)) => format!(" WHERE NOT {}:{PREFIX})", tokens[variable].text).into(),
        Ok(None) if tokens[index - 1].is("(") => {
            format!("{PREFIX}{index} WHERE NOT {PREFIX}{index}:{PREFIX})").into()
        }
        _ => tokens[index].text.into(),
    }
}

#[derive(Debug, PartialEq)]
pub enum Visibility {
    Filtered(String),
    /// The statement names the bookkeeping, or is one that we do not understand.
    Unchanged,
    /// It deletes every node, so checkpoints go too and streams start afresh.
    Wipe,
}

/// How to run a statement that a person typed.
pub fn user_view(source: &str) -> Visibility {
    let Ok(tokens) = tokenize(source) else { return Visibility::Unchanged };
    let Ok(parsed) = parser::parse(source, &tokens) else { return Visibility::Unchanged };
    if parsed.notes.bare_nodes.is_empty() || source.contains(PREFIX) {
        return Visibility::Unchanged;
    }
    if let [Clause::Match { patterns, filter: None, .. }, Clause::Delete { targets, .. }] =
        &parsed.query.parts[0][..]
        && let ([pattern], [Expr::Variable(deleted)]) = (&patterns[..], &targets[..])
        && pattern.variables().eq([*deleted])
    {
        return Visibility::Wipe;
    }
    Visibility::Filtered(lexer::render(source, &tokens, |index, _| {
        filtered(Some(&parsed), &tokens, index)
    }))
}
