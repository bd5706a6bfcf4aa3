//! Keeps checkpoints out of the reach of users' statements.
//!
//! A bookkeeping node has reserved labels and keys, and no relationship. So only a pattern such
//! as `MATCH (n)` can find one, and such a pattern gets a filter.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::parser::{OpenMatch, Parsed};
use super::{Kind, Token, lexer};

const PREFIX: &str = "_Sluicebox";

pub(super) fn is_reserved(name: &str) -> bool {
    name.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
}

/// Whether it is a statement about the bookkeeping itself.
pub fn names_bookkeeping(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_name() && is_reserved(&token.name()))
}

/// The text to put after each of some tokens.
pub(super) struct Filters(BTreeMap<usize, String>);

impl Filters {
    pub fn new(tokens: &[Token], parsed: Option<&Parsed>) -> Self {
        let mut filters = Self(BTreeMap::new());
        match parsed {
            Some(parsed) => {
                parsed.notes.open_matches.iter().for_each(|open| filters.exclude(tokens, open))
            }
            None => filters.screen_dynamic_labels(tokens),
        }
        filters
    }

    /// `text` is what is written for the token at `index`.
    pub fn extend<'a>(&self, index: usize, text: Cow<'a, str>) -> Cow<'a, str> {
        match self.0.get(&index) {
            Some(more) => format!("{text}{more}").into(),
            None => text,
        }
    }

    pub fn render(&self, source: &str, tokens: &[Token]) -> String {
        lexer::render(source, tokens, |index, token| self.extend(index, token.text.into()))
    }

    fn exclude(&mut self, tokens: &[Token], OpenMatch { starts, filter, last }: &OpenMatch) {
        let mut conditions = Vec::new();
        for start in starts {
            let mut variable = tokens[start + 1].text.to_owned();
            if !tokens[start + 1].is_name() {
                variable = format!("{PREFIX}{start}");
                self.add(*start, &format!("{variable} "));
            }
            conditions.push(format!("(NOT {variable}:{PREFIX})"));
        }
        let conditions = conditions.join(" AND ");
        match filter {
            Some(filter) => {
                self.add(*filter, &format!(" {conditions} AND ("));
                self.add(*last, ")");
            }
            None => self.add(*last, &format!(" WHERE {conditions} ")),
        }
    }

    /// In `:$(label)`, a reserved label becomes null, which the graph refuses.
    fn screen_dynamic_labels(&mut self, tokens: &[Token]) {
        let mut open = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if token.is("(") {
                let before = &tokens[index.saturating_sub(1)];
                open.push((before.is("$") || before.kind == Kind::Parameter).then_some(index));
            } else if token.is(")")
                && let Some(Some(start)) = open.pop()
            {
                let reserved = format!("toLower({PREFIX}) STARTS WITH toLower('{PREFIX}')");
                self.add(start, &format!("[{PREFIX} IN [] + ("));
                self.add(
                    index - 1,
                    &format!(") | CASE WHEN {reserved} THEN null ELSE {PREFIX} END]"),
                );
            }
        }
    }

    fn add(&mut self, index: usize, text: &str) {
        self.0.entry(index).or_default().push_str(text);
    }
}
