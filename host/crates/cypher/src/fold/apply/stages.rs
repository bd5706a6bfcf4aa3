//! Takes all rows through one stage before the next, and merges them for DISTINCT and aggregations.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Number, Runner};
use crate::Dialect;
use crate::evaluate::Row;
use crate::evaluate::compare::Key;
use crate::evaluate::error::Result;
use crate::fold::compile::program::{Aggregation, Grouping, Operand, Stage};
use crate::fold::id::EntityId;
use crate::value::Value;

#[derive(Default)]
pub struct Held {
    /// Whether the stage's only row has arrived. It is still in the registers, so it needs no copy.
    is_in_place: bool,
    rows: Vec<SavedRow>,
}

struct SavedRow {
    values: Row,
    bound: Vec<Option<EntityId>>,
}

impl SavedRow {
    fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Value(register) => self.values[register].clone().into(),
            Operand::Entity(register) => {
                self.bound[register].map(|id| Value::node(id.index() as u64)).into()
            }
        }
    }
}

impl Runner<'_, '_> {
    /// Runs stages for the row that is in the registers. `number` is that of the first step.
    pub(super) fn stages(&mut self, stages: &[Stage], mut number: Number) -> Result<()> {
        let mut input = Held { is_in_place: true, rows: Vec::new() };
        for Stage { steps, grouping } in stages {
            if let Some(first) = number {
                let position = &mut self.overlay.position;
                position.stage_start = first;
                position.has_many_rows = input.rows.len() > 1;
                position.is_unordered &= position.has_many_rows;
            }
            if input.is_in_place {
                self.steps(steps, number)?;
            }
            let rows = input.rows.len();
            for SavedRow { values, bound } in input.rows {
                self.begin_row(if number.is_some() { rows } else { 1 });
                *self.row = values;
                *self.bound = bound;
                self.steps(steps, number)?;
            }
            input = std::mem::take(&mut self.held);
            if let Some(grouping) = grouping {
                input = self.group(input, grouping)?;
            }
            number = number.map(|first| first + steps.len() as u8);
        }
        Ok(())
    }

    /// A subquery ends before anything after it begins, so it counts as a statement of its own.
    /// Where it runs for several rows, it counts as one step.
    pub(super) fn call(&mut self, stages: &[Stage], number: Number) -> Result<()> {
        let outer = std::mem::take(&mut self.held);
        if number.is_none() || self.overlay.position.has_many_rows {
            // Each run sees what the earlier ones wrote.
            self.overlay.position.require_known_order()?;
            self.shared_calls += 1;
            self.stages(stages, None)?;
            self.shared_calls -= 1;
        } else {
            self.overlay.position = self.overlay.position.next();
            self.stages(stages, Some(1))?;
            self.overlay.position = self.overlay.position.next();
        }
        self.held = outer;
        Ok(())
    }

    pub(super) fn hold(&mut self) -> Result<()> {
        if self.overlay.position.has_many_rows {
            let row = self.save()?;
            self.held.rows.push(row);
        } else {
            self.held.is_in_place = true;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<SavedRow> {
        self.overlay.spend(self.row.len() * size_of::<Value>())?;
        Ok(SavedRow { values: self.row.clone(), bound: self.bound.clone() })
    }

    fn group(&mut self, mut held: Held, grouping: &Grouping) -> Result<Held> {
        let Grouping { keys, aggregations, always_gives_a_row } = grouping;
        if held.is_in_place {
            if aggregations.is_empty() {
                return Ok(held);
            }
            held.rows.push(self.save()?);
        }
        let mut groups = IndexMap::<_, Vec<_>, RandomState>::default();
        for row in held.rows {
            let key = keys.iter().map(|key| self.comparable(row.get(*key)));
            groups.entry(Key(key.collect::<Result<_>>()?)).or_default().push(row);
        }
        if *always_gives_a_row && groups.is_empty() {
            groups.insert(Key(Default::default()), Vec::new());
        }
        let mut rows = Vec::new();
        for group in groups.into_values() {
            let results =
                aggregations.iter().map(|aggregation| self.aggregate(aggregation, &group));
            let results = results.collect::<Result<Vec<_>>>()?;
            let mut row = group.into_iter().next().map_or_else(|| self.save(), Ok)?;
            for (aggregation, result) in aggregations.iter().zip(results) {
                row.values[aggregation.register] = Some(result);
            }
            rows.push(row);
        }
        // DISTINCT keeps the order of rows, and an aggregation need not.
        self.overlay.position.is_unordered |= !aggregations.is_empty() && rows.len() > 1;
        Ok(Held { is_in_place: false, rows })
    }

    fn aggregate(&mut self, aggregation: &Aggregation, group: &[SavedRow]) -> Result<Value> {
        let Aggregation { collects, distinct, argument, .. } = *aggregation;
        let Some(argument) = argument else { return Ok(Value::Int(group.len() as i64)) };
        let mut seen = HashSet::default();
        let mut items = Vec::new();
        for item in group.iter().map(|row| row.get(argument)).filter(|item| !item.is_null()) {
            self.overlay.spend(item.weight())?;
            if !distinct || seen.insert(Key([self.comparable(item.clone())?].into())) {
                items.push(item);
            }
        }
        if collects && items.len() > 1 && matches!(argument, Operand::Value(_)) {
            self.overlay.position.require_known_order()?;
        }
        Ok(if collects { items.into() } else { Value::Int(items.len() as i64) })
    }

    /// Fails unless the graph tells this value from others as the host does.
    fn comparable(&mut self, value: Value) -> Result<Value> {
        self.overlay.spend(value.weight())?;
        let is_plain = matches!(value, Value::Null | Value::Node(_));
        if self.overlay.facts.dialect == Dialect::Memgraph && !is_plain {
            self.overlay.check_key(&value)?;
        }
        Ok(value)
    }
}
