//! Tokens into structure, by recursive descent.
//!
//! An error here means "not the subset that we understand". Neo4j may still accept the text.

mod clause;
mod expression;
mod operand;
mod pattern;
mod schema;

use indexmap::IndexSet;

use super::ast::{Query, SchemaCommand, Variable};
use super::{Kind, SyntaxError, Token};
use crate::{limits, value::Text};

type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Debug)]
pub struct Parsed {
    pub query: Query,
    pub notes: Notes,
}

/// What the parser saw on its way. Positions are indexes of tokens.
#[derive(Debug, Default)]
pub struct Notes {
    /// The name of each [`Variable`].
    pub variables: IndexSet<Text>,
    /// A parameter stands where a variable may not.
    pub(super) fixed_parameter: bool,
    /// The statement asks for the time at which it began.
    pub(super) reads_clock: bool,
    /// Each MATCH with patterns that any node fits.
    pub(super) open_matches: Vec<OpenMatch>,
    /// A MERGE has such a pattern.
    pub(super) open_merge: bool,
    /// Those of node patterns.
    pub(super) labels: IndexSet<Text>,
    /// Node patterns with no label.
    pub(super) unlabelled: usize,
    /// A relationship has a variable length.
    pub(super) wanders: bool,
    /// The last RETURN outside subqueries.
    pub(super) last_return: Option<usize>,
    /// The first WITH outside subqueries that has DISTINCT or aggregates.
    pub(super) first_merging_with: Option<usize>,
    /// Those before it that keep only the variables that they list.
    pub(super) listing_withs: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct OpenMatch {
    /// The `(` of each such pattern's first node.
    pub starts: Vec<usize>,
    /// The clause's WHERE, if it has one.
    pub filter: Option<usize>,
    pub last: usize,
}

pub fn parse(source: &str, tokens: &[Token]) -> Result<Parsed> {
    let mut parser = Parser::new(source, tokens);
    let query = parser.query()?;
    parser.end()?;
    Ok(Parsed { query, notes: parser.notes })
}

/// Nothing if the statement is not about indexes or constraints.
pub fn parse_schema(source: &str, tokens: &[Token]) -> Result<Option<SchemaCommand>> {
    Parser::new(source, tokens).schema_command()
}

/// Its public part also serves other languages that have Cypher's tokens.
pub struct Parser<'a> {
    source: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    notes: Notes,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token<'a>]) -> Self {
        Self { source, tokens, at: 0, depth: 0, notes: Notes::default() }
    }

    /// Past the end, a symbol with no text.
    pub fn peek(&self, ahead: usize) -> Token<'a> {
        let end = Token { kind: Kind::Symbol, text: "", start: self.source.trim_end().len() };
        self.tokens.get(self.at + ahead).copied().unwrap_or(end)
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.at += 1;
        token
    }

    /// Whether these keywords and symbols, with spaces between them, come next.
    pub fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, word)| self.peek(ahead).is(word))
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            self.at += phrase.split(' ').count();
        }
        seen
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { self.expected(&format!("`{phrase}`")) }
    }

    pub fn end(&self) -> Result<()> {
        if self.at >= self.tokens.len() {
            Ok(())
        } else {
            self.expected("a clause or the end of the statement")
        }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.peek(0).text {
            "" => self.fail(format!("expected {what}, but the statement ends")),
            // It may be a password.
            _ if self.peek(0).kind == Kind::String => {
                self.fail(format!("expected {what}, but found a string"))
            }
            found => self.fail(format!("expected {what}, but found `{found:.40}`")),
        }
    }

    pub fn fail<T>(&self, cause: impl Into<String>) -> Result<T> {
        Err(SyntaxError::new(self.source, self.peek(0).start, cause))
    }

    pub fn name(&mut self) -> Result<Text> {
        let name = Some(self.peek(0)).filter(Token::is_name).map(|token| token.name());
        match name {
            Some(name) if !name.is_empty() && !name.contains('\0') => {
                self.at += 1;
                Ok(name.into())
            }
            _ => self.expected("a name"),
        }
    }

    fn variable(&mut self) -> Result<Variable> {
        let name = self.name()?;
        Ok(self.notes.variables.insert_full(name).0)
    }

    /// Reads `item` if `phrase` comes first.
    pub fn after<T>(
        &mut self,
        phrase: &str,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| item(self)).transpose()
    }

    /// One item or more, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list that may be empty, and the symbol that closes it.
    pub fn list_until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.sees(close) { Vec::new() } else { self.list(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Bounds the height of the tree, and so the stack of all that walks it.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::QUERY_DEPTH {
            return self
                .fail(format!("the statement nests more than {} deep", limits::QUERY_DEPTH));
        }
        Ok(())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = inner(self);
        self.depth = depth;
        result
    }
}
