//! WITH and RETURN.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Execution, Row, Sink, push};
use crate::cypher::ast::{Expr, Projection};
use crate::cypher::evaluate::compare::{Key, first_difference, order};
use crate::cypher::evaluate::error::{Error, Result, bad_value, check_rows};
use crate::cypher::evaluate::functions::Aggregate;
use crate::value::Value;

/// Gives the incoming rows to a sink.
type Feed<'a> = dyn FnMut(&mut Sink) -> Result<()> + 'a;

impl Execution<'_> {
    pub(super) fn project(
        &self,
        projection: &Projection,
        feed: &mut Feed,
        lasting: &Row,
    ) -> Result<Vec<Row>> {
        let skip = self.row_count(&projection.skip, lasting)?.unwrap_or(0);
        let end = self
            .row_count(&projection.limit, lasting)?
            .map_or(usize::MAX, |limit| skip.saturating_add(limit));
        let mut rows = if projection.aggregates.is_empty() {
            self.name_items(
                projection,
                feed,
                if projection.order.is_empty() { end } else { usize::MAX },
            )?
        } else {
            self.group(projection, feed, lasting)?
        };
        if !projection.order.is_empty() {
            rows = self.sort(rows, &projection.order)?;
        }
        let mut kept = Vec::with_capacity(rows.len().min(end));
        for mut row in rows.into_iter().take(end).skip(skip) {
            if self.context().passes(&projection.filter, &row)? {
                let mut narrow = lasting.clone();
                projection
                    .items
                    .iter()
                    .for_each(|(_, variable)| narrow[*variable] = row[*variable].take());
                kept.push(narrow);
            }
        }
        Ok(kept)
    }

    /// Up to `most` rows. They keep their old variables too, for ORDER BY and WHERE.
    fn name_items(
        &self,
        projection: &Projection,
        feed: &mut Feed,
        most: usize,
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut seen = HashSet::new();
        let fed = feed(&mut |row| {
            let mut named = row.clone();
            for (value, variable) in &projection.items {
                named[*variable] = Some(self.context().evaluate(value, row)?);
            }
            let key = || {
                Key(projection
                    .items
                    .iter()
                    .map(|(_, variable)| named[*variable].clone().into())
                    .collect())
            };
            if !projection.distinct || seen.insert(key()) {
                push(&mut rows, named)?;
            }
            if rows.len() < most { Ok(()) } else { Err(Error::Enough) }
        });
        match fed {
            Ok(()) | Err(Error::Enough) => Ok(rows),
            Err(error) => Err(error),
        }
    }

    fn group(&self, projection: &Projection, feed: &mut Feed, lasting: &Row) -> Result<Vec<Row>> {
        let (totals, keys): (Vec<_>, Vec<_>) = projection
            .items
            .iter()
            .partition(|(_, variable)| projection.aggregating.contains(variable));
        let calls = || {
            projection.aggregates.iter().filter_map(|(call, _)| match call {
                Expr::Function { name, distinct, arguments } => {
                    Some((name, *distinct, arguments.first()))
                }
                _ => None,
            })
        };
        let fresh = || {
            calls()
                .filter_map(|(name, ..)| Some((Aggregate::new(name)?, HashSet::new())))
                .collect::<Vec<_>>()
        };
        // With nothing to group by there is one row, even if none came in.
        let mut groups: IndexMap<_, _> =
            keys.is_empty().then(|| (Key(Default::default()), fresh())).into_iter().collect();
        feed(&mut |row| {
            let key = Key(keys
                .iter()
                .map(|(value, _)| self.context().evaluate(value, row))
                .collect::<Result<_>>()?);
            for ((_, distinct, argument), (aggregate, seen)) in
                calls().zip(groups.entry(key).or_insert_with(fresh))
            {
                let value = argument.map_or(Ok(Value::Bool(true)), |argument| {
                    self.context().evaluate(argument, row)
                })?;
                if !value.is_null() && (!distinct || seen.insert(Key([value.clone()].into()))) {
                    check_rows(seen.len())?;
                    aggregate.add(value)?;
                }
            }
            check_rows(groups.len())
        })?;

        let row = |(Key(values), aggregates): (Key, Vec<(Aggregate, _)>)| {
            let mut row = lasting.clone();
            let names =
                keys.iter().copied().chain(&projection.aggregates).map(|(_, variable)| *variable);
            let values = values
                .into_iter()
                .chain(aggregates.into_iter().map(|(aggregate, _)| aggregate.finish()));
            names.zip(values).for_each(|(variable, value)| row[variable] = Some(value));
            for (value, variable) in &totals {
                row[*variable] = Some(self.context().evaluate(value, &row)?);
            }
            Ok(row)
        };
        groups.into_iter().map(row).collect()
    }

    fn sort(&self, rows: Vec<Row>, keys: &[(Expr, bool)]) -> Result<Vec<Row>> {
        let keyed = |row: Row| {
            Ok((
                keys.iter()
                    .map(|(key, _)| self.context().evaluate(key, &row))
                    .collect::<Result<Vec<_>>>()?,
                row,
            ))
        };
        let mut rows = rows.into_iter().map(keyed).collect::<Result<Vec<_>>>()?;
        rows.sort_by(|(a, _), (b, _)| {
            let pairs = a.iter().zip(b).zip(keys);
            first_difference(
                pairs.map(
                    |((a, b), (_, descends))| if *descends { order(b, a) } else { order(a, b) },
                ),
            )
        });
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    fn row_count(&self, count: &Option<Expr>, row: &Row) -> Result<Option<usize>> {
        match count.as_ref().map(|count| self.context().evaluate(count, row)).transpose()? {
            None => Ok(None),
            Some(Value::Int(count @ 0..)) => Ok(Some(count as usize)),
            Some(other) => {
                bad_value(format_args!("SKIP and LIMIT need an integer of 0 or more, not {other}"))
            }
        }
    }
}
