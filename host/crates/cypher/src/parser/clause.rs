//! Clauses.

use super::label::Context;
use super::{GAP, Parser, Result};
use crate::ast::{Assignment, Clause, Expr, Imports, Operator, Projection, Variable};
use crate::value::Value;

/// Clauses that are refused by name. Any other unknown clause is a syntax error.
const REFUSED: [(&str, &str); 7] = [
    ("LOAD", "LOAD reads files and URLs"),
    ("USE", "USE switches to another database"),
    ("SHOW", "SHOW is an administration command"),
    ("TERMINATE", "TERMINATE is an administration command"),
    ("USING PERIODIC", "it commits by itself, apart from the stream's position"),
    ("DEFINE", "DEFINE is not supported; write the definition out where it is used"),
    ("SEARCH", "SEARCH is not supported, as an index could give it a checkpoint"),
];

impl Parser<'_> {
    pub(super) fn clause(&mut self) -> Result<Option<Clause>> {
        if let Some(clause) = self.updating_clause()? {
            self.notes.writes = true;
            return Ok(Some(clause));
        }
        Ok(Some(if self.eat("MATCH") {
            self.match_clause(false)?
        } else if self.eat("OPTIONAL MATCH") {
            self.match_clause(true)?
        } else if self.eat("UNWIND") {
            let list = self.expression()?;
            self.expect("AS")?;
            Clause::Unwind { list, variable: self.variable()? }
        } else if self.eat("FOR") {
            let (variable, list) = self.variable_in_list()?;
            Clause::Unwind { list, variable }
        } else if self.eat("WITH") {
            Clause::With(self.with()?)
        } else if self.eat("LET") {
            let items = self.list(Self::definition)?;
            Clause::With(Projection { items, declares: true, ..Projection::all() })
        } else if self.eat_any(&["FILTER WHERE", "FILTER"]) {
            Clause::With(Projection { filter: Some(self.expression()?), ..Projection::all() })
        } else if ["ORDER BY", "SKIP", "OFFSET", "LIMIT"].iter().any(|start| self.sees(start)) {
            Clause::With(self.order_and_bounds(Projection::all())?)
        } else if self.eat("RETURN") {
            Clause::Return(self.result()?)
        } else if self.eat("CALL") {
            self.call()?
        } else if self.eat("OPTIONAL CALL") {
            self.unsupported("OPTIONAL CALL");
            self.call()?
        } else if self.eat("FINISH") {
            Clause::Finish
        } else if let Some((_, cause)) = REFUSED.iter().find(|(start, _)| self.sees(start)) {
            return self.fail(*cause);
        } else {
            return Ok(None);
        }))
    }

    /// `x IN list`
    pub(super) fn variable_in_list(&mut self) -> Result<(Variable, Expr)> {
        let variable = self.variable()?;
        self.expect("IN")?;
        Ok((variable, self.expression()?))
    }

    /// `x = value`
    pub(super) fn definition(&mut self) -> Result<(Expr, Variable)> {
        let variable = self.variable()?;
        self.expect("=")?;
        Ok((self.expression()?, variable))
    }

    fn updating_clause(&mut self) -> Result<Option<Clause>> {
        Ok(Some(if self.eat("MERGE") {
            self.merge()?
        } else if self.eat("CREATE") {
            Clause::Create(self.list(Self::created_pattern)?)
        } else if self.eat("INSERT") {
            self.unsupported("INSERT");
            Clause::Create(self.list(Self::created_pattern)?)
        } else if self.eat("SET") {
            Clause::Set(self.assignments(true)?)
        } else if self.eat("REMOVE") {
            Clause::Set(self.assignments(false)?)
        } else if let start = self.at
            && self.eat_any(&["DELETE", "NODETACH DELETE", "DETACH DELETE"])
        {
            self.delete(start)?
        } else if self.eat("FOREACH (") {
            self.foreach()?
        } else {
            return Ok(None);
        }))
    }

    /// `start` is the clause's first token.
    fn delete(&mut self, start: usize) -> Result<Clause> {
        self.notes.deletes = true;
        let targets = self.list(Self::expression)?;
        for target in &targets {
            if let Expr::Variable(variable) = target {
                self.notes.deleted_variables.push((start, *variable));
            }
        }
        Ok(Clause::Delete { detach: self.tokens[start].is("DETACH"), targets })
    }

    fn merge(&mut self) -> Result<Clause> {
        let pattern = self.merged_pattern()?;
        let mut on_create = Vec::new();
        let mut on_match = Vec::new();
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
        if self.peek(1).is(":") || self.peek(1).is("IS") {
            let target = Expr::Variable(self.variable()?);
            self.accept(1);
            let labels = self.label_expression(Context::Node)?;
            return Ok(Assignment::Labels {
                target,
                labels: labels.names,
                dynamic: labels.dynamic,
                add: set,
            });
        }
        let (target, key) = match self.nested(Self::postfix)? {
            Expr::Property(target, key) => (*target, key),
            target @ Expr::Variable(_) if set && (self.sees("=") || self.sees("+=")) => {
                let replace = self.take().is("=");
                return Ok(Assignment::Map { target, replace, map: self.expression()? });
            }
            Expr::Operation(Operator::Index, _) => {
                self.unsupported("writing a property whose name is worked out");
                (GAP, "".into())
            }
            _ => return self.expected("a property or a label"),
        };
        let value = if set {
            self.expect("=").and_then(|()| self.expression())?
        } else {
            Expr::Literal(Value::Null)
        };
        Ok(Assignment::Properties { target, values: vec![(key, value)] })
    }

    fn foreach(&mut self) -> Result<Clause> {
        let (variable, list) = self.variable_in_list()?;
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
        if self.peek(0).is_name() {
            return self.procedure_call().map(|()| Clause::With(Projection::all()));
        }
        let imports = if self.eat("( * )") {
            Imports::All
        } else if self.eat("(") {
            Imports::Listed(self.list_until(")", Self::variable)?)
        } else {
            Imports::ByWith
        };
        self.expect("{")?;
        let query = self.without_variables(|parser| parser.subquery(Self::query))?;
        if self.sees("IN") {
            return self.fail("it commits by itself, apart from the stream's position");
        }
        Ok(Clause::Call { imports, query })
    }
}
