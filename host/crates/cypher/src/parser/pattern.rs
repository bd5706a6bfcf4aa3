//! Patterns of nodes and relationships.

use super::label::{Context, Labels};
use super::notes::NodePosition;
use super::{OpenMatch, Parser, Result};
use crate::Kind;
use crate::ast::{Clause, Direction, Element, Expr, Link, Operator, Pattern};

const MATCH_MODES: [&str; 6] = [
    "REPEATABLE ELEMENTS",
    "REPEATABLE ELEMENT BINDINGS",
    "REPEATABLE ELEMENT",
    "DIFFERENT RELATIONSHIPS",
    "DIFFERENT RELATIONSHIP BINDINGS",
    "DIFFERENT RELATIONSHIP",
];
const INDEX_HINTS: [&str; 5] = ["INDEX", "TEXT INDEX", "RANGE INDEX", "POINT INDEX", "BTREE INDEX"];
const MEMGRAPH_SEARCHES: [&str; 4] = ["BFS", "WSHORTEST", "ALLSHORTEST", "KSHORTEST"];

/// A pattern while it is read.
#[derive(Default)]
struct Path {
    pattern: Pattern,
    /// The conditions inside its nodes.
    filters: Vec<Expr>,
    /// Whether each match has a relationship, or a label or a key that the pattern names. No
    /// checkpoint has any of those.
    is_narrow: bool,
    /// The nodes that are in each match exactly once.
    single_nodes: Vec<NodePosition>,
}

impl Parser<'_> {
    /// What follows MATCH. A WHERE inside a node joins the clause's own.
    pub(super) fn match_clause(&mut self, optional: bool) -> Result<Clause> {
        if self.eat_any(&MATCH_MODES) {
            self.unsupported("a match mode");
        }
        let mut patterns = Vec::new();
        let mut filters = Vec::new();
        let mut open_nodes = Vec::new();
        for path in self.list(|parser| parser.path(Self::juxtaposed_elements))? {
            match path.single_nodes.first() {
                _ if path.is_narrow => {}
                Some(node) => open_nodes.push(*node),
                None => self.notes.open_pattern = true,
            }
            patterns.push(path.pattern);
            filters.extend(path.filters);
        }
        while !self.sees("USING PERIODIC") && self.eat("USING") {
            self.hint()?;
        }
        let filter = self.sees("WHERE").then_some(self.at);
        let has_inner_filters = !filters.is_empty();
        filters.extend(self.after("WHERE", Self::expression)?);
        let last = self.at - 1;
        if !open_nodes.is_empty() {
            self.notes.open_matches.push(OpenMatch { nodes: open_nodes, filter, last });
        } else if let Some(start) = filter.filter(|_| !has_inner_filters) {
            self.notes.condition_starts.insert(last, [&[start], &self.last_ands[..]].concat());
        }
        let filter = if filters.len() > 1 {
            Some(Expr::Operation(Operator::And, filters))
        } else {
            filters.pop()
        };
        Ok(Clause::Match { optional, patterns, filter })
    }

    pub(super) fn created_pattern(&mut self) -> Result<Pattern> {
        self.unfiltered_path().map(|path| path.pattern)
    }

    pub(super) fn merged_pattern(&mut self) -> Result<Pattern> {
        let path = self.unfiltered_path()?;
        self.notes.open_pattern |= !path.is_narrow;
        Ok(path.pattern)
    }

    /// A pattern as an expression. Its variables must be bound already, so one with a variable
    /// starts from a node that the statement has.
    pub(super) fn pattern_expression(&mut self) -> Result<Pattern> {
        let path = self.unfiltered_path()?;
        self.notes.open_pattern |=
            !path.is_narrow && path.single_nodes.iter().all(|node| node.variable.is_none());
        Ok(path.pattern)
    }

    /// Tells `(a)-->(b)` from an expression in parentheses.
    pub(super) fn sees_pattern(&self, ahead: usize) -> bool {
        let inside = self.peek(ahead + 1 + usize::from(self.peek(ahead + 1).is_name()));
        let is_node = [")", ":", "{", "IS", "WHERE"].iter().any(|text| inside.is(text));
        if !self.peek(ahead).is("(") || !is_node {
            return false;
        }
        let mut open = 0;
        let length = self.tokens[self.at + ahead..].iter().position(|token| {
            open += i32::from(token.is("(")) - i32::from(token.is(")"));
            open == 0
        });
        length.is_some_and(|length| self.sees_link(ahead + length + 1))
    }

    /// Whether what MATCH takes comes next, where a query may also stand.
    pub(super) fn sees_match_body(&self) -> bool {
        self.sees("(")
            || self.peek(1).is("=")
            || self.sees_shortest_path()
            || ["ANY", "ALL", "SHORTEST"].iter().chain(&MATCH_MODES).any(|start| self.sees(start))
    }

    pub(super) fn sees_shortest_path(&self) -> bool {
        self.sees("shortestPath (") || self.sees("allShortestPaths (")
    }

    fn sees_link(&self, ahead: usize) -> bool {
        let dash = ahead + usize::from(self.peek(ahead).is("<"));
        self.peek(dash).is("-") && ["-", "["].contains(&self.peek(dash + 1).text)
    }

    fn unfiltered_path(&mut self) -> Result<Path> {
        let path = self.path(Self::chain)?;
        if !path.filters.is_empty() {
            self.unsupported("WHERE inside this pattern");
        }
        Ok(path)
    }

    fn path(&mut self, elements: fn(&mut Self, &mut Path) -> Result<()>) -> Result<Path> {
        let mut path = Path::default();
        if self.peek(1).is("=") {
            path.pattern.path = Some(self.variable()?);
            self.notes.names_a_path = true;
            self.accept(1);
        }
        self.path_selector();
        if self.sees_shortest_path() {
            self.unsupported("a shortest path");
            self.accept(2);
            elements(self, &mut path)?;
            self.expect(")")?;
        } else {
            elements(self, &mut path)?;
        }
        Ok(path)
    }

    /// Reads a path selector, such as `ANY SHORTEST` or `SHORTEST 3 ACYCLIC GROUPS`, if one comes next.
    fn path_selector(&mut self) {
        let start = self.at;
        if self.eat_any(&["ANY SHORTEST", "ALL SHORTEST", "SHORTEST", "ANY", "ALL"]) {
            self.count();
        }
        self.eat_any(&["WALK", "TRAIL", "ACYCLIC"]);
        if self.at > start {
            self.eat_any(&["PATH", "PATHS"]);
            self.eat_any(&["GROUP", "GROUPS"]);
            self.unsupported("a path selector");
        }
    }

    fn juxtaposed_elements(&mut self, path: &mut Path) -> Result<()> {
        loop {
            let is_parenthesized = self.sees("( (") || self.sees("(") && self.peek(2).is("=");
            if is_parenthesized {
                self.parenthesized_path(path)?;
            } else {
                self.chain(path)?;
            }
            if !self.sees("(") {
                return Ok(());
            }
            self.unsupported("a quantified path");
        }
    }

    fn parenthesized_path(&mut self, outer: &mut Path) -> Result<()> {
        self.unsupported("a quantified path");
        self.expect("(")?;
        let inner = self.nested(|parser| parser.path(Self::juxtaposed_elements))?;
        self.after("WHERE", Self::expression)?;
        self.expect(")")?;
        let least = self.quantifier()?;
        outer.is_narrow |= inner.is_narrow && least != Some(0);
        outer.single_nodes.extend(inner.single_nodes.into_iter().filter(|_| least.is_none()));
        Ok(())
    }

    /// Nodes with relationships between them.
    fn chain(&mut self, path: &mut Path) -> Result<()> {
        self.node(path)?;
        while self.sees_link(0) {
            let link = self.link()?;
            let repeats = self.quantifier()?;
            path.is_narrow |= repeats != Some(0) && link.steps.is_none_or(|(least, _)| least > 0);
            path.pattern.links.push(link);
            self.node(path)?;
        }
        Ok(())
    }

    fn node(&mut self, path: &mut Path) -> Result<()> {
        let start = self.at;
        self.expect("(")?;
        let (mut node, requires_a_label) = self.element(Context::Node)?;
        self.properties(&mut node)?;
        path.filters.extend(self.after("WHERE", Self::expression)?);
        self.expect(")")?;
        self.notes.labels.extend(node.names.iter().cloned());
        self.notes.unlabelled += usize::from(node.names.is_empty());
        path.is_narrow |= requires_a_label || !node.properties.is_empty();
        path.single_nodes.push(NodePosition { start, variable: node.variable });
        path.pattern.nodes.push(node);
        Ok(())
    }

    fn link(&mut self) -> Result<Link> {
        let left = self.eat("<");
        self.expect("-")?;
        let mut element = Element::default();
        let mut steps = None;
        if self.eat("[") {
            element = self.element(Context::Relationship)?.0;
            steps = self.after("*", Self::steps)?;
            self.properties(&mut element)?;
            if steps.is_some() {
                self.memgraph_lambdas()?;
            }
            if self.after("WHERE", Self::expression)?.is_some() {
                self.unsupported("WHERE inside a relationship");
            }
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

    /// What follows `*`: the least and the most steps.
    fn steps(&mut self) -> Result<(usize, usize)> {
        self.notes.variable_length = true;
        if self.eat_any(&MEMGRAPH_SEARCHES) {
            self.unsupported("Memgraph's path search");
        }
        let least = self.count();
        let most = if self.eat("..") { self.count() } else { least };
        Ok((least.unwrap_or(1), most.unwrap_or(usize::MAX)))
    }

    /// Reads Memgraph's lambdas, such as `(r, n | r.weight) total (r, n | n.open)`, if they come next.
    fn memgraph_lambdas(&mut self) -> Result<()> {
        while self.eat("(") {
            self.unsupported("Memgraph's path search");
            self.list_until("|", Self::variable)?;
            self.expression()?;
            self.expect(")")?;
            if self.peek(0).is_name() {
                self.variable()?;
            }
        }
        Ok(())
    }

    /// The least number of repetitions, if `+`, `*` or `{1,3}` comes next.
    fn quantifier(&mut self) -> Result<Option<usize>> {
        let least = if self.eat("+") {
            1
        } else if self.eat("*") {
            0
        } else if self.eat("{") {
            let least = self.count();
            if self.eat(",") {
                self.count();
            }
            self.expect("}")?;
            least.unwrap_or(0)
        } else {
            return Ok(None);
        };
        self.unsupported("a quantified path");
        Ok(Some(least))
    }

    /// A number, if one comes next. A parameter counts as the least that it may be.
    fn count(&mut self) -> Option<usize> {
        let count = if self.peek(0).kind == Kind::Parameter {
            self.unsupported("a parameter as a number of steps");
            self.notes.fixed_parameter = true;
            0
        } else {
            self.peek(0).text.parse().ok()?
        };
        self.accept(1);
        Some(count)
    }

    /// A variable and labels. Also gives [`Labels::requires_a_name`].
    fn element(&mut self, context: Context) -> Result<(Element, bool)> {
        let is_keyword = (self.sees("IS") || self.sees("WHERE"))
            && ![")", "]", ":", "{", "*", "IS", "WHERE"].iter().any(|next| self.peek(1).is(next));
        let has_variable = self.peek(0).is_name() && !is_keyword;
        let variable = has_variable.then(|| self.variable()).transpose()?;
        let labels = self.eat_any(&[":", "IS"]).then(|| self.label_expression(context));
        let Labels { names, dynamic, requires_a_name } = labels.transpose()?.unwrap_or_default();
        Ok((Element { variable, names, dynamic, ..Element::default() }, requires_a_name))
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

    /// What follows USING.
    fn hint(&mut self) -> Result<()> {
        self.unsupported("a planner hint");
        if self.eat("JOIN ON") {
            return self.list(Self::variable).map(drop);
        }
        let has_keys = self.eat_any(&INDEX_HINTS);
        if has_keys {
            self.eat("SEEK");
        } else {
            self.expect("SCAN")?;
        }
        self.variable()?;
        self.expect(":")?;
        self.name()?;
        if has_keys {
            self.expect("(")?;
            self.list_until(")", Self::name)?;
        }
        Ok(())
    }
}
