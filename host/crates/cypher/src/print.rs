//! Prints a parsed statement for a graph server, in a form that can be read in only one way.
//!
//! The policy judges what our parser read, so the server must not read anything else. Therefore
//! no comment is printed, each string becomes a parameter, and each name is put in backticks.
//! What stays bare is keywords, numbers, symbols, and the names of functions and procedures.
//!
//! `MATCH (call:Call) SET call.note = 'a"b' // why` is printed as
//! ``MATCH (`call`:`Call`) SET `call`.`note` = $_sluicebox_6f…``.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::parser::Notes;
use super::{Kind, Token, bookkeeping, clearing, lexer, quote};
use crate::value::{Map, Text};

/// A statement's text, and the parameters that printing has added, as for its strings.
#[derive(Clone, Debug)]
pub(super) struct Printed {
    pub text: Arc<str>,
    pub strings: Map,
}

#[derive(Clone)]
pub(super) struct Printer<'a> {
    source: &'a str,
    tokens: &'a [Token<'a>],
    notes: &'a Notes,
    /// The text that follows each of some tokens.
    additions: BTreeMap<usize, String>,
    /// The clauses that go before some tokens. See [`clearing`].
    clearings: BTreeMap<usize, String>,
}

impl<'a> Printer<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token<'a>], notes: &'a Notes) -> Self {
        let mut printer =
            Self { source, tokens, notes, additions: BTreeMap::new(), clearings: BTreeMap::new() };
        for (index, guard) in bookkeeping::guards(notes) {
            printer.add_after(index, &guard);
        }
        printer
    }

    /// For a statement that shares its transaction with others.
    pub fn with_clearing(mut self) -> Self {
        for (index, clause) in clearing::clauses(self.tokens, self.notes) {
            self.clearings.entry(index).or_default().push_str(&clause);
        }
        self
    }

    /// `text` is ours, and holds nothing of the user's.
    fn add_after(&mut self, index: usize, text: &str) {
        self.additions.entry(index).or_default().push_str(text);
    }

    /// Gives an alias to each returned column that is named after its text, which printing changes.
    /// Returns each alias with that name.
    pub fn name_columns(&mut self) -> foldhash::HashMap<Text, Text> {
        let notes = self.notes;
        let name = |&(last, name): &(usize, usize)| {
            let alias = format!("_sluicebox_column{name}");
            self.add_after(last, &format!(" AS {alias} "));
            (alias.into(), notes.variables[name].clone())
        };
        notes.unaliased_columns.iter().map(name).collect()
    }

    pub fn print(&self) -> Printed {
        self.print_with(0..self.tokens.len(), |_, _| None)
    }

    /// Prints a range of tokens, some of them as `replace` has it. Line breaks stay, so
    /// that a server's line numbers fit the source.
    pub fn print_with(
        &self,
        range: Range<usize>,
        replace: impl Fn(usize, &Token) -> Option<String>,
    ) -> Printed {
        let mut text = String::new();
        let mut strings = BTreeMap::new();
        let mut end = range.start.checked_sub(1).map_or(0, |before| self.tokens[before].end());
        for (index, token) in range.clone().zip(&self.tokens[range]) {
            let gap = &self.source[end..token.start];
            let follows_word = index > 0 && self.tokens[index - 1].kind != Kind::Symbol;
            if gap.contains('\n') {
                text.extend(gap.matches('\n'));
            } else if !gap.is_empty() || follows_word && token.kind != Kind::Symbol {
                text.push(' ');
            }
            if let Some(clauses) = self.clearings.get(&index) {
                text += clauses;
                strings.insert(clearing::PARAMETER.into(), Vec::new().into());
            }
            match (replace(index, token), token.kind) {
                (Some(replacement), _) => text += &replacement,
                (None, Kind::String) => {
                    let name = string_parameter(token);
                    text += &format!("${name}");
                    strings.insert(name, lexer::unescape(token).expect("the parser has read it"));
                }
                (None, Kind::Parameter) if !token.text.is_ascii() || token.text.contains('`') => {
                    text += &format!("${}", quote(&token.name()));
                }
                (None, Kind::Word) if self.notes.is_keyword[index] && token.text.is_ascii() => {
                    text += token.text;
                }
                (None, Kind::Word | Kind::QuotedName) => text += &quote(&token.name()),
                (None, _) => text += token.text,
            }
            text.extend(self.additions.get(&index).map(String::as_str));
            end = token.end();
        }
        Printed { text: text.into(), strings: strings.into_iter().collect() }
    }
}

/// The name depends only on the string. So statements can share a write, and an expression that
/// is repeated, as in ORDER BY, is still the same expression.
fn string_parameter(token: &Token) -> Text {
    let inside = &token.text[1..token.text.len() - 1];
    format!("_sluicebox_{:016x}", xxhash_rust::xxh3::xxh3_64(inside.as_bytes())).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;
    use crate::{parser, tokenize};

    /// With `$s` for each string's parameter.
    fn print(source: &str) -> (String, Vec<Value>) {
        let tokens = tokenize(source).unwrap();
        let parsed = parser::parse(source, &tokens).unwrap();
        let Printed { text, strings } = Printer::new(source, &tokens, &parsed.notes).print();
        let text =
            strings.iter().fold(text.to_string(), |text, (name, _)| text.replace(&**name, "s"));
        (text, strings.iter().map(|(_, value)| value.clone()).collect())
    }

    #[test]
    fn no_string_or_comment_is_left_and_each_name_is_quoted() {
        let (text, strings) =
            print("match (delete:`a``b`) /* x\n */ SET delete.é='\"}//'+toUpper($p)//'");
        assert_eq!(text, "match (`delete`:`a``b`)\nSET `delete`.`é`=$s+toUpper($p)");
        assert_eq!(strings, ["\"}//".into()]);
    }

    #[test]
    fn words_that_touch_stay_apart() {
        assert_eq!(
            print("WITH'a'AS`x`RETURN x IN['a']AS y").0,
            "WITH $s AS `x` RETURN `x` IN[$s]AS `y`"
        );
    }

    #[test]
    fn a_pattern_that_a_checkpoint_fits_gets_a_filter() {
        for (pattern, is_filtered) in [
            ("(n)", true),
            ("(n:!A)", true),
            ("(n:%)", true),
            ("(n:A|!B)", true),
            ("(n:$($labels))", true),
            ("(n WHERE n.id = 1)", true),
            ("(n)-[*0..1]-()", true),
            ("(n)-->*()", true),
            ("(n)-->{,2}()", true),
            ("((:A)-->()){0,2} (n)", true),
            ("p = ANY SHORTEST (q = (n)--*())", true),
            ("p = shortestPath((n)-[*0..]-(m))", true),
            ("(n:A|B)", false),
            ("(n:A&!B)", false),
            ("(n:A:$($labels))", false),
            ("(n {id: 1})", false),
            ("(n)-->+()", false),
            ("(n) (()-->()){1,2}", false),
            ("(n)-[*0..1]-(:A)", false),
        ] {
            let (text, _) = print(&format!("MATCH {pattern} RETURN n"));
            assert_eq!(text.contains("WHERE (NOT `n`:_Sluicebox)"), is_filtered, "{text}");
        }
    }
}
