//! What operators work on: literals, comprehensions and subqueries.

use super::{GAP, Parser, Result};
use crate::ast::{Clause, Expr, Loop, LoopKind, Operator, Projection, Query, Summary};
use crate::value::{Text, Value};
use crate::{Kind, lexer};

impl Parser<'_> {
    pub fn operand(&mut self) -> Result<Expr> {
        let token = self.peek(0);
        match token.kind {
            Kind::Integer | Kind::Float => self.number(""),
            Kind::String => match lexer::unescape(&token) {
                Some(text) => Ok(self.literal(text)),
                None => self.fail("the string has a broken \\u escape"),
            },
            Kind::Parameter => Ok(Expr::Parameter(self.take().name().into())),
            Kind::Word | Kind::QuotedName => self.named(),
            Kind::Symbol if self.sees_pattern(0) => {
                let patterns = vec![self.pattern_expression()?];
                let clause = Clause::Match { optional: false, patterns, filter: None };
                Ok(Expr::Subquery(Summary::Exists, Query::single(vec![clause])))
            }
            Kind::Symbol if self.eat("(") => {
                let inner = self.expression()?;
                self.expect(")").map(|()| inner)
            }
            Kind::Symbol if self.eat("[") => self.bracketed(),
            Kind::Symbol if self.eat("{") => self.list_until("}", Self::entry).map(Expr::Map),
            Kind::Symbol => self.expected("an expression"),
        }
    }

    pub(super) fn number(&mut self, sign: &str) -> Result<Expr> {
        match lexer::number(&self.peek(0), sign) {
            Ok(value) => Ok(self.literal(value)),
            Err(cause) => self.fail(cause),
        }
    }

    pub(super) fn entry(&mut self) -> Result<(Text, Expr)> {
        let key = self.name()?;
        self.expect(":")?;
        Ok((key, self.expression()?))
    }

    fn literal(&mut self, value: Value) -> Expr {
        self.accept(1);
        Expr::Literal(value)
    }

    fn named(&mut self) -> Result<Expr> {
        let word = self.peek(0).text.to_ascii_lowercase();
        let next = self.peek(1).text;
        match (word.as_str(), next) {
            ("null", _) => Ok(self.literal(Value::Null)),
            ("true" | "false", _) => Ok(self.literal((word == "true").into())),
            ("nan", _) => Ok(self.literal(f64::NAN.into())),
            ("inf" | "infinity", _) => Ok(self.literal(f64::INFINITY.into())),
            ("case", _) => self.case(),
            ("exists", "{") => self.summary(Summary::Exists),
            ("count", "{") => self.summary(Summary::Count),
            ("collect", "{") => self.summary(Summary::Collect),
            _ if self.sees_shortest_path() => self.pattern_expression().map(|_| GAP),
            _ if self.sees_function() => self.function(),
            (_, "{") => self.map_projection(),
            _ => self.variable().map(Expr::Variable),
        }
    }

    pub(super) fn repeat(&mut self, kind: LoopKind, close: &str) -> Result<Expr> {
        let (variable, list) = self.before_bar(Self::variable_in_list)?;
        let filter = self.before_bar(|parser| parser.after("WHERE", Self::expression))?;
        let result = self.after("|", Self::expression)?;
        match (&kind, &filter, &result) {
            (LoopKind::Comprehension, ..) | (LoopKind::Reduce(..), None, Some(_)) => {}
            (LoopKind::Reduce(..), ..) => {
                return self.fail("write reduce(sum = 0, x IN list | sum + x)");
            }
            (_, Some(_), None) => {}
            _ => return self.fail("write the condition as `x IN list WHERE ...`"),
        }
        self.expect(close)?;
        Ok(Expr::Loop(Loop { kind, variable, list, filter, result }.into()))
    }

    /// Reads a part of a comprehension that its `|` may follow.
    fn before_bar<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.awaited_bars += 1;
        let part = part(self);
        self.awaited_bars -= 1;
        part
    }

    fn bracketed(&mut self) -> Result<Expr> {
        if self.peek(0).is_name() && self.peek(1).is("IN") {
            return self.repeat(LoopKind::Comprehension, "]");
        }
        if !self.sees_pattern(if self.peek(1).is("=") { 2 } else { 0 }) {
            return Ok(Expr::Operation(Operator::List, self.list_until("]", Self::expression)?));
        }
        let search = self.before_bar(|parser| parser.match_clause(false))?;
        self.expect("|")?;
        // No name that can be written is empty.
        let items = vec![(self.expression()?, self.notes.variables.insert_full(Text::default()).0)];
        self.expect("]")?;
        let result = Clause::Return(Projection { items, ..Projection::default() });
        Ok(Expr::Subquery(Summary::Collect, Query::single(vec![search, result])))
    }

    fn summary(&mut self, summary: Summary) -> Result<Expr> {
        self.accept(2);
        let query = self.subquery(|parser| {
            if parser.sees_match_body() {
                Ok(Query::single(vec![parser.match_clause(false)?]))
            } else {
                parser.query()
            }
        })?;
        Ok(Expr::Subquery(summary, query))
    }

    fn case(&mut self) -> Result<Expr> {
        self.accept(1);
        let mut operands = if self.sees("WHEN") { Vec::new() } else { vec![self.expression()?] };
        let operator = if operands.is_empty() { Operator::Case } else { Operator::CaseOf };
        self.expect("WHEN")?;
        loop {
            let mut tests = match operator {
                Operator::Case => vec![self.expression()?],
                _ => self.list(Self::case_test)?,
            };
            if tests.len() > 1 {
                self.unsupported("a WHEN with several values");
            }
            operands.push(tests.swap_remove(0));
            self.expect("THEN")?;
            operands.push(self.expression()?);
            if !self.eat("WHEN") {
                break;
            }
        }
        operands.push(self.after("ELSE", Self::expression)?.unwrap_or(Expr::Literal(Value::Null)));
        self.expect("END")?;
        Ok(Expr::Operation(operator, operands))
    }

    fn map_projection(&mut self) -> Result<Expr> {
        let subject = Box::new(Expr::Variable(self.variable()?));
        self.expect("{")?;
        let entries = self.list_until("}", |parser| {
            Ok(if parser.eat(". *") {
                None
            } else if let Some(key) = parser.after(".", Self::name)? {
                Some((key.clone(), Expr::Property(subject.clone(), key)))
            } else if parser.peek(1).is(":") {
                Some(parser.entry()?)
            } else {
                Some((parser.peek(0).name().into(), Expr::Variable(parser.variable()?)))
            })
        })?;
        let all = entries.contains(&None);
        Ok(Expr::MapProjection { subject, all, entries: entries.into_iter().flatten().collect() })
    }
}
