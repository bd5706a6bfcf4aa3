//! The third stage: runs programs on an overlay of the graph, a row at a time.

mod guard;
pub mod overlay;
mod term;

use smallvec::SmallVec;

use self::overlay::{Origin, Overlay};
use super::compile::program::{Change, Step, Subject, Term};
use super::id::{EntityId, EntityIds};
use super::look_up::Mapping;
use crate::Statement;
use crate::evaluate::Row;
use crate::evaluate::error::{Error, Result, unsupported};
use crate::evaluate::operators::truth;
use crate::statement::runs;
use crate::value::{Text, Value};

/// What a step counts for against the overlay's budget, which so bounds time too.
const STEP_BYTES: usize = 8;

type Values = SmallVec<Value, 4>;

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
}

/// Makes one pass, and returns the first failure with its statement's index. A failure may come
/// from what was only assumed, so the later statements still run, to ask their questions.
pub fn apply(
    statements: &[Statement],
    overlay: &mut Overlay,
    unmatched: &mut Vec<usize>,
) -> std::result::Result<(), (usize, Error)> {
    let mut row = Row::new();
    let mut bound = Vec::new();
    let mut outcome = Ok(());
    let mappings = overlay.facts.mappings.clone();
    let mut index = 0;
    for run in runs(statements) {
        let query = run[0].query();
        let program = query.program.as_ref().expect("only statements with a program are folded");
        let mapping = &mappings[&query.identity()];
        row.resize(program.registers, None);
        bound.resize(program.registers, None);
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
            };
            if let Err(error) = runner.steps(&program.steps, Some(1)) {
                outcome = outcome.and(Err((index, error)));
            }
            if runner.entered != runner.left {
                unmatched.push(index);
            }
            index += 1;
        }
    }
    outcome
}

impl Runner<'_, '_> {
    /// `number` is that of the first step. A FOREACH has one number for all that is in it.
    fn steps(&mut self, steps: &[Step], number: Option<u8>) -> Result<()> {
        let [step, rest @ ..] = steps else { return Ok(()) };
        self.overlay.spend(STEP_BYTES)?;
        self.at(number);
        let next = number.map(|number| number + 1);
        match step {
            Step::Match(subject) => {
                let key = self.values(&subject.properties)?;
                if key.iter().any(Value::is_null) {
                    return Ok(());
                }
                let (mut found, is_likely) = self.find(subject, &key)?;
                if found.is_empty() && is_likely {
                    found.push(self.create(subject, key, Origin::Match(self.table(subject)))?);
                }
                self.each(subject, found, &[], rest, number)
            }
            Step::Merge { subject, on_create, on_match } => {
                let key = self.values(&subject.properties)?;
                match self.find(subject, &key)?.0 {
                    found if found.is_empty() => {
                        let has_actions = !on_create.is_empty() || !on_match.is_empty();
                        let made = self.create(
                            subject,
                            key,
                            Origin::Merge(self.table(subject), has_actions),
                        )?;
                        self.each(subject, EntityIds::from([made]), on_create, rest, number)
                    }
                    found => self.each(subject, found, on_match, rest, number),
                }
            }
            Step::Create(subject) => {
                let values = self.values(&subject.properties)?;
                self.bound[subject.register] =
                    Some(self.create(subject, values, Origin::Create)?);
                self.steps(rest, next)
            }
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
            Step::Unwind(register, list) => {
                let items = self.items(list)?;
                self.overlay.position.has_many_rows |= items.len() > 1;
                items.iter().try_for_each(|item| {
                    self.row[*register] = Some(item.clone());
                    self.steps(rest, next)
                })
            }
            Step::Foreach(register, list, body) => {
                // Neo4j may work out the lists of all rows first.
                if !list.entities.is_empty() {
                    self.overlay.position.require_single_row()?;
                }
                for item in self.items(list)?.iter() {
                    self.row[*register] = Some(item.clone());
                    self.steps(body, None)?;
                }
                self.steps(rest, next)
            }
            Step::Set(change) => self.change(change).and_then(|()| self.steps(rest, next)),
            Step::Delete { target, detach } => {
                self.bound[*target].map_or(Ok(()), |id| self.overlay.delete(id, *detach))?;
                self.steps(rest, next)
            }
        }
    }

    /// Continues with a row for each node or relationship that was found.
    fn each(
        &mut self,
        subject: &Subject,
        found: EntityIds,
        changes: &[Change],
        rest: &[Step],
        number: Option<u8>,
    ) -> Result<()> {
        if found.len() > 1 {
            if number.is_none() {
                return unsupported("a key that finds several nodes inside a FOREACH");
            }
            self.overlay.position.has_many_rows = true;
        }
        found.into_iter().try_for_each(|id| {
            self.at(number);
            self.bound[subject.register] = Some(id);
            changes.iter().try_for_each(|change| self.change(change))?;
            self.steps(rest, number.map(|number| number + 1))
        })
    }

    fn at(&mut self, number: Option<u8>) {
        self.overlay.position.step = number.unwrap_or(self.overlay.position.step);
    }

    fn table(&self, subject: &Subject) -> usize {
        if subject.ends.is_none() { self.mapping.tables[subject.lookup] } else { 0 }
    }

    /// What a pattern finds, and whether the graph is likely to have a node that is not yet known.
    fn find(&mut self, subject: &Subject, key: &Values) -> Result<(EntityIds, bool)> {
        key.iter().try_for_each(|value| self.overlay.check_key(value))?;
        let search_bytes = STEP_BYTES + key.iter().map(Value::weight).sum::<usize>();
        self.overlay.spend(search_bytes)?;
        let Some(ends) = subject.ends else {
            return self.overlay.find_nodes(self.table(subject), key);
        };
        let [Some(start), Some(end)] = ends.map(|end| self.bound[end]) else {
            return Ok((EntityIds::new(), false));
        };
        let rel_type = self.mapping.rel_types[subject.lookup];
        let mut between = self.overlay.find_links(rel_type, [start, end])?;
        if subject.either_way && start != end {
            between.extend(self.overlay.find_links(rel_type, [end, start])?);
        }
        self.overlay.spend(between.len() * search_bytes)?;
        let mut found = EntityIds::new();
        for id in between {
            if self.overlay.has_properties(id, names(&subject.properties).zip(key))? {
                found.push(id);
            }
        }
        Ok((found, false))
    }

    fn create(&mut self, subject: &Subject, values: Values, origin: Origin) -> Result<EntityId> {
        let ends = match subject.ends.map(|ends| ends.map(|end| self.bound[end])) {
            Some([Some(start), Some(end)]) => Some([start, end]),
            Some(_) => return unsupported("a new relationship to a node that was not found"),
            None => None,
        };

        let properties = names(&subject.properties).cloned().zip(values);
        self.overlay.create(&subject.names, ends, properties, origin)
    }

    fn change(&mut self, change: &Change) -> Result<()> {
        let (Change::Properties(target, _)
        | Change::Map { target, .. }
        | Change::Labels { target, .. }) = change;
        match (change, self.bound[*target]) {
            // Neo4j may work the values out even for a null.
            (Change::Properties(_, entries), id) => {
                let values = self.values(entries)?;
                id.map_or(Ok(()), |id| self.overlay.set(id, names(entries).zip(values)))
            }
            (Change::Map { map, replace, .. }, id) => match (self.value(map)?, id) {
                (Value::Map(map), Some(id)) => self.overlay.set_map(id, &map, *replace),
                (Value::Map(_), None) => Ok(()),
                (other, _) => {
                    unsupported(format_args!("setting all properties from a {}", other.type_name()))
                }
            },
            (Change::Labels { labels, add, .. }, id) => {
                id.map_or(Ok(()), |id| self.overlay.set_labels(id, labels, *add))
            }
        }
    }

    fn items(&mut self, list: &Term) -> Result<std::sync::Arc<[Value]>> {
        match self.value(list)? {
            Value::List(items) => Ok(items),
            Value::Null => Ok(Default::default()),
            other => unsupported(format_args!("going through a {}", other.type_name())),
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
        self.overlay.spend(term.size)?;
        term.value(self.statement, self.row, self.bound, self.overlay)
    }
}

fn names(entries: &[(Text, Term)]) -> impl ExactSizeIterator<Item = &Text> {
    entries.iter().map(|(name, _)| name)
}
