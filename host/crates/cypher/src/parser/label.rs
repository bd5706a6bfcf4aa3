//! Label expressions, such as `A:B`, `A|!B` and `$(name)`.

use super::{Parser, Result};
use crate::Kind;
use crate::ast::Expr;
use crate::value::Text;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// The tree holds labels that are all required.
    Node,
    /// The tree holds types of which one is required, or one dynamic type.
    Relationship,
    /// The tree holds labels that are all required, and no dynamic one.
    Predicate,
}

#[derive(Default)]
pub(super) struct Labels {
    pub names: Vec<Text>,
    pub dynamic: Vec<Expr>,
    /// Whether a node fits only if it has one of the `names`.
    pub requires_a_name: bool,
}

impl Parser<'_> {
    /// What follows `:` or IS.
    pub(super) fn label_expression(&mut self, context: Context) -> Result<Labels> {
        let mut labels = Labels::default();
        labels.requires_a_name = self.any_of_labels(context, &mut labels)?;
        let fits_the_tree = match context {
            Context::Node => true,
            Context::Relationship => labels.names.len() + labels.dynamic.len() == 1,
            Context::Predicate => false,
        };
        if !labels.dynamic.is_empty() && !fits_the_tree {
            self.unsupported("a dynamic label or type in this place");
        }
        Ok(labels)
    }

    /// Eats a `|` that joins labels or types, and leaves one that a comprehension is waiting for.
    pub(super) fn eat_joining_bar(&mut self) -> bool {
        self.sees("|") && !(self.awaited_bars > 0 && self.is_last_bar_in_list()) && self.eat("|")
    }

    fn is_last_bar_in_list(&self) -> bool {
        let mut depth = 0;
        let mut rest = self.tokens[self.at + 1..].iter().filter(|token| token.kind == Kind::Symbol);
        let boundary = rest.find(|token| {
            depth += i32::from(["(", "[", "{"].contains(&token.text));
            depth -= i32::from([")", "]", "}"].contains(&token.text));
            depth < 0 || depth == 0 && token.is("|")
        });
        boundary.is_some_and(|token| token.is("]"))
    }

    /// This and the next two return [`Labels::requires_a_name`] for the part that they read.
    fn any_of_labels(&mut self, context: Context, labels: &mut Labels) -> Result<bool> {
        let mut requires_a_name = self.all_of_labels(context, labels)?;
        while self.eat_joining_bar() {
            if self.eat(":") || context != Context::Relationship {
                self.unsupported("this label expression");
            }
            requires_a_name &= self.all_of_labels(context, labels)?;
        }
        Ok(requires_a_name)
    }

    fn all_of_labels(&mut self, context: Context, labels: &mut Labels) -> Result<bool> {
        let mut requires_a_name = self.nested(|parser| parser.label(context, labels))?;
        while self.eat_any(&["&", ":"]) {
            if context == Context::Relationship {
                self.unsupported("this label expression");
            }
            requires_a_name |= self.nested(|parser| parser.label(context, labels))?;
        }
        Ok(requires_a_name)
    }

    fn label(&mut self, context: Context, labels: &mut Labels) -> Result<bool> {
        if self.peek(0).is_name() {
            labels.names.push(self.name()?);
            return Ok(true);
        }
        if self.peek(0).kind == Kind::Symbol && self.eat_any(&["$ (", "$all (", "$any ("]) {
            let open = self.at - 1;
            if self.tokens[open - 1].is("$any") {
                self.unsupported("$any()");
            }
            labels.dynamic.push(self.expression()?);
            self.notes.dynamic_labels.push((open, self.at));
            // An empty list requires nothing.
            return self.expect(")").map(|()| false);
        }
        self.unsupported("this label expression");
        if self.eat("(") {
            let requires_a_name = self.any_of_labels(context, labels)?;
            self.expect(")").map(|()| requires_a_name)
        } else if self.eat("!") {
            self.nested(|parser| parser.label(context, labels)).map(|_| false)
        } else if self.eat("%") {
            Ok(false)
        } else {
            self.expected("a label or a type, or $(...) around a dynamic one")
        }
    }
}
