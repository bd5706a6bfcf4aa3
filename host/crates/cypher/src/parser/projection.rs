//! WITH and RETURN.

use super::{Parser, Result};
use crate::ast::{Expr, Projection, Variable};
use crate::{Token, built_in};

impl Parser<'_> {
    /// What follows WITH.
    pub(super) fn with(&mut self) -> Result<Projection> {
        let start = self.at;
        let projection = self.projection(Self::aliased_item)?;
        let filter = self.after("WHERE", Self::expression)?;
        let may_aggregate = |three: &[Token]| match three {
            [word, by, _] if word.is("GROUP") && by.is("BY") => true,
            [before, name, open] if name.is_name() && open.is("(") => {
                built_in::may_aggregate(&name.name(), before.is("."))
            }
            _ => false,
        };
        let tokens = &self.tokens[start - 1..self.at];
        let merges = projection.distinct || tokens.windows(3).any(may_aggregate);
        if merges {
            // Where rows are merged, Neo4j takes any variable for a key to merge them by.
            self.fix_parameters_since(start);
        }
        if self.subqueries == 0 && self.notes.first_merging_with.is_none() {
            if merges {
                self.notes.first_merging_with = Some(start - 1);
            } else if !projection.star {
                self.notes.listing_withs.push(start - 1);
            }
        }
        Ok(Projection { filter, ..projection })
    }

    /// What follows RETURN.
    pub(super) fn result(&mut self) -> Result<Projection> {
        if self.subqueries == 0 {
            self.notes.last_return = Some(self.at - 1);
        }
        self.projection(Self::returned_item)
    }

    pub(super) fn order_and_bounds(&mut self, projection: Projection) -> Result<Projection> {
        let order = self.after("ORDER BY", |parser| parser.list(Self::sort_key))?;
        let skip = self.eat_any(&["SKIP", "OFFSET"]).then(|| self.row_count()).transpose()?;
        let limit = self.after("LIMIT", Self::row_count)?;
        Ok(Projection { order: order.unwrap_or_default(), skip, limit, ..projection })
    }

    fn projection(
        &mut self,
        item: fn(&mut Self) -> Result<(Expr, Variable)>,
    ) -> Result<Projection> {
        let distinct = self.eat("DISTINCT");
        let star = self.eat("*");
        let items = if !star || self.eat(",") { self.list(item)? } else { Vec::new() };
        if self.eat("GROUP BY") {
            self.unsupported("GROUP BY");
            if !self.eat_any(&["ALL", "( )"]) {
                self.list(Self::expression)?;
            }
        }
        self.order_and_bounds(Projection { distinct, star, items, ..Projection::default() })
    }

    fn aliased_item(&mut self) -> Result<(Expr, Variable)> {
        let value = self.expression()?;
        let name = self.item_name(&value)?;
        name.map_or_else(|| self.expected("`AS` and a name"), |name| Ok((value, name)))
    }

    fn returned_item(&mut self) -> Result<(Expr, Variable)> {
        let start = self.peek(0).start;
        let value = self.expression()?;
        if let Some(name) = self.item_name(&value)? {
            return Ok((value, name));
        }
        let last = self.at - 1;
        let text = &self.source[start..self.tokens[last].end()];
        let name = self.notes.variables.insert_full(text.into()).0;
        self.notes.unaliased_columns.extend((self.subqueries == 0).then_some((last, name)));
        Ok((value, name))
    }

    /// The item's alias, or the variable that it passes on.
    fn item_name(&mut self, value: &Expr) -> Result<Option<Variable>> {
        let subject = match value {
            Expr::MapProjection { subject, .. } => subject,
            other => other,
        };
        let own = if let Expr::Variable(variable) = subject { Some(*variable) } else { None };
        Ok(self.after("AS", Self::variable)?.or(own))
    }

    fn sort_key(&mut self) -> Result<(Expr, bool)> {
        let key = self.expression()?;
        let ascends = self.eat_any(&["ASC", "ASCENDING"]);
        Ok((key, !ascends && self.eat_any(&["DESC", "DESCENDING"])))
    }

    fn row_count(&mut self) -> Result<Expr> {
        self.without_variables(Self::expression)
    }
}
