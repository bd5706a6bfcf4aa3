//! The part of the graph that a fold's statements touch, as they have left it so far.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::facts::{Facts, Knowledge, Members, Stored, Table};
use super::guard::{self, Guard, Use};
use super::order::{Moment, Stamp};
use super::{Id, Ids};
use crate::Schema;
use crate::evaluate::compare::{Key, equal};
use crate::evaluate::error::{Result, unsupported};
use crate::limits;
use crate::value::{Text, Value};

/// Each new node is tried against every table.
const MOST_TABLES: usize = u8::MAX as usize;
/// Each is read of everything that is found.
const MOST_WATCHED: usize = 64;

pub struct Draft<'a> {
    pub facts: Facts,
    /// Those that the graph was known to have when the run began come first.
    pub entities: Vec<Entity>,
    known: usize,
    /// For each entity, its place among those that the graph has, and the reverse.
    pub places: Vec<Option<Id>>,
    pub holders: Vec<Option<Id>>,
    /// Whether nodes have got a place since their pairs were last noted.
    pub has_new_ends: bool,
    /// The nodes that a MATCH was taken to find, so that the steps behind it ask their questions.
    pub phantoms: HashSet<Id>,
    pub is_first_run: bool,
    pub has_deletions: bool,
    /// Whether a node has left a key.
    pub has_unfiled: bool,
    /// The new relationships of a kind from one node to another.
    pub links: HashMap<(u32, [Id; 2]), Members>,
    pub guard: Guard<'a>,
    /// The properties that a table or a constraint goes by.
    pub keys: HashSet<Text>,
    pub moment: Moment,
    /// When the current statement began, once it has asked.
    began: Option<Timestamp>,
    /// Whether it has searched by an integer, and by a float.
    searched_by: (bool, bool),
    spent: usize,
}

#[derive(Default)]
pub struct Entity {
    pub names: Arc<[Text]>,
    pub ends: Option<[Id; 2]>,
    /// A null removes its property.
    pub written: Vec<(Text, Value)>,
    /// Whether it has lost the properties that the graph has for it.
    pub is_erased: bool,
    /// Whether it is deleted, and if so, with DETACH.
    pub deletion: Option<bool>,
    /// The table of the search that made it, until a statement could tell that it is new. For a
    /// relationship, 0.
    pub stands_in: Option<u8>,
    stamp: Stamp,
}

/// Why something is made.
#[derive(Clone, Copy)]
pub enum Origin {
    Create,
    /// With its table, and whether the MERGE has ON CREATE or ON MATCH.
    Merge(usize, bool),
    Match(usize),
}

impl Entity {
    pub fn written(&self, key: &Text) -> Option<&Value> {
        self.written.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl<'a> Draft<'a> {
    pub fn new(facts: Facts, schema: &'a Schema, statements: usize) -> Self {
        let guard = Guard::new(schema, facts.dialect);
        let keys = facts.tables.iter().flat_map(|table| &table.shape.keys).chain(guard.keys());
        Self {
            keys: keys.cloned().collect(),
            links: HashMap::with_capacity_and_hasher(
                statements * facts.kinds.len().min(1),
                Default::default(),
            ),
            facts,
            entities: Vec::with_capacity(2 * statements),
            known: 0,
            places: Vec::new(),
            holders: Vec::new(),
            has_new_ends: false,
            phantoms: HashSet::default(),
            is_first_run: true,
            has_deletions: false,
            has_unfiled: false,
            guard,
            moment: Moment::default(),
            began: None,
            searched_by: (false, false),
            spent: 0,
        }
    }

    /// Goes back to what the graph has.
    pub fn restart(&mut self, is_first_run: bool) -> Result<()> {
        if self.facts.tables.len() > MOST_TABLES {
            return unsupported("statements that find nodes in very many ways");
        }
        self.entities.clear();
        self.entities.extend(self.facts.stored.values().map(|stored| Entity {
            names: stored.names.clone(),
            ends: stored.ends,
            ..Entity::default()
        }));
        self.known = self.entities.len();
        self.places = (0..self.known as Id).map(Some).collect();
        self.holders = self.places.clone();
        self.has_new_ends = self.known > 0;
        for slot in self.facts.tables.iter_mut().flat_map(|table| table.slots.values_mut()) {
            slot.members = Members { ids: slot.stored.clone(), ..Members::default() };
            if slot.knowledge == Knowledge::Presumed {
                slot.knowledge = Knowledge::Unneeded;
            }
        }
        self.phantoms.clear();
        self.is_first_run = is_first_run;
        self.links.clear();
        self.guard.restart();
        (self.moment, self.spent, self.has_deletions, self.has_unfiled) = Default::default();
        Ok(())
    }

    pub fn begin_statement(&mut self) {
        self.moment = Moment { statement: self.moment.statement + 1, ..Moment::default() };
        (self.began, self.searched_by) = Default::default();
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > limits::FOLD_BYTES { unsupported("this much work at once") } else { Ok(()) }
    }

    pub fn now(&mut self) -> Timestamp {
        let (then, since) = self.facts.clock.expect("the clock is asked for before the first run");
        *self.began.get_or_insert_with(|| then + since.elapsed())
    }

    /// If so, its parts can be written in any order.
    pub fn only_adds(&self) -> bool {
        !self.has_deletions && !self.has_unfiled && !self.guard.has_given_up()
    }

    pub fn is_new(&self, id: Id) -> bool {
        id as usize >= self.known
    }

    pub fn stored(&self, id: Id) -> Option<&Stored> {
        (!self.is_new(id)).then(|| &self.facts.stored[id as usize])
    }

    pub fn check_key(&self, value: &Value) -> Result<()> {
        self.guard.check_key(value)
    }

    /// Also says whether the graph is likely to have one that it has not yet told of.
    pub fn find_nodes(&mut self, table: usize, key: &[Value]) -> Result<(Ids, bool)> {
        let Table { slots, wanted, constraint, relies_on_constraint, .. } =
            &mut self.facts.tables[table];
        for value in key {
            self.searched_by.0 |= matches!(value, Value::Int(_));
            self.searched_by.1 |= matches!(value, Value::Float(_));
        }
        let entry = slots.entry(Key(key.into()));
        let place = entry.index();
        let slot = entry.or_default();
        self.spent += slot.members.ids.len();
        let found =
            search(&mut slot.members, self.moment, self.has_deletions.then_some(&self.entities))?;
        match slot.knowledge {
            // If the graph had another, its constraint would refuse the one that was made here.
            Knowledge::Unneeded if constraint.is_some() && !found.is_empty() => {
                *relies_on_constraint = true
            }
            Knowledge::Unneeded => {
                slot.knowledge = Knowledge::Wanted;
                wanted.push(place);
            }
            _ => {}
        }
        // Later, a key comes up because a MATCH has missed, and so has not made its node.
        Ok((
            found,
            self.is_first_run || slot.knowledge == Knowledge::Deferred { is_expected: true },
        ))
    }

    pub fn find_links(&mut self, kind: u32, ends: [Id; 2]) -> Result<Ids> {
        ends.iter().try_for_each(|end| self.check_lives(*end))?;
        let deleted = self.has_deletions.then_some(&self.entities[..]);
        let has_old_ends = ends.iter().all(|end| !self.is_new(*end));
        let stored = has_old_ends.then(|| self.facts.pairs.get(&(kind, ends))).flatten();
        let made = self.links.entry((kind, ends)).or_default();
        self.spent += made.ids.len() + stored.map_or(0, Ids::len);
        let mut found = search(made, self.moment, deleted)?;
        found.extend(stored.into_iter().flat_map(|stored| living(stored, deleted)));
        Ok(found)
    }

    pub fn create(
        &mut self,
        names: &Arc<[Text]>,
        ends: Option<[Id; 2]>,
        properties: impl ExactSizeIterator<Item = (Text, Value)>,
        origin: Origin,
    ) -> Result<Id> {
        let id = self.entities.len() as Id;
        let mut written = Vec::with_capacity(properties.len());
        for (key, value) in properties.filter(|(_, value)| !value.is_null()) {
            self.admit(&key, &value)?;
            written.push((key, value));
        }
        self.spend(size_of::<Entity>() + names.len())?;
        let (checked, stands_in) = match (origin, ends) {
            (Origin::Merge(_, false), Some(_)) if written.is_empty() => (None, Some(0)),
            (Origin::Create, _) | (_, Some(_)) => (None, None),
            (Origin::Merge(table, tells), None) => {
                (Some(&self.facts.tables[table].shape), (!tells).then_some(table as u8))
            }
            (Origin::Match(table), None) => {
                self.phantoms.insert(id);
                (None, Some(table as u8))
            }
        };
        self.guard.note(names, Use::Taken, |shape, unique| {
            !(unique && Some(shape) == checked)
                && written.iter().any(|(key, _)| shape.keys.contains(key))
        })?;
        self.entities.push(Entity {
            names: names.clone(),
            ends,
            written,
            stands_in,
            ..Entity::default()
        });
        self.places.push(None);
        let Some(ends) = ends else { return self.file(id, true).map(|()| id) };
        ends.iter().try_for_each(|end| self.check_lives(*end))?;
        if let Some(kind) = self.facts.kinds.get_index_of(&names[0]) {
            let Members { ids, stamp, .. } = self.links.entry((kind as u32, ends)).or_default();
            stamp.touch(self.moment, true)?;
            ids.push(id);
        }
        Ok(id)
    }

    pub fn read(&mut self, id: Id, key: &Text) -> Result<Value> {
        self.touch(id, false)?;
        match (self.watched(id, key)?, self.searched_by) {
            // From its index, Neo4j may give the number that was searched for, and not the one stored.
            (Value::Float(_), (true, _)) | (Value::Int(_), (_, true))
                if self.facts.dialect.is_neo4j() && self.keys.contains(key) =>
            {
                unsupported("reading a key that is an integer in one place and a float in another")
            }
            (value, _) => Ok(value),
        }
    }

    pub fn has_properties<'k>(
        &mut self,
        id: Id,
        wanted: impl Iterator<Item = (&'k Text, &'k Value)>,
    ) -> Result<bool> {
        let mut has_all = true;
        for (key, value) in wanted {
            has_all &= equal(&self.read(id, key)?, value) == Some(true);
        }
        Ok(has_all)
    }

    pub fn test_labels(&mut self, id: Id, labels: &[Text]) -> Result<bool> {
        if labels.is_empty() {
            return self.check_lives(id).map(|()| true);
        }
        self.touch(id, false)?;
        let names = self.names(id);
        self.spend(labels.len() * names.len())?;
        Ok(labels.iter().all(|label| names.contains(label)))
    }

    pub fn admit(&mut self, key: &str, value: &Value) -> Result<()> {
        self.spend(size_of::<Text>() + value.weight())?;
        self.guard.check_value(key, value)
    }

    pub fn touch(&mut self, id: Id, writes: bool) -> Result<()> {
        self.check_lives(id)?;
        self.entities[id as usize].stamp.touch(self.moment, writes)
    }

    pub fn check_lives(&self, id: Id) -> Result<()> {
        if !self.has_deletions {
            return Ok(());
        }
        let entity = &self.entities[id as usize];
        let ends = entity.ends.iter().flatten().map(|end| &self.entities[*end as usize]);
        if ends.chain([entity]).any(|entity| entity.deletion.is_some()) {
            return unsupported("a statement that uses what it has deleted");
        }
        Ok(())
    }

    /// The next run may find in the graph what this one has made, so it is watched either way.
    pub fn watched(&mut self, id: Id, key: &Text) -> Result<Value> {
        self.entities[id as usize].stands_in = None;
        let entity = &self.entities[id as usize];
        let watched = &mut self.facts.watch.properties[usize::from(entity.ends.is_some())];
        let place = match watched.get_index_of(key) {
            Some(place) => place,
            None if watched.len() == MOST_WATCHED => {
                return unsupported("reading very many properties");
            }
            None => guard::check_name(key).map(|()| watched.insert_full(key.clone()).0)?,
        };
        let stored = self.stored(id).filter(|_| !entity.is_erased);
        Ok(match (entity.written(key), stored.map(|stored| stored.values.get(place))) {
            (None, Some(Some(value))) if stands_for_another_type(value) => {
                return unsupported(format_args!(
                    "reading `{key}`, which holds a map, a vector or a UUID"
                ));
            }
            (Some(value), _) | (None, Some(Some(value))) => value.clone(),
            (None, Some(None)) => {
                self.facts.is_stale = true;
                Value::Null
            }
            (None, None) => Value::Null,
        })
    }

    /// Labels, or a type.
    pub fn names(&mut self, id: Id) -> Arc<[Text]> {
        let entity = &self.entities[id as usize];
        if entity.ends.is_none() && !self.facts.watch.labels {
            self.facts.watch.labels = true;
            self.facts.is_stale |= !self.facts.stored.is_empty();
        }
        entity.names.clone()
    }
}

/// Neo4j stores no map. It sends one in place of a type that our version of Bolt lacks.
fn stands_for_another_type(stored: &Value) -> bool {
    match stored {
        Value::List(items) => items.iter().any(stands_for_another_type),
        other => other.as_map().is_some(),
    }
}

/// `entities` are given if any of them is deleted.
fn search(members: &mut Members, now: Moment, entities: Option<&[Entity]>) -> Result<Ids> {
    members.stamp.touch(now, false)?;
    let found = living(&members.ids, entities);
    if found.is_empty() {
        members.missed_first = !members.was_searched;
    }
    members.was_searched = true;
    Ok(found)
}

fn living(ids: &[Id], entities: Option<&[Entity]>) -> Ids {
    let mut ids = Ids::from(ids);
    if let Some(entities) = entities {
        ids.retain(|id| entities[*id as usize].deletion.is_none());
    }
    ids
}
