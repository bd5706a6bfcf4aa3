//! The third stage: runs programs on an overlay of the graph, a row at a time.

mod guard;
pub mod overlay;
mod search;
mod stages;
mod term;

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use self::overlay::Overlay;
use self::stages::Held;
use self::term::Entities;
use super::compile::program::{Change, Items, Operand, Step, Term};
use super::id::EntityId;
use super::look_up::Mapping;
use super::rows::check_name;
use crate::Statement;
use crate::evaluate::Row;
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Error, Result, unsupported};
use crate::evaluate::operators::truth;
use crate::shape::sorted;
use crate::statement::runs;
use crate::value::{Text, Value};

/// What a step counts for against the overlay's budget, which so bounds time too.
const STEP_BYTES: usize = 8;
/// Comparing two sets of labels takes quadratic time.
const MOST_DYNAMIC_NAMES: usize = 64;

type Values = SmallVec<Value, 4>;
/// The number of a step. `None` where several steps count as the one that they are in, as inside
/// a FOREACH. No row may become several there.
type Number = Option<u8>;

struct Runner<'a, 'd> {
    overlay: &'a mut Overlay<'d>,
    statement: &'a Statement,
    mapping: &'a Mapping,
    /// The registers that hold values, and those that hold nodes and relationships.
    row: &'a mut Row,
    bound: &'a mut Vec<Option<EntityId>>,
    /// The bits of the checked MATCH clauses that rows have reached, and have got past.
    entered: u128,
    left: u128,
    /// The rows that have reached the end of the current stage.
    held: Held,
    /// How many of the subqueries around the current step run for several rows.
    shared_calls: usize,
}

/// The statements that failed in a pass, and why the first did.
pub struct Failures {
    pub statements: Vec<usize>,
    pub first: Error,
}

/// Makes one pass. A failure may come from what was only assumed, so the later statements still
/// run, to ask their questions.
pub fn apply(
    statements: &[Statement],
    overlay: &mut Overlay,
    unmatched: &mut Vec<usize>,
) -> std::result::Result<(), Failures> {
    let mut row = Row::new();
    let mut bound = Vec::new();
    let mut failures = None;
    let mappings = overlay.facts.mappings.clone();
    let mut index = 0;
    for run in runs(statements) {
        let query = run[0].query();
        let program = query.program.as_ref().expect("only statements with a program are folded");
        let mapping = &mappings[&query.identity()];
        row.resize(program.registers, None);
        // A step that is left out must not leave another program's entity in its register.
        bound.clear();
        bound.resize(program.registers, None);
        overlay.assigned = program.assigned.clone();
        for statement in run {
            overlay.begin_statement();
            let mut runner = Runner {
                overlay,
                statement,
                mapping,
                row: &mut row,
                bound: &mut bound,
                entered: 0,
                left: 0,
                held: Held::default(),
                shared_calls: 0,
            };
            if let Err(first) = runner.stages(&program.stages, Some(1)) {
                failures
                    .get_or_insert(Failures { statements: Vec::new(), first })
                    .statements
                    .push(index);
            }
            if runner.entered != runner.left {
                unmatched.push(index);
            }
            index += 1;
        }
    }
    failures.map_or(Ok(()), Err)
}

impl Runner<'_, '_> {
    /// `number` is that of the first step.
    fn steps(&mut self, steps: &[Step], number: Number) -> Result<()> {
        self.overlay.spend(STEP_BYTES)?;
        let [step, rest @ ..] = steps else { return Ok(()) };
        self.at(number);
        let next = number.map(|number| number + 1);
        match step {
            _ if self.overlay.only_collects_keys() && step.is_keyless_write() => {
                self.steps(rest, next)
            }
            Step::Match(search) => {
                let found = self.matched(search)?;
                self.each(search, &found, &[], rest, number)
            }
            Step::Merge { search, on_create, on_match } => {
                let has_actions = !on_create.is_empty() || !on_match.is_empty();
                let (found, is_new) = self.merged(search, has_actions)?;
                self.check_skipped(search, if is_new { on_match } else { on_create })?;
                self.each(search, &found, if is_new { on_create } else { on_match }, rest, number)
            }
            Step::Create(subject) => self.created(subject).and_then(|()| self.steps(rest, next)),
            Step::Optional { length, found, registers } => {
                self.bound[*found] = None;
                self.steps(rest, next)?;
                if self.bound[*found].is_some() {
                    return Ok(());
                }
                self.bound[registers.clone()].fill(None);
                self.steps(&rest[*length..], next.map(|next| next + *length as u8))
            }
            Step::Found(register) => {
                // Any id will do: only its presence is tested.
                self.bound[*register] = Some(EntityId::new(0));
                self.steps(rest, next)
            }
            Step::Enter(bit) => {
                self.entered |= bit;
                self.steps(rest, next)
            }
            Step::Leave(bit) => {
                self.left |= bit;
                self.steps(rest, next)
            }
            Step::Filter(condition) => match truth(&self.value(condition)?)? {
                Some(true) => self.steps(rest, next),
                _ => Ok(()),
            },
            Step::Single if self.overlay.position.has_many_rows => {
                unsupported("LIMIT 1 of several rows")
            }
            Step::Single => self.steps(rest, next),
            Step::Let(register, term) => {
                self.row[*register] = Some(self.value(term)?);
                self.steps(rest, next)
            }
            Step::Unwind(items) => {
                let list = self.items(items)?;
                self.multiply(list.len(), number)?;
                if let Operand::Entity(_) = items.item {
                    self.overlay.position.found_rows(list.len());
                }
                list.iter().try_for_each(|item| {
                    self.begin_row(list.len());
                    self.bind(items.item, item);
                    self.steps(rest, next)
                })
            }
            Step::Among(register, list) => {
                let mut seen = HashSet::default();
                let mut keys = list_of(self.value(list)?)?.to_vec();
                self.overlay.spend(keys.iter().map(Value::weight).sum())?;
                keys.retain(|key| seen.insert(Key([key.clone()].into())));
                self.multiply(keys.len(), number)?;
                self.overlay.position.found_rows(keys.len());
                keys.iter().try_for_each(|key| {
                    self.begin_row(keys.len());
                    self.row[*register] = Some(key.clone());
                    self.steps(rest, next)
                })
            }
            Step::Foreach(items, body) => {
                self.foreach(items, body).and_then(|()| self.steps(rest, next))
            }
            Step::Call(stages) => self.call(stages, number).and_then(|()| self.steps(rest, next)),
            Step::Hold => self.hold(),
            Step::Set(change) => {
                let position = &mut self.overlay.position;
                position.commutes =
                    position.is_unordered && number.is_some() && !change.differs_by_row();
                self.change(change)?;
                self.overlay.position.commutes = false;
                self.steps(rest, next)
            }
            Step::Delete { target, detach, is_alone } => {
                if !is_alone || self.shared_calls > 0 {
                    self.overlay.position.require_single_row()?;
                }
                self.bound[*target].map_or(Ok(()), |id| self.overlay.delete(id, *detach))?;
                self.steps(rest, next)
            }
        }
    }

    fn at(&mut self, number: Number) {
        self.overlay.position.step = number.unwrap_or(self.overlay.position.step);
    }

    /// Notes that one row becomes this many.
    fn multiply(&mut self, rows: usize, number: Number) -> Result<()> {
        if rows > 1 && number.is_none() {
            return unsupported(
                "several rows inside a FOREACH, or inside a CALL that gets several",
            );
        }
        self.overlay.position.has_many_rows |= rows > 1;
        Ok(())
    }

    /// For each of so many rows that have come from one.
    fn begin_row(&mut self, rows: usize) {
        self.overlay.position.row += u32::from(rows > 1);
    }

    fn foreach(&mut self, items: &Items, body: &[Step]) -> Result<()> {
        // Neo4j may work out the lists of all rows first.
        if items.list.reads_entities {
            self.overlay.position.require_single_row()?;
        }
        let list = self.items(items)?;
        let was_unordered = self.overlay.position.is_unordered;
        let unordered = if let Operand::Entity(_) = items.item { list.len() } else { 0 };
        self.overlay.position.is_unordered |= unordered > 1;
        for item in list.iter() {
            self.begin_row(unordered);
            self.bind(items.item, item);
            self.steps(body, None)?;
        }
        self.overlay.position.is_unordered = was_unordered;
        Ok(())
    }

    fn change(&mut self, change: &Change) -> Result<()> {
        match (change, self.bound[change.target()]) {
            // Neo4j may work the values out even for a null.
            (Change::Properties(_, entries), id) => {
                let values = self.values(entries)?;
                id.map_or(Ok(()), |id| self.overlay.set(id, keys(entries).zip(values)))
            }
            (Change::Map { map, replace, .. }, id) => match (self.value(map)?, id) {
                (Value::Map(map), Some(id)) => self.overlay.set_map(id, &map, *replace),
                (Value::Map(_), None) => Ok(()),
                (other, _) => {
                    unsupported(format_args!("setting all properties from a {}", other.type_name()))
                }
            },
            (Change::Labels { labels, dynamic, add, .. }, id) => {
                let all = (!dynamic.is_empty()).then(|| self.names(labels, dynamic)).transpose()?;
                let labels = all.as_deref().unwrap_or(labels);
                id.map_or(Ok(()), |id| self.overlay.set_labels(id, labels, *add))
            }
        }
    }

    /// Labels or types: those that are written out, and those that the `dynamic` terms give.
    fn names(&mut self, written: &[Text], dynamic: &[Term]) -> Result<Arc<[Text]>> {
        let mut names = written.to_vec();
        for term in dynamic {
            let value = self.value(term)?;
            self.overlay.spend(value.weight())?;
            for name in value.as_list().unwrap_or(std::slice::from_ref(&value)) {
                let Value::Text(name) = name else {
                    return unsupported(format_args!(
                        "a label or type that is a {}",
                        name.type_name()
                    ));
                };
                check_name(name)?;
                names.push(name.clone());
            }
        }
        if names.len() > MOST_DYNAMIC_NAMES {
            return unsupported("very many dynamic labels on one node");
        }
        Ok(sorted(names).into())
    }

    fn items(&mut self, Items { list, item }: &Items) -> Result<Arc<[Value]>> {
        list_of(match item {
            Operand::Entity(_) => self.evaluate(list, Entities::Allowed)?,
            Operand::Value(_) => self.value(list)?,
        })
    }

    fn bind(&mut self, operand: Operand, value: &Value) {
        match (operand, value) {
            (Operand::Value(register), _) => self.row[register] = Some(value.clone()),
            (Operand::Entity(register), Value::Node(entity)) => {
                self.bound[register] = Some(EntityId::new(entity.id as usize))
            }
            (Operand::Entity(register), _) => self.bound[register] = None,
        }
    }

    fn values(&mut self, entries: &[(Text, Term)]) -> Result<Values> {
        let mut values = Values::new();
        for (_, term) in entries {
            values.push(self.value(term)?);
        }
        Ok(values)
    }

    fn value(&mut self, term: &Term) -> Result<Value> {
        self.evaluate(term, Entities::Refused)
    }

    fn evaluate(&mut self, term: &Term, entities: Entities) -> Result<Value> {
        self.overlay.spend(term.size)?;
        term.value(self.statement, self.row, self.bound, self.overlay, entities)
    }
}

fn list_of(value: Value) -> Result<Arc<[Value]>> {
    match value {
        Value::List(items) => Ok(items),
        Value::Null => Ok(Arc::default()),
        other => unsupported(format_args!("going through a {}", other.type_name())),
    }
}

fn keys(entries: &[(Text, Term)]) -> impl ExactSizeIterator<Item = &Text> {
    entries.iter().map(|(name, _)| name)
}
