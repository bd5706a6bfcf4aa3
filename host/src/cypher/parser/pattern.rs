//! Patterns of nodes and relationships.

use super::{OpenMatch, Parser, Result};
use crate::cypher::Kind;
use crate::cypher::ast::{Clause, Direction, Element, Expr, Link, Operator, Pattern};
use crate::value::Text;

impl Parser<'_> {
    /// What follows MATCH. A WHERE inside a node joins the clause's own.
    pub(super) fn match_clause(&mut self, optional: bool) -> Result<Clause> {
        let (mut filters, mut starts) = (Vec::new(), Vec::new());
        let patterns = self.list(|parser| {
            let start = parser.at;
            let pattern = parser.pattern(Some(&mut filters))?;
            starts
                .extend(pattern.is_open().then(|| start + 2 * usize::from(pattern.path.is_some())));
            Ok(pattern)
        })?;
        let filter = self.sees("WHERE").then_some(self.at);
        filters.extend(self.after("WHERE", Self::expression)?);
        if !starts.is_empty() {
            self.notes.open_matches.push(OpenMatch { starts, filter, last: self.at - 1 });
        }
        let filter = if filters.len() > 1 {
            Some(Expr::Operation(Operator::And, filters))
        } else {
            filters.pop()
        };
        Ok(Clause::Match { optional, patterns, filter })
    }

    /// `filters` is given for a pattern that only reads.
    pub(super) fn pattern(&mut self, mut filters: Option<&mut Vec<Expr>>) -> Result<Pattern> {
        let path = self.peek(1).is("=").then(|| self.variable()).transpose()?;
        self.at += usize::from(path.is_some());
        let mut pattern = Pattern { path, nodes: Vec::new(), links: Vec::new() };
        loop {
            self.expect("(")?;
            let mut node = self.element("&")?;
            self.properties(&mut node)?;
            if let Some(filters) = filters.as_mut().filter(|_| self.eat("WHERE")) {
                filters.push(self.expression()?);
            }
            self.expect(")")?;
            self.notes.labels.extend(node.names.iter().cloned());
            self.notes.unlabelled += usize::from(node.names.is_empty());
            pattern.nodes.push(node);
            if !self.sees_link(0) {
                break;
            }
            pattern.links.push(self.link()?);
        }
        Ok(pattern)
    }

    /// Tells `(a)-->(b)` from an expression in parentheses.
    pub(super) fn sees_pattern(&self, ahead: usize) -> bool {
        let inside = self.peek(ahead + 1 + usize::from(self.peek(ahead + 1).is_name()));
        if !self.peek(ahead).is("(") || ![")", ":", "{"].contains(&inside.text) {
            return false;
        }
        let mut open = 0;
        let length = self.tokens[self.at + ahead..].iter().position(|token| {
            open += i32::from(token.is("(")) - i32::from(token.is(")"));
            open == 0
        });
        length.is_some_and(|length| self.sees_link(ahead + length + 1))
    }

    fn sees_link(&self, ahead: usize) -> bool {
        let dash = ahead + usize::from(self.peek(ahead).is("<"));
        self.peek(dash).is("-") && ["-", "["].contains(&self.peek(dash + 1).text)
    }

    fn link(&mut self) -> Result<Link> {
        let left = self.eat("<");
        self.expect("-")?;
        let (mut element, mut steps) = (Element::default(), None);
        if self.eat("[") {
            element = self.element("|")?;
            steps = self.after("*", Self::steps)?;
            self.notes.wanders |= steps.is_some();
            self.properties(&mut element)?;
            self.expect("]")?;
        }
        self.expect("-")?;
        let direction = match (left, self.eat(">")) {
            (true, false) => Direction::Left,
            (false, true) => Direction::Right,
            _ => Direction::Either,
        };
        Ok(Link { element, direction, steps })
    }

    fn steps(&mut self) -> Result<(usize, usize)> {
        let bound = |parser: &mut Self| {
            let bound = parser.peek(0).text.parse().ok();
            parser.at += usize::from(bound.is_some());
            bound
        };
        let least = bound(self);
        let most = if self.eat("..") { bound(self) } else { least };
        Ok((least.unwrap_or(1), most.unwrap_or(usize::MAX)))
    }

    fn element(&mut self, joiner: &str) -> Result<Element> {
        let variable = self.peek(0).is_name().then(|| self.variable()).transpose()?;
        Ok(Element { variable, names: self.names(joiner)?, ..Element::default() })
    }

    /// Labels as `:A:B` or `:A&B`, or types as `:A|B`, by `joiner`.
    pub(super) fn names(&mut self, joiner: &str) -> Result<Vec<Text>> {
        let mut names = Vec::from_iter(self.after(":", Self::name)?);
        while !names.is_empty() && (self.eat(joiner) || joiner == "&" && self.eat(":")) {
            names.push(self.name()?);
        }
        Ok(names)
    }

    fn properties(&mut self, element: &mut Element) -> Result<()> {
        if self.peek(0).kind == Kind::Parameter {
            self.notes.fixed_parameter = true;
            element.parameter = Some(self.take().name().into());
        } else if self.eat("{") {
            element.properties = self.list_until("}", Self::entry)?;
        }
        Ok(())
    }
}
