//! Runs programs on a draft, a row at a time.

use smallvec::SmallVec;

use super::draft::{Draft, Origin};
use super::facts::Plan;
use super::program::{Change, Step, Subject};
use super::term::Term;
use super::{Folded, Id, Ids, Unfolded};
use crate::Statement;
use crate::evaluate::Row;
use crate::evaluate::error::{Result, unsupported};
use crate::evaluate::operators::truth;
use crate::statement::runs;
use crate::value::{Text, Value};

/// What a step counts for against the draft's budget, which so bounds time too.
const STEP_BYTES: usize = 8;

type Values = SmallVec<Value, 4>;

struct Run<'a, 'd> {
    draft: &'a mut Draft<'d>,
    statement: &'a Statement,
    plan: &'a Plan,
    /// The registers that hold values, and those that hold nodes and relationships.
    row: &'a mut Row,
    bound: &'a mut Vec<Option<Id>>,
    /// The bits of the checked MATCH clauses that rows have reached, and have got past.
    entered: u128,
    left: u128,
}

/// A failure may come from what was only assumed, so the rest still runs, to ask its questions.
pub fn all(statements: &[Statement], draft: &mut Draft, unmatched: &mut Vec<usize>) -> Folded<()> {
    let mut row = Row::new();
    let mut bound = Vec::new();
    let mut outcome = Ok(());
    let plans = draft.facts.plans.clone();
    let mut index = 0;
    for run in runs(statements) {
        let query = run[0].query();
        let program = query.program.as_ref().expect("only statements with a program are folded");
        let plan = &plans[&query.identity()];
        row.resize(program.registers, None);
        bound.resize(program.registers, None);
        for statement in run {
            draft.begin_statement();
            let row = &mut row;
            let bound = &mut bound;
            let mut run = Run { draft, statement, plan, row, bound, entered: 0, left: 0 };
            if let Err(error) = run.steps(&program.steps, Some(1)) {
                outcome =
                    outcome.and_then(|()| Err(Unfolded { statement: Some(index), ..error.into() }));
            }
            if run.entered != run.left {
                unmatched.push(index);
            }
            index += 1;
        }
    }
    outcome
}

impl Run<'_, '_> {
    /// `number` is that of the first step. A FOREACH has one number for all that is in it.
    fn steps(&mut self, steps: &[Step], number: Option<u8>) -> Result<()> {
        let [step, rest @ ..] = steps else { return Ok(()) };
        self.draft.spend(STEP_BYTES)?;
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
                        let tells = !on_create.is_empty() || !on_match.is_empty();
                        let made =
                            self.create(subject, key, Origin::Merge(self.table(subject), tells))?;
                        self.each(subject, Ids::from([made]), on_create, rest, number)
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
                self.bound[*register] = Some(0);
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
            Step::Single if self.draft.moment.forked => unsupported("LIMIT 1 of several rows"),
            Step::Single => self.steps(rest, next),
            Step::Let(register, term) => {
                self.row[*register] = Some(self.value(term)?);
                self.steps(rest, next)
            }
            Step::Unwind(register, list) => {
                let items = self.items(list)?;
                self.draft.moment.forked |= items.len() > 1;
                items.iter().try_for_each(|item| {
                    self.row[*register] = Some(item.clone());
                    self.steps(rest, next)
                })
            }
            Step::Foreach(register, list, body) => {
                // Neo4j may work out the lists of all rows first.
                if !list.entities.is_empty() {
                    self.draft.moment.require_single_row()?;
                }
                for item in self.items(list)?.iter() {
                    self.row[*register] = Some(item.clone());
                    self.steps(body, None)?;
                }
                self.steps(rest, next)
            }
            Step::Set(change) => self.change(change).and_then(|()| self.steps(rest, next)),
            Step::Delete { target, detach } => {
                self.bound[*target].map_or(Ok(()), |id| self.draft.delete(id, *detach))?;
                self.steps(rest, next)
            }
        }
    }

    /// Makes a row of each that was found.
    fn each(
        &mut self,
        subject: &Subject,
        found: Ids,
        changes: &[Change],
        rest: &[Step],
        number: Option<u8>,
    ) -> Result<()> {
        if found.len() > 1 {
            if number.is_none() {
                return unsupported("a key that finds several nodes inside a FOREACH");
            }
            self.draft.moment.forked = true;
        }
        found.into_iter().try_for_each(|id| {
            self.at(number);
            self.bound[subject.register] = Some(id);
            changes.iter().try_for_each(|change| self.change(change))?;
            self.steps(rest, number.map(|number| number + 1))
        })
    }

    fn at(&mut self, number: Option<u8>) {
        self.draft.moment.step = number.unwrap_or(self.draft.moment.step);
    }

    fn table(&self, subject: &Subject) -> usize {
        if subject.ends.is_none() { self.plan.tables[subject.lookup] } else { 0 }
    }

    /// Also says whether the graph is likely to have a node that it has not yet told of.
    fn find(&mut self, subject: &Subject, key: &Values) -> Result<(Ids, bool)> {
        key.iter().try_for_each(|value| self.draft.check_key(value))?;
        let search_bytes = STEP_BYTES + key.iter().map(Value::weight).sum::<usize>();
        self.draft.spend(search_bytes)?;
        let Some(ends) = subject.ends else {
            return self.draft.find_nodes(self.table(subject), key);
        };
        let [Some(start), Some(end)] = ends.map(|end| self.bound[end]) else {
            return Ok((Ids::new(), false));
        };
        let kind = self.plan.kinds[subject.lookup];
        let mut between = self.draft.find_links(kind, [start, end])?;
        if subject.either_way && start != end {
            between.extend(self.draft.find_links(kind, [end, start])?);
        }
        self.draft.spend(between.len() * search_bytes)?;
        let mut found = Ids::new();
        for id in between {
            if self.draft.has_properties(id, names(&subject.properties).zip(key))? {
                found.push(id);
            }
        }
        Ok((found, false))
    }

    fn create(&mut self, subject: &Subject, values: Values, origin: Origin) -> Result<Id> {
        let ends = match subject.ends.map(|ends| ends.map(|end| self.bound[end])) {
            Some([Some(start), Some(end)]) => Some([start, end]),
            Some(_) => return unsupported("a new relationship to a node that was not found"),
            None => None,
        };

        let properties = names(&subject.properties).cloned().zip(values);
        self.draft.create(&subject.names, ends, properties, origin)
    }

    fn change(&mut self, change: &Change) -> Result<()> {
        let (Change::Properties(target, _)
        | Change::Map { target, .. }
        | Change::Labels { target, .. }) = change;
        match (change, self.bound[*target]) {
            // Neo4j may work the values out even for a null.
            (Change::Properties(_, entries), id) => {
                let values = self.values(entries)?;
                id.map_or(Ok(()), |id| self.draft.set(id, names(entries).zip(values)))
            }
            (Change::Map { map, replace, .. }, id) => match (self.value(map)?, id) {
                (Value::Map(map), Some(id)) => self.draft.set_map(id, &map, *replace),
                (Value::Map(_), None) => Ok(()),
                (other, _) => {
                    unsupported(format_args!("setting all properties from a {}", other.type_name()))
                }
            },
            (Change::Labels { labels, add, .. }, id) => {
                id.map_or(Ok(()), |id| self.draft.set_labels(id, labels, *add))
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
        self.draft.spend(term.size)?;
        term.value(self.statement, self.row, self.bound, self.draft)
    }
}

fn names(entries: &[(Text, Term)]) -> impl ExactSizeIterator<Item = &Text> {
    entries.iter().map(|(name, _)| name)
}
