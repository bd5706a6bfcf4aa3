//! Tokens into structure, by recursive descent.
//!
//! The parser reads the data queries of Cypher 5 and Cypher 25, and Memgraph's path searches. It
//! builds a tree only for the subset that the embedded graph runs. For the rest it checks the
//! grammar, takes [`Notes`] for the policy, and leaves a gap in the tree.

mod call;
mod clause;
mod expression;
mod label;
mod notes;
mod operand;
mod pattern;
mod projection;
mod query;
mod schema;
mod types;

pub use self::notes::Notes;
pub(super) use self::notes::OpenMatch;
use super::ast::{Expr, Query, SchemaCommand, Variable};
use super::{Kind, SyntaxError, Token};
use crate::limits;
use crate::value::{Text, Value};

type Result<T> = std::result::Result<T, SyntaxError>;

/// Stands in the tree for an expression that the tree cannot hold.
const GAP: Expr = Expr::Literal(Value::Null);

#[derive(Debug)]
pub struct Parsed {
    /// The syntax tree, which has gaps if [`Notes::unsupported`] is set.
    pub(super) query: Query,
    pub(super) notes: Notes,
}

impl Parsed {
    /// Fails if the tree has gaps.
    pub fn into_complete(mut self) -> Result<(Query, Notes)> {
        self.notes.unsupported.take().map_or(Ok((self.query, self.notes)), Err)
    }
}

pub fn parse(source: &str, tokens: &[Token]) -> Result<Parsed> {
    let mut parser = Parser::new(source, tokens);
    let query = parser.query()?;
    parser.expect_end()?;
    Ok(Parsed { query, notes: parser.notes })
}

/// Parses a schema command. `None` if the statement is not about indexes or constraints.
pub fn parse_schema(source: &str, tokens: &[Token]) -> Result<Option<(SchemaCommand, Notes)>> {
    let mut parser = Parser::new(source, tokens);
    Ok(parser.schema_command()?.map(|command| (command, parser.notes)))
}

/// Reads tokens in order. The public methods also serve other languages that have Cypher's tokens.
pub struct Parser<'a> {
    source: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    /// How many subqueries are open.
    subqueries: usize,
    /// How many comprehensions are open whose `|` is still to come.
    awaited_bars: usize,
    /// The ANDs that join the conditions of the expression that was read last.
    last_ands: Vec<usize>,
    notes: Notes,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token<'a>]) -> Self {
        let notes = Notes { is_keyword: vec![false; tokens.len()], ..Notes::default() };
        Self {
            source,
            tokens,
            at: 0,
            depth: 0,
            subqueries: 0,
            awaited_bars: 0,
            last_ands: Vec::new(),
            notes,
        }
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
            self.accept(phrase.split(' ').count());
        }
        seen
    }

    /// Eats the first of these phrases that comes next.
    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Moves past tokens that were recognised as Cypher's own words or symbols.
    fn accept(&mut self, count: usize) {
        self.notes.is_keyword[self.at..self.at + count].fill(true);
        self.at += count;
    }

    /// Notes valid Cypher that the tree cannot hold.
    fn unsupported(&mut self, what: &str) {
        if self.notes.unsupported.is_none() {
            self.notes.unsupported = self.fail::<()>(format!("{what} is not supported")).err();
        }
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { self.expected(&format!("`{phrase}`")) }
    }

    /// Fails unless all was read, and into a tree with no gaps.
    pub fn end(&mut self) -> Result<()> {
        self.expect_end()?;
        self.notes.unsupported.take().map_or(Ok(()), Err)
    }

    fn expect_end(&self) -> Result<()> {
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

    /// Reads a part that cannot see the variables around it.
    fn without_variables<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.at;
        let part = part(self)?;
        self.fix_parameters_since(start);
        Ok(part)
    }

    fn fix_parameters_since(&mut self, start: usize) {
        self.notes.fixed_parameter |=
            self.tokens[start..self.at].iter().any(|token| token.kind == Kind::Parameter);
    }
}
