//! Runs a checked statement.
//!
//! Cypher acts as if each clause finished for all rows before the next began, and so does this.
//! Only clauses that read pass their rows on one at a time, which no one can tell apart.

mod context;
mod names;
mod project;
mod search;
mod update;

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Instant;

use super::check::Checked;
use super::gauge::Gauge;
use super::store::Store;
use crate::bolt::Rows;
use crate::cypher::ast::{Clause, Imports, Query, Variable};
use crate::cypher::evaluate::compare::Key;
use crate::cypher::evaluate::error::{Result, check_rows};
use crate::cypher::evaluate::operators::items;
use crate::cypher::evaluate::{Context, Row};
use crate::value::{Map, Value};

/// Takes rows one at a time, and leaves each as it was.
type Sink<'a> = dyn FnMut(&mut Row) -> Result<()> + 'a;

struct Execution<'a> {
    store: &'a Store,
    parameters: &'a Map,
    began: jiff::Timestamp,
    deadline: Instant,
    gauge: Option<&'a Gauge>,
    steps: Cell<u32>,
}

pub fn run(
    statement: &Checked,
    store: &Store,
    parameters: &Map,
    deadline: Instant,
    gauge: Option<&Gauge>,
) -> Result<Rows> {
    let execution = Execution {
        store,
        parameters,
        began: jiff::Timestamp::now(),
        deadline,
        gauge,
        steps: 0.into(),
    };
    let empty = vec![None; statement.names.len()];
    let rows = execution.query(&statement.query, |_| empty.clone(), &empty)?;
    let columns = columns(&statement.query);
    let record = |row: &Row| {
        execution
            .step()
            .map(|()| values(row, &columns).iter().map(|value| store.fill_in(value)).collect())
    };
    Ok(Rows {
        columns: columns.iter().map(|variable| statement.names[*variable].clone()).collect(),
        records: rows.iter().filter(|_| !columns.is_empty()).map(record).collect::<Result<_>>()?,
        changes: store.take_changes(),
    })
}

fn columns(query: &Query) -> Vec<Variable> {
    query
        .returned()
        .iter()
        .flat_map(|projection| &projection.items)
        .map(|(_, variable)| *variable)
        .collect()
}

fn values(row: &Row, variables: &[Variable]) -> Vec<Value> {
    variables.iter().map(|variable| row[*variable].clone().into()).collect()
}

fn push(rows: &mut Vec<Row>, row: Row) -> Result<()> {
    rows.push(row);
    check_rows(rows.len())
}

impl Execution<'_> {
    /// `first` gives each part its first row. `lasting` holds the variables that no WITH drops.
    fn query(
        &self,
        query: &Query,
        first: impl Fn(&[Clause]) -> Row,
        lasting: &Row,
    ) -> Result<Vec<Row>> {
        let mut rows = self.clauses(&query.parts[0], first(&query.parts[0]), lasting)?;
        for part in &query.parts[1..] {
            rows.extend(self.clauses(part, first(part), lasting)?);
            check_rows(rows.len())?;
        }
        if query.distinct {
            let columns = columns(query);
            let mut seen = HashSet::new();
            rows.retain(|row| seen.insert(Key(values(row, &columns).into())));
        }
        Ok(rows)
    }

    fn clauses(&self, mut clauses: &[Clause], first: Row, lasting: &Row) -> Result<Vec<Row>> {
        let mut rows = vec![first];
        while !clauses.is_empty() {
            let reads = clauses.iter().take_while(|clause| {
                matches!(clause, Clause::Match { .. } | Clause::Unwind { .. })
            });
            let (reads, rest) = clauses.split_at(reads.count());
            let mut feed =
                |sink: &mut Sink| rows.iter_mut().try_for_each(|row| self.read(reads, row, sink));
            (rows, clauses) = match rest {
                [Clause::With(projection) | Clause::Return(projection), rest @ ..] => {
                    (self.project(projection, &mut feed, lasting)?, rest)
                }
                [clause, rest @ ..] if reads.is_empty() => {
                    (self.clause(clause, rows, lasting)?, rest)
                }
                _ => {
                    let mut found = Vec::new();
                    feed(&mut |row| push(&mut found, row.clone()))?;
                    (found, rest)
                }
            };
        }
        Ok(rows)
    }

    fn read(&self, reads: &[Clause], row: &mut Row, sink: &mut Sink) -> Result<()> {
        self.step()?;
        match reads {
            [Clause::Unwind { list, variable }, rest @ ..] => {
                for item in items(self.context().evaluate(list, row)?).iter() {
                    row[*variable] = Some(item.clone());
                    self.read(rest, row, sink)?;
                }
                row[*variable] = None;
                Ok(())
            }
            [Clause::Match { optional, patterns, filter }, rest @ ..] => {
                let mut found = false;
                self.search(patterns, row, &mut |row| {
                    if !self.context().passes(filter, row)? {
                        return Ok(());
                    }
                    found = true;
                    self.read(rest, row, sink)
                })?;
                if found || !optional {
                    return Ok(());
                }
                let mut row = row.clone();
                patterns
                    .iter()
                    .flat_map(|pattern| pattern.variables())
                    .for_each(|variable| _ = row[variable].get_or_insert_default());
                self.read(rest, &mut row, sink)
            }
            _ => sink(row),
        }
    }

    fn clause(&self, clause: &Clause, mut rows: Vec<Row>, lasting: &Row) -> Result<Vec<Row>> {
        match clause {
            Clause::Create(patterns) => {
                for row in &mut rows {
                    patterns.iter().try_for_each(|pattern| {
                        let pattern = &self.resolve(pattern, row)?;
                        self.create(pattern, &self.properties(pattern, row)?, row)
                    })?;
                }
            }
            Clause::Merge { pattern, on_create, on_match } => {
                for row in std::mem::take(&mut rows) {
                    let pattern = &self.resolve(pattern, &row)?;
                    self.merge(pattern, on_create, on_match, row, &mut rows)?;
                }
            }
            Clause::Set(assignments) => {
                for assignment in assignments {
                    rows.iter().try_for_each(|row| self.assign(assignment, row))?;
                }
            }
            Clause::Delete { detach, targets } => {
                let targets = rows.iter().flat_map(|row| {
                    targets.iter().map(|target| self.context().evaluate(target, row))
                });
                targets
                    .collect::<Result<Vec<_>>>()?
                    .iter()
                    .try_for_each(|target| self.delete(target, *detach))?;
            }
            Clause::Foreach { variable, list, body } => {
                let lists = rows
                    .iter()
                    .map(|row| self.context().evaluate(list, row))
                    .collect::<Result<Vec<_>>>()?;
                for (row, list) in rows.iter().zip(lists) {
                    for item in items(list).iter() {
                        let mut row = row.clone();
                        row[*variable] = Some(item.clone());
                        self.clauses(body, row, lasting)?;
                    }
                }
            }
            Clause::Call { imports, query } => return self.call(imports, query, rows),
            _ => rows.clear(),
        }
        Ok(rows)
    }

    /// A subquery runs to its end for one row before it starts on the next.
    fn call(&self, imports: &Imports, query: &Query, rows: Vec<Row>) -> Result<Vec<Row>> {
        let columns = columns(query);
        let mut joined = Vec::new();
        for row in rows {
            let mut lasting = vec![None; row.len()];
            if let Imports::Listed(variables) = imports {
                variables.iter().for_each(|variable| lasting[*variable] = row[*variable].clone());
            }
            let first = |part: &[Clause]| {
                if let (Imports::ByWith, Clause::With(_)) = (imports, &part[0]) {
                    row.clone()
                } else {
                    lasting.clone()
                }
            };
            let returned = self.query(query, first, &lasting)?;
            if columns.is_empty() {
                joined.push(row);
                continue;
            }
            for mut inner in returned {
                let mut row = row.clone();
                columns.iter().for_each(|variable| row[*variable] = inner[*variable].take());
                push(&mut joined, row)?;
            }
        }
        Ok(joined)
    }

    fn context(&self) -> &dyn Context {
        self
    }
}
