//! What Neo4j checks before it runs a statement: scopes, the order of clauses, and functions.
//! It also readies the tree to run.

mod pattern;
mod projection;

use indexmap::IndexSet;

use crate::cypher::ast::{
    Assignment, Clause, Expr, Imports, LoopKind, Projection, Query, Summary, Variable,
};
use crate::cypher::evaluate::error::{Result, invalid, unsupported};
use crate::cypher::evaluate::functions;
use crate::cypher::{parser, tokenize};
use crate::limits;
use crate::value::{Text, Value};

pub struct Checked {
    pub query: Query,
    /// The name of each variable. A row has as many places.
    pub names: IndexSet<Text>,
}

#[derive(Clone, Default)]
struct Scope {
    variables: IndexSet<Variable>,
    /// Those that no WITH drops.
    lasting: IndexSet<Variable>,
}

/// Where a query stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Statement,
    Expression,
}

struct Checker {
    names: IndexSet<Text>,
    search_steps: usize,
    /// How many have been met in expressions.
    subqueries: usize,
}

pub fn check(text: &str) -> Result<Checked> {
    let (mut query, notes) = parser::parse(text, &tokenize(text)?)?.into_complete()?;
    let mut checker = Checker { names: notes.variables, search_steps: 0, subqueries: 0 };
    checker.query(&mut query, |_| Scope::default(), Place::Statement)?;
    Ok(Checked { query, names: checker.names })
}

impl Scope {
    fn keeping(variables: IndexSet<Variable>) -> Self {
        Self { lasting: variables.clone(), variables }
    }

    fn with(&self, more: impl IntoIterator<Item = Variable>) -> Self {
        let mut scope = self.clone();
        scope.variables.extend(more);
        scope
    }
}

impl Checker {
    /// Returns the variables that the query returns. `scope` gives each part's first scope.
    fn query(
        &mut self,
        query: &mut Query,
        scope: impl Fn(&[Clause]) -> Scope,
        place: Place,
    ) -> Result<IndexSet<Variable>> {
        let mut columns = Vec::new();
        for part in &mut query.parts {
            let mut scope = scope(part);
            self.clauses(part, &mut scope)?;
            match (place, part.last()) {
                (Place::Expression, _) if part.iter().any(Clause::writes) => {
                    return invalid("a subquery in an expression cannot write");
                }
                (_, Some(Clause::Return(projection))) => {
                    columns.push(projection.items.iter().map(|(_, name)| *name).collect())
                }
                (Place::Statement, Some(last)) if !last.is_update() && *last != Clause::Finish => {
                    return invalid(
                        "a statement must end with RETURN, or with a clause that writes",
                    );
                }
                _ => columns.push(IndexSet::new()),
            }
        }
        if columns.iter().any(|other| *other != columns[0]) {
            return invalid("all parts of a UNION must return the same names");
        }
        Ok(columns.swap_remove(0))
    }

    fn clauses(&mut self, clauses: &mut [Clause], scope: &mut Scope) -> Result<()> {
        let mut after_searching_write = false;
        for clause in clauses {
            // Neo4j lets such a search see some of the later clause's writes, as its plan has it.
            if after_searching_write && clause.writes() && !matches!(clause, Clause::Set(_)) {
                return unsupported(
                    "a pattern or a subquery in a clause that writes, before another such clause",
                );
            }
            let subqueries = self.subqueries;
            self.clause(clause, scope)?;
            let writes_itself = clause.is_update() && !matches!(clause, Clause::Call { .. });
            after_searching_write |= writes_itself && self.subqueries > subqueries;
        }
        Ok(())
    }

    fn clause(&mut self, clause: &mut Clause, scope: &mut Scope) -> Result<()> {
        match clause {
            Clause::Match { patterns, filter, .. } => self.search(patterns, filter, scope),
            Clause::Unwind { list, variable } => {
                self.count_steps(1)?;
                self.expression(list, scope)?;
                self.declare(*variable, scope)
            }
            Clause::With(projection) | Clause::Return(projection) => {
                self.projection(projection, scope)
            }
            Clause::Finish => Ok(()),
            Clause::Create(patterns) => {
                patterns.iter_mut().try_for_each(|pattern| self.creation(pattern, scope, false))
            }
            Clause::Merge { pattern, on_create, on_match } => {
                self.creation(pattern, scope, true)?;
                on_create
                    .iter_mut()
                    .chain(on_match)
                    .try_for_each(|assignment| self.assignment(assignment, scope))
            }
            Clause::Set(assignments) => {
                assignments.iter_mut().try_for_each(|assignment| self.assignment(assignment, scope))
            }
            Clause::Delete { targets, .. } => {
                targets.iter_mut().try_for_each(|target| self.expression(target, scope))
            }
            Clause::Foreach { variable, list, body } => {
                self.expression(list, scope)?;
                self.clauses(body, &mut scope.with([*variable]))
            }
            Clause::Call { imports, query } => {
                if *imports == Imports::All {
                    *imports = Imports::Listed(scope.variables.iter().copied().collect());
                }
                if let Imports::Listed(variables) = imports {
                    variables.iter().try_for_each(|variable| {
                        self.expression(&mut Expr::Variable(*variable), scope)
                    })?;
                }
                let inner = |part: &[Clause]| match (&*imports, &part[0]) {
                    (Imports::Listed(variables), _) => {
                        Scope::keeping(variables.iter().copied().collect())
                    }
                    (_, Clause::With(_)) => {
                        Scope { variables: scope.variables.clone(), ..Scope::default() }
                    }
                    _ => Scope::default(),
                };
                let returned = self.query(query, inner, Place::Statement)?;
                returned.into_iter().try_for_each(|variable| self.declare(variable, scope))
            }
        }
    }

    fn assignment(&mut self, assignment: &mut Assignment, scope: &Scope) -> Result<()> {
        let (target, values) = match assignment {
            Assignment::Properties { target, values } => {
                (target, values.iter_mut().map(|(_, value)| value).collect())
            }
            Assignment::Map { target, map, .. } => (target, vec![map]),
            Assignment::Labels { target, dynamic, .. } => (target, dynamic.iter_mut().collect()),
        };
        values.into_iter().chain([target]).try_for_each(|value| self.expression(value, scope))
    }

    fn expression(&mut self, expression: &mut Expr, scope: &Scope) -> Result<()> {
        match expression {
            Expr::Variable(variable) if !scope.variables.contains(variable) => {
                return invalid(format_args!(
                    "the variable `{}` is not defined here",
                    self.names[*variable]
                ));
            }
            Expr::Function { name, distinct, arguments } => {
                functions::check(name, *distinct, arguments.len())?
            }
            Expr::Loop(repeat) => {
                let accumulator = if let LoopKind::Reduce(accumulator, _) = repeat.kind {
                    Some(accumulator)
                } else {
                    None
                };
                let inner = scope.with(accumulator.into_iter().chain([repeat.variable]));
                repeat
                    .filter
                    .iter_mut()
                    .chain(&mut repeat.result)
                    .try_for_each(|part| self.expression(part, &inner))?;
            }
            Expr::Subquery(summary, query) => {
                self.subqueries += 1;
                let returned = self.query(
                    query,
                    |_| Scope::keeping(scope.variables.clone()),
                    Place::Expression,
                )?;
                match summary {
                    Summary::Collect if returned.len() != 1 => {
                        return invalid("COLLECT must return one column");
                    }
                    // One row settles it.
                    Summary::Exists if returned.is_empty() => {
                        let limit = Some(Expr::Literal(Value::Int(1)));
                        query.parts[0]
                            .push(Clause::With(Projection { limit, ..Projection::default() }));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        expression
            .operands_mut()
            .into_iter()
            .try_for_each(|operand| self.expression(operand, scope))
    }

    fn declare(&self, variable: Variable, scope: &mut Scope) -> Result<()> {
        if scope.variables.insert(variable) {
            return Ok(());
        }
        invalid(format_args!("the variable `{}` is already declared", self.names[variable]))
    }

    fn count_steps(&mut self, steps: usize) -> Result<()> {
        self.search_steps += steps;
        if self.search_steps > limits::EMBEDDED_SEARCH_STEPS {
            return invalid(format_args!(
                "the statement searches for more than {} things; split it up",
                limits::EMBEDDED_SEARCH_STEPS
            ));
        }
        Ok(())
    }
}
