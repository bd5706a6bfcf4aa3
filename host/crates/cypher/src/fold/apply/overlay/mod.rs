//! The part of the graph that a fold's statements touch, as they have left it so far.

mod adopt;
mod change;
mod dynamic;
mod links;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::guard::{Guard, Use};
use crate::Schema;
use crate::evaluate::compare::{Key, equal};
use crate::evaluate::error::{Result, unsupported};
use crate::fold::compile::program::Assigned;
use crate::fold::id::{EntityId, EntityIds, Hop, Pair, StoredId};
use crate::fold::look_up::{Facts, Knowledge, Members};
use crate::fold::order::{Position, ValueAccesses};
use crate::limits;
use crate::value::{Text, Value};

/// Each new node is tried against every table.
const MOST_TABLES: usize = u8::MAX as usize;

pub struct Overlay<'a> {
    pub facts: Facts,
    /// The first `known` entities were loaded from the facts when the pass began. The rest are new.
    entities: Vec<Entity>,
    known: usize,
    /// For each entity, what the graph has for it, if anything.
    stored_ids: Vec<Option<StoredId>>,
    /// The reverse of `stored_ids`.
    entity_ids: Vec<Option<EntityId>>,
    /// Whether nodes were matched with stored ones since their pairs were last noted.
    has_new_ends: bool,
    /// The nodes that a MATCH was taken to find, so that the steps behind it ask their questions.
    assumed: HashSet<EntityId>,
    is_first_pass: bool,
    has_deletions: bool,
    /// Whether a node has left a key.
    has_removed_key: bool,
    /// The new relationships of each pair.
    links: HashMap<Pair<EntityId>, Members>,
    /// The new relationships of each node, if any statement has hops.
    hops: HashMap<Hop<EntityId>, Members>,
    schema: &'a Schema,
    /// Whether this pass has met a new dynamic label or type. What came before is not under it.
    has_new_lookup: bool,
    /// What the current statement may change. Reading anything else is safe in any order.
    pub assigned: Arc<Assigned>,
    guard: Guard<'a>,
    /// The properties that a table or a constraint goes by.
    keys: HashSet<Text>,
    pub position: Position,
    /// When the current statement began, once it has asked.
    began: Option<Timestamp>,
    /// Whether the current statement has searched by an integer, and by a float.
    searched_by: (bool, bool),
    /// The work of this pass, in bytes.
    spent: usize,
}

#[derive(Default)]
pub struct Entity {
    pub names: Arc<[Text]>,
    pub ends: Option<[EntityId; 2]>,
    /// A null removes its property.
    pub written: Vec<(Text, Value)>,
    /// Whether the entity has lost the properties that the graph has for it.
    pub is_erased: bool,
    /// Whether the entity is deleted, and if so, with DETACH.
    pub deletion: Option<bool>,
    /// The table of the search that created the entity, or 0 for a relationship. `None` once a
    /// statement could tell that the entity is new, so a stored one cannot take its place.
    placeholder_for: Option<u8>,
    accesses: ValueAccesses,
}

/// Why something is made.
#[derive(Clone, Copy)]
pub enum Origin {
    Create,
    /// The table that was searched, and whether the MERGE has ON CREATE or ON MATCH.
    Merge(usize, bool),
    Match(usize),
}

impl Entity {
    pub fn written(&self, key: &Text) -> Option<&Value> {
        self.written.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl<'a> Overlay<'a> {
    pub fn new(facts: Facts, schema: &'a Schema, statements: usize) -> Self {
        let guard = Guard::new(schema, facts.dialect);
        let keys = facts.tables.iter().flat_map(|table| &table.shape.keys).chain(guard.keys());
        Self {
            keys: keys.cloned().collect(),
            links: HashMap::with_capacity_and_hasher(
                statements * facts.rel_types.len().min(1),
                Default::default(),
            ),
            hops: HashMap::default(),
            schema,
            has_new_lookup: false,
            assigned: Arc::default(),
            facts,
            entities: Vec::with_capacity(2 * statements),
            known: 0,
            stored_ids: Vec::new(),
            entity_ids: Vec::new(),
            has_new_ends: false,
            assumed: HashSet::default(),
            is_first_pass: true,
            has_deletions: false,
            has_removed_key: false,
            guard,
            position: Position::default(),
            began: None,
            searched_by: (false, false),
            spent: 0,
        }
    }

    /// Goes back to what the graph has.
    pub fn restart(&mut self, is_first_pass: bool) -> Result<()> {
        if self.facts.tables.len().max(self.facts.rel_types.len()) > MOST_TABLES {
            return unsupported("statements that find nodes in very many ways");
        }
        self.entities.clear();
        self.entities.extend(self.facts.all_stored().map(|stored| Entity {
            names: stored.names.clone(),
            ends: stored.ends.map(|ends| ends.map(StoredId::loaded)),
            ..Entity::default()
        }));
        self.known = self.entities.len();
        self.stored_ids = (0..self.known).map(StoredId::new).map(Some).collect();
        self.entity_ids = (0..self.known).map(EntityId::new).map(Some).collect();
        self.has_new_ends = self.known > 0;
        for slot in self.facts.tables.iter_mut().flat_map(|table| table.slots.values_mut()) {
            let ids = slot.stored.iter().copied().map(StoredId::loaded).collect();
            slot.members = Members { ids, ..Members::default() };
            if slot.knowledge == Knowledge::Presumed {
                slot.knowledge = Knowledge::Unneeded;
            }
        }
        self.assumed.clear();
        self.is_first_pass = is_first_pass;
        self.links.clear();
        self.hops.clear();
        self.has_new_lookup = false;
        self.guard.restart();
        self.position = Position::default();
        self.spent = 0;
        self.has_deletions = false;
        self.has_removed_key = false;
        Ok(())
    }

    pub fn begin_statement(&mut self) {
        self.position = self.position.next();
        self.began = None;
        self.searched_by = (false, false);
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > limits::FOLD_BYTES { unsupported("this much work at once") } else { Ok(()) }
    }

    pub fn now(&mut self) -> Timestamp {
        *self.began.get_or_insert_with(|| self.facts.now())
    }

    /// Whether this pass is only to find out what to ask, and leaves out all other work.
    pub fn only_collects_keys(&self) -> bool {
        self.is_first_pass && self.facts.has_hops
    }

    /// Whether nothing was deleted or given up, so the changes can be written in any order.
    fn only_adds(&self) -> bool {
        !self.has_deletions && !self.has_removed_key && !self.guard.has_given_up()
    }

    fn is_new(&self, id: EntityId) -> bool {
        id.index() >= self.known
    }

    /// What an entity was loaded from at the start of this pass, unless the pass created it.
    fn loaded_from(&self, id: EntityId) -> Option<StoredId> {
        (!self.is_new(id)).then(|| StoredId::new(id.index()))
    }

    /// What the graph has for an entity: the one that it was loaded from, or has adopted since.
    pub fn stored_id(&self, id: EntityId) -> Option<StoredId> {
        self.stored_ids[id]
    }

    pub fn entities(&self) -> &Vec<Entity> {
        &self.entities
    }

    /// For each end of a relationship that is deleted, whether with DETACH.
    pub fn deleted_ends(&self, entity: &Entity) -> impl Iterator<Item = bool> {
        let ends = entity.ends.filter(|_| self.has_deletions);
        ends.into_iter().flatten().filter_map(|end| self.entities[end].deletion)
    }

    pub fn check_key(&self, value: &Value) -> Result<()> {
        self.guard.check_key(value)
    }

    /// The nodes with this key, and whether the graph is likely to have one that is not yet known.
    pub fn find_nodes(&mut self, table: usize, key: &[Value]) -> Result<(EntityIds, bool)> {
        let table = &mut self.facts.tables[table];
        for value in key {
            self.searched_by.0 |= matches!(value, Value::Int(_));
            self.searched_by.1 |= matches!(value, Value::Float(_));
        }
        let entry = table.slots.entry(Key(key.into()));
        let place = entry.index();
        let slot = entry.or_default();
        self.spent += slot.members.ids.len();
        let found =
            search(&mut slot.members, self.position, self.has_deletions.then_some(&self.entities))?;
        let is_expected = slot.knowledge == Knowledge::Deferred { is_expected: true };
        table.note_search(place, !found.is_empty());
        // Later, a key comes up because a MATCH has missed, and so has not made its node.
        Ok((found, self.is_first_pass || is_expected))
    }

    pub fn create(
        &mut self,
        names: &Arc<[Text]>,
        ends: Option<[EntityId; 2]>,
        properties: impl ExactSizeIterator<Item = (Text, Value)>,
        origin: Origin,
    ) -> Result<EntityId> {
        let id = EntityId::new(self.entities.len());
        let mut written = Vec::with_capacity(properties.len());
        for (key, value) in properties.filter(|(_, value)| !value.is_null()) {
            self.admit(&key, &value)?;
            written.push((key, value));
        }
        self.spend(size_of::<Entity>() + names.len())?;
        let (checked, placeholder_for) = match (origin, ends) {
            (Origin::Merge(_, false), Some(_)) if written.is_empty() => (None, Some(0)),
            (Origin::Create, _) | (_, Some(_)) => (None, None),
            (Origin::Merge(table, has_actions), None) => {
                (Some(&self.facts.tables[table].shape), (!has_actions).then_some(table as u8))
            }
            (Origin::Match(table), None) => {
                self.assumed.insert(id);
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
            placeholder_for,
            ..Entity::default()
        });
        self.stored_ids.push(None);
        match ends {
            Some(ends) => self.enter_link(id, &names[0], ends)?,
            None => self.update_tables(id, true)?,
        }
        Ok(id)
    }

    pub fn read(&mut self, id: EntityId, key: &Text) -> Result<Value> {
        let Assigned { keys, any_key, .. } = &*self.assigned;
        if *any_key || keys.contains(key) {
            self.touch(id, false)?
        } else {
            self.check_lives(id)?
        }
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
        id: EntityId,
        wanted: impl Iterator<Item = (&'k Text, &'k Value)>,
    ) -> Result<bool> {
        let mut has_all = true;
        for (key, value) in wanted {
            has_all &= equal(&self.read(id, key)?, value) == Some(true);
        }
        Ok(has_all)
    }

    pub fn test_labels(&mut self, id: EntityId, labels: &[Text]) -> Result<bool> {
        if labels.is_empty() {
            return self.check_lives(id).map(|()| true);
        }
        if self.assigned.labels {
            self.touch(id, false)?
        } else {
            self.check_lives(id)?
        }
        let names = self.names(id);
        self.spend(labels.len() * names.len())?;
        Ok(labels.iter().all(|label| names.contains(label)))
    }

    pub fn admit(&mut self, key: &str, value: &Value) -> Result<()> {
        self.spend(size_of::<Text>() + value.weight())?;
        self.guard.check_value(key, value)
    }

    fn touch(&mut self, id: EntityId, writes: bool) -> Result<()> {
        self.check_lives(id)?;
        self.entities[id].accesses.touch(self.position, writes)
    }

    fn check_lives(&self, id: EntityId) -> Result<()> {
        if !self.has_deletions {
            return Ok(());
        }
        let entity = &self.entities[id];
        let ends = entity.ends.iter().flatten().map(|end| &self.entities[*end]);
        if ends.chain([entity]).any(|entity| entity.deletion.is_some()) {
            return unsupported("a statement that uses what it has deleted");
        }
        Ok(())
    }

    /// The next pass may find in the graph what this one has made, so it is watched either way.
    fn watched(&mut self, id: EntityId, key: &Text) -> Result<Value> {
        self.entities[id].placeholder_for = None;
        let entity = &self.entities[id];
        let place = self.facts.watch_property(entity.ends.is_some(), key)?;
        match (entity.written(key), self.loaded_from(id).filter(|_| !entity.is_erased)) {
            (Some(value), _) => Ok(value.clone()),
            (None, None) => Ok(Value::Null),
            (None, Some(stored)) => match self.facts.stored_value(stored, place) {
                value if stands_for_another_type(value) => unsupported(format_args!(
                    "reading `{key}`, which holds a map, a vector or a UUID"
                )),
                value => Ok(value.clone()),
            },
        }
    }

    /// A node's labels, or a relationship's type.
    fn names(&mut self, id: EntityId) -> Arc<[Text]> {
        let entity = &self.entities[id];
        if entity.ends.is_none() {
            self.facts.watch_labels();
        }
        entity.names.clone()
    }

    /// Enters a node under its key in each table that it fits, or takes it out.
    fn update_tables(&mut self, id: EntityId, present: bool) -> Result<()> {
        let entity = &self.entities[id];
        let names = entity.names.clone();
        let tables = if entity.ends.is_none() { self.facts.tables.len() } else { 0 };
        self.spend(tables * names.len())?;
        for table in 0..tables {
            let shape = &self.facts.tables[table].shape;
            if !shape.labels.iter().all(|label| names.contains(label)) {
                continue;
            }
            let mut key = Key(Default::default());
            for place in 0..shape.keys.len() {
                let name = self.facts.tables[table].shape.keys[place].clone();
                // A node made here has all its properties at hand, and is no reason to watch any.
                key.0.push(if self.is_new(id) {
                    self.entities[id].written(&name).cloned().into()
                } else {
                    self.watched(id, &name)?
                });
            }
            if key.0.iter().any(Value::is_null) {
                continue;
            }
            key.0.iter().try_for_each(|value| self.guard.check_key(value))?;
            self.spend(key.0.iter().map(Value::weight).sum())?;
            let Members { ids: members, accesses, .. } =
                &mut self.facts.tables[table].slots.entry(key).or_default().members;
            accesses.touch(self.position, true)?;
            self.has_removed_key |= !present;
            members.retain(|member| *member != id);
            members.extend(present.then_some(id));
            let searched = members.len();
            self.spend(searched)?;
        }
        Ok(())
    }
}

/// Neo4j stores no map. It sends one in place of a type that our version of Bolt lacks.
fn stands_for_another_type(stored: &Value) -> bool {
    match stored {
        Value::List(items) => items.iter().any(stands_for_another_type),
        other => other.as_map().is_some(),
    }
}

/// Drops the members that are deleted, and gives the rest. `entities` is given only if there are deletions.
fn search(
    members: &mut Members,
    now: Position,
    entities: Option<&Vec<Entity>>,
) -> Result<EntityIds> {
    members.accesses.touch(now, false)?;
    if let Some(entities) = entities {
        members.ids.retain(|id| entities[*id].deletion.is_none());
    }
    let found = EntityIds::from(&members.ids[..]);
    if found.is_empty() {
        members.missed_first = !members.was_searched;
    }
    members.was_searched = true;
    Ok(found)
}
