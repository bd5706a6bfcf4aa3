//! Changes to a draft's nodes and relationships. Each keeps the tables and the guard in step.

use super::Id;
use super::draft::Draft;
use super::facts::{Members, Table};
use super::guard::{self, Use};
use crate::evaluate::compare::Key;
use crate::evaluate::error::{Result, unsupported};
use crate::schema::sorted;
use crate::value::{Map, Text, Value};

impl Draft<'_> {
    pub fn set<'k>(
        &mut self,
        id: Id,
        properties: impl ExactSizeIterator<Item = (&'k Text, Value)>,
    ) -> Result<()> {
        self.touch(id, true)?;
        let count = properties.len();
        for (key, value) in properties {
            self.admit(key, &value)?;
            let is_key = self.keys.contains(key) && self.goes_by(id, key);
            if is_key && !self.unfile_for(id, key, &value)? {
                continue;
            }
            let written = &mut self.entities[id as usize].written;
            match written.iter().position(|(known, _)| known == key) {
                Some(place) => written[place].1 = value,
                None => {
                    if written.len() == written.capacity() {
                        written.reserve_exact(count.max(written.len() / 2));
                    }
                    written.push((key.clone(), value));
                }
            }
            // Finding a property takes longer the more there are.
            let searched = written.len();
            self.spend(searched)?;
            if is_key {
                self.file(id, true)?;
            }
        }
        Ok(())
    }

    pub fn set_map(&mut self, id: Id, map: &Map, replace: bool) -> Result<()> {
        map.iter().try_for_each(|(key, _)| guard::check_name(key))?;
        if replace {
            self.spend(self.keys.len())?;
            let mut lost: Vec<_> =
                self.keys.iter().filter(|key| map.get(key).is_none()).cloned().collect();
            lost.retain(|key| self.goes_by(id, key));
            self.set(id, lost.iter().map(|key| (key, Value::Null)))?;
        }
        self.set(id, map.iter().map(|(key, value)| (key, value.clone())))?;
        if replace {
            let entity = &mut self.entities[id as usize];
            entity.written = map.to_vec();
            entity.is_erased = true;
            entity.stands_in = None;
        }
        Ok(())
    }

    pub fn set_labels(&mut self, id: Id, labels: &[Text], add: bool) -> Result<()> {
        self.touch(id, true)?;
        let old = self.names(id);
        self.spend((labels.len() + old.len()).pow(2))?;
        let changed: Vec<_> =
            labels.iter().filter(|label| old.contains(label) != add).cloned().collect();
        if changed.is_empty() {
            return Ok(());
        }
        let stored = self.stored(id).map(|stored| &stored.names);
        let is_passing = |label: &Text| stored.is_some_and(|stored| !stored.contains(label));
        if !add && changed.iter().any(|label| is_passing(label) && self.guard.is_indexed(label)) {
            return unsupported("an indexed label that is added and removed again");
        }
        self.guard.note(&changed, if add { Use::Taken } else { Use::GivenUp }, |_, _| true)?;
        let is_filed =
            |table: &Table| changed.iter().any(|label| table.shape.labels.contains(label));
        let is_filed = self.facts.tables.iter().any(is_filed);
        if is_filed {
            self.moment.require_single_row()?;
            self.file(id, false)?;
        }
        let new = old.iter().chain(&changed).filter(|label| add || !changed.contains(label));
        let entity = &mut self.entities[id as usize];
        entity.names = sorted(new.cloned()).into();
        entity.stands_in = None;
        if is_filed { self.file(id, true) } else { Ok(()) }
    }

    pub fn delete(&mut self, id: Id, detach: bool) -> Result<()> {
        self.moment.require_single_row()?;
        if self.guard.has_constraints() {
            let names = self.names(id);
            self.guard.note(&names, Use::GivenUp, |_, _| true)?;
            detach.then(|| self.guard.note_detaching()).transpose()?;
        }
        let entity = &mut self.entities[id as usize];
        if entity.deletion == Some(false) && detach {
            return unsupported("deleting a node with DETACH after deleting it without");
        }
        entity.deletion.get_or_insert(detach);
        entity.stands_in = None;
        self.has_deletions = true;
        Ok(())
    }

    /// Whether a table or a constraint goes by this property of this node or relationship.
    fn goes_by(&mut self, id: Id, key: &Text) -> bool {
        let names = self.names(id);
        let is_node = self.entities[id as usize].ends.is_none();
        let files = |table: &Table| {
            table.shape.keys.contains(key)
                && table.shape.labels.iter().all(|label| names.contains(label))
        };
        is_node && self.facts.tables.iter().any(files) || self.guard.covers(&names, key)
    }

    /// Readies a node for a new value of such a property. False if that is no change.
    fn unfile_for(&mut self, id: Id, key: &Text, new: &Value) -> Result<bool> {
        let old = self.watched(id, key)?;
        let names = self.names(id);
        self.spend(self.facts.tables.len())?;
        // `==` takes -0.0 for 0.0.
        if old == *new && !matches!(new, Value::Float(0.0) | Value::List(_) | Value::Point(_)) {
            return Ok(false);
        }
        for (value, what) in [(&old, Use::GivenUp), (new, Use::Taken)] {
            self.guard
                .note(&names, what, |shape, _| !value.is_null() && shape.keys.contains(key))?;
        }
        if self.facts.tables.iter().any(|table| table.shape.keys.contains(key)) {
            self.moment.require_single_row()?;
        }
        self.file(id, false).map(|()| true)
    }

    /// Enters a node under its key in each table that it fits, or takes it out.
    pub fn file(&mut self, id: Id, present: bool) -> Result<()> {
        let entity = &self.entities[id as usize];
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
                    self.entities[id as usize].written(&name).cloned().into()
                } else {
                    self.watched(id, &name)?
                });
            }
            if key.0.iter().any(Value::is_null) {
                continue;
            }
            key.0.iter().try_for_each(|value| self.guard.check_key(value))?;
            self.spend(key.0.iter().map(Value::weight).sum())?;
            let Members { ids: members, stamp, .. } =
                &mut self.facts.tables[table].slots.entry(key).or_default().members;
            stamp.touch(self.moment, true)?;
            self.has_unfiled |= !present;
            members.retain(|member| *member != id);
            members.extend(present.then_some(id));
            let searched = members.len();
            self.spend(searched)?;
        }
        Ok(())
    }
}
