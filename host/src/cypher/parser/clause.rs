//! Queries and their clauses.

use super::{Parser, Result};
use crate::cypher::ast::{Assignment, Clause, Expr, Imports, Projection, Query, Variable};
use crate::cypher::{Kind, Token};
use crate::value::Value;

const AGGREGATES: [&str; 10] = [
    "avg",
    "collect",
    "count",
    "max",
    "min",
    "percentileCont",
    "percentileDisc",
    "stDev",
    "stDevP",
    "sum",
];

impl Parser<'_> {
    pub(super) fn query(&mut self) -> Result<Query> {
        let mut query = Query::single(self.clauses()?);
        while self.eat("UNION") {
            let distinct = !self.eat("ALL");
            if query.parts.len() > 1 && distinct != query.distinct {
                return self.fail("UNION and UNION ALL cannot be mixed");
            }
            query.distinct = distinct;
            query.parts.push(self.clauses()?);
        }
        Ok(query)
    }

    fn clauses(&mut self) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        while let Some(clause) = self.nested(Self::clause)? {
            clauses.push(clause);
            if let Some(Clause::Return(_) | Clause::Finish) = clauses.last() {
                break;
            }
        }
        if clauses.is_empty() {
            self.expected("a clause such as MATCH, MERGE or CREATE")
        } else {
            Ok(clauses)
        }
    }

    fn clause(&mut self) -> Result<Option<Clause>> {
        Ok(Some(if self.eat("MATCH") {
            self.match_clause(false)?
        } else if self.eat("OPTIONAL MATCH") {
            self.match_clause(true)?
        } else if self.eat("MERGE") {
            self.merge()?
        } else if self.eat("CREATE") {
            Clause::Create(self.list(|parser| parser.pattern(None))?)
        } else if self.eat("SET") {
            Clause::Set(self.assignments(true)?)
        } else if self.eat("REMOVE") {
            Clause::Set(self.assignments(false)?)
        } else if self.eat("DELETE") || self.eat("NODETACH DELETE") {
            Clause::Delete { detach: false, targets: self.list(Self::expression)? }
        } else if self.eat("DETACH DELETE") {
            Clause::Delete { detach: true, targets: self.list(Self::expression)? }
        } else if self.eat("UNWIND") {
            let list = self.expression()?;
            self.expect("AS")?;
            Clause::Unwind { list, variable: self.variable()? }
        } else if self.eat("WITH") {
            Clause::With(self.with()?)
        } else if self.eat("RETURN") {
            if self.depth == 1 {
                self.notes.last_return = Some(self.at - 1);
            }
            Clause::Return(self.projection(false)?)
        } else if self.eat("FOREACH (") {
            self.foreach()?
        } else if self.eat("CALL") {
            self.call()?
        } else if self.eat("FINISH") {
            Clause::Finish
        } else {
            return Ok(None);
        }))
    }

    fn merge(&mut self) -> Result<Clause> {
        let pattern = self.pattern(None)?;
        self.notes.open_merge |= pattern.is_open();
        let (mut on_create, mut on_match) = (Vec::new(), Vec::new());
        loop {
            if self.eat("ON CREATE SET") {
                on_create.extend(self.assignments(true)?);
            } else if self.eat("ON MATCH SET") {
                on_match.extend(self.assignments(true)?);
            } else {
                return Ok(Clause::Merge { pattern, on_create, on_match });
            }
        }
    }

    /// The items of a SET, or else of a REMOVE.
    fn assignments(&mut self, set: bool) -> Result<Vec<Assignment>> {
        let mut items = self.list(|parser| parser.assignment(set))?;
        items.dedup_by(|next, before| match (next, before) {
            (
                Assignment::Properties { target, values },
                Assignment::Properties { target: same, values: all },
            ) if target == same => {
                all.append(values);
                true
            }
            _ => false,
        });
        Ok(items)
    }

    fn assignment(&mut self, set: bool) -> Result<Assignment> {
        Ok(match self.nested(Self::postfix)? {
            Expr::HasLabels(target, labels) => {
                Assignment::Labels { target: *target, labels, add: set }
            }
            Expr::Property(target, key) => {
                let value = if set {
                    self.expect("=").and_then(|()| self.expression())?
                } else {
                    Expr::Literal(Value::Null)
                };
                Assignment::Properties { target: *target, values: vec![(key, value)] }
            }
            target @ Expr::Variable(_) if set && (self.sees("=") || self.sees("+=")) => {
                Assignment::Map { target, replace: self.take().is("="), map: self.expression()? }
            }
            _ => return self.expected("a property or a label"),
        })
    }

    fn foreach(&mut self) -> Result<Clause> {
        let variable = self.variable()?;
        self.expect("IN")?;
        let list = self.expression()?;
        self.expect("|")?;
        let body = self.clauses()?;
        if body.iter().any(|clause| !clause.is_update() || matches!(clause, Clause::Call { .. })) {
            return self
                .fail("FOREACH can hold only CREATE, MERGE, SET, REMOVE, DELETE and FOREACH");
        }
        self.expect(")")?;
        Ok(Clause::Foreach { variable, list, body })
    }

    fn call(&mut self) -> Result<Clause> {
        let imports = if self.eat("( * )") {
            Imports::All
        } else if self.eat("(") {
            Imports::Listed(self.list_until(")", Self::variable)?)
        } else {
            Imports::ByWith
        };
        if !self.eat("{") {
            return self.expected("a subquery in braces (there are no procedures)");
        }
        let query = self.without_variables(Self::query)?;
        self.expect("}")?;
        Ok(Clause::Call { imports, query })
    }

    fn with(&mut self) -> Result<Projection> {
        let start = self.at;
        let projection = self.projection(true)?;
        let filter = self.after("WHERE", Self::expression)?;
        // Where rows are merged, Neo4j takes any variable for a key to merge them by.
        let aggregates = |pair: &[Token]| {
            pair[1].is("(")
                && AGGREGATES.iter().any(|name| pair[0].name().eq_ignore_ascii_case(name))
        };
        let merges = projection.distinct || self.tokens[start..self.at].windows(2).any(aggregates);
        if merges {
            self.fix_parameters_since(start);
        }
        if self.depth == 1 && self.notes.first_merging_with.is_none() {
            if merges {
                self.notes.first_merging_with = Some(start - 1);
            } else if !projection.star {
                self.notes.listing_withs.push(start - 1);
            }
        }
        Ok(Projection { filter, ..projection })
    }

    fn projection(&mut self, needs_aliases: bool) -> Result<Projection> {
        let (distinct, star) = (self.eat("DISTINCT"), self.eat("*"));
        let has_items = !star || self.eat(",");
        Ok(Projection {
            distinct,
            star,
            items: if has_items {
                self.list(|parser| parser.item(needs_aliases))?
            } else {
                Vec::new()
            },
            order: self
                .after("ORDER BY", |parser| parser.list(Self::sort_key))?
                .unwrap_or_default(),
            skip: self.after("SKIP", Self::row_count)?,
            limit: self.after("LIMIT", Self::row_count)?,
            ..Projection::default()
        })
    }

    fn item(&mut self, needs_alias: bool) -> Result<(Expr, Variable)> {
        let start = self.peek(0).start;
        let value = self.expression()?;
        let variable = match (self.after("AS", Self::variable)?, &value) {
            (Some(alias), _) => alias,
            (None, Expr::Variable(variable)) => *variable,
            (None, Expr::MapProjection { subject, .. })
                if let Expr::Variable(variable) = **subject =>
            {
                variable
            }
            (None, _) if needs_alias => return self.expected("`AS` and a name"),
            (None, _) => {
                let last = self.tokens[self.at - 1];
                let text = &self.source[start..last.start + last.text.len()];
                self.notes.variables.insert_full(text.into()).0
            }
        };
        Ok((value, variable))
    }

    fn sort_key(&mut self) -> Result<(Expr, bool)> {
        let key = self.expression()?;
        let ascends = self.eat("ASC") || self.eat("ASCENDING");
        Ok((key, !ascends && (self.eat("DESC") || self.eat("DESCENDING"))))
    }

    fn row_count(&mut self) -> Result<Expr> {
        self.without_variables(Self::expression)
    }

    /// Reads a part that cannot see the variables around it.
    fn without_variables<T>(&mut self, part: fn(&mut Self) -> Result<T>) -> Result<T> {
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
