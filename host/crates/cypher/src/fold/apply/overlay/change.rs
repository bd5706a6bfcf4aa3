//! Changes to an overlay's nodes and relationships. Each keeps the tables and the guard in step.

use super::Overlay;
use crate::evaluate::error::{Result, unsupported};
use crate::fold::apply::guard::Use;
use crate::fold::id::EntityId;
use crate::fold::look_up::Table;
use crate::fold::rows;
use crate::shape::sorted;
use crate::value::{Map, Text, Value};

impl Overlay<'_> {
    pub fn set<'k>(
        &mut self,
        id: EntityId,
        properties: impl ExactSizeIterator<Item = (&'k Text, Value)>,
    ) -> Result<()> {
        self.touch(id, true)?;
        let count = properties.len();
        for (key, value) in properties {
            self.admit(key, &value)?;
            if let Value::Float(zero @ 0.0) = value {
                self.check_zero(id, key, zero)?;
            }
            let is_key = self.keys.contains(key) && self.goes_by(id, key);
            if is_key && !self.prepare_key_change(id, key, &value)? {
                continue;
            }
            let written = &mut self.entities[id].written;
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
                self.update_tables(id, true)?;
            }
        }
        Ok(())
    }

    pub fn set_map(&mut self, id: EntityId, map: &Map, replace: bool) -> Result<()> {
        map.iter().try_for_each(|(key, _)| rows::check_name(key))?;
        if replace {
            self.spend(self.keys.len())?;
            let mut lost: Vec<_> =
                self.keys.iter().filter(|key| map.get(key).is_none()).cloned().collect();
            lost.retain(|key| self.goes_by(id, key));
            self.set(id, lost.iter().map(|key| (key, Value::Null)))?;
        }
        self.set(id, map.iter().map(|(key, value)| (key, value.clone())))?;
        if replace {
            let entity = &mut self.entities[id];
            entity.written = map.to_vec();
            entity.is_erased = true;
            entity.placeholder_for = None;
        }
        Ok(())
    }

    pub fn set_labels(&mut self, id: EntityId, labels: &[Text], add: bool) -> Result<()> {
        self.touch(id, true)?;
        let old = self.names(id);
        self.spend((labels.len() + old.len()).pow(2))?;
        let changed: Vec<_> =
            labels.iter().filter(|label| old.contains(label) != add).cloned().collect();
        if changed.is_empty() {
            return Ok(());
        }
        let stored = self.loaded_from(id).map(|stored| &self.facts.stored(stored).names);
        let is_temporary = |label: &Text| stored.is_some_and(|stored| !stored.contains(label));
        if !add && changed.iter().any(|label| is_temporary(label) && self.guard.is_indexed(label)) {
            return unsupported("an indexed label that is added and removed again");
        }
        self.guard.note(&changed, if add { Use::Taken } else { Use::GivenUp }, |_, _| true)?;
        let is_looked_up =
            |table: &Table| changed.iter().any(|label| table.shape.labels.contains(label));
        let is_looked_up = self.facts.tables.iter().any(is_looked_up);
        if is_looked_up {
            self.position.require_single_row()?;
            self.update_tables(id, false)?;
        }
        let new = old.iter().chain(&changed).filter(|label| add || !changed.contains(label));
        let entity = &mut self.entities[id];
        entity.names = sorted(new.cloned()).into();
        entity.placeholder_for = None;
        if is_looked_up { self.update_tables(id, true) } else { Ok(()) }
    }

    pub fn delete(&mut self, id: EntityId, detach: bool) -> Result<()> {
        if self.guard.has_constraints() {
            let names = self.names(id);
            self.guard.note(&names, Use::GivenUp, |_, _| true)?;
            detach.then(|| self.guard.note_detaching()).transpose()?;
        }
        let entity = &mut self.entities[id];
        if entity.deletion == Some(false) && detach {
            return unsupported("deleting a node with DETACH after deleting it without");
        }
        entity.deletion.get_or_insert(detach);
        entity.placeholder_for = None;
        self.has_deletions = true;
        Ok(())
    }

    /// Some versions of Neo4j take 0.0 and -0.0 for the same value, and do not write one over the
    /// other. That must happen neither to this write, nor to the net effect.
    fn check_zero(&mut self, id: EntityId, key: &Text, zero: f64) -> Result<()> {
        if !self.facts.dialect.is_neo4j() {
            return Ok(());
        }
        let current = self.watched(id, key)?;
        let place = self.facts.watch_property(self.entities[id].ends.is_some(), key)?;
        let stored = self.loaded_from(id).map(|stored| self.facts.stored_value(stored, place));
        let is_other_zero =
            |old: &Value| matches!(old, Value::Float(old @ 0.0) if old.to_bits() != zero.to_bits());
        if stored.into_iter().chain([&current]).any(is_other_zero) {
            return unsupported("writing 0.0 over -0.0, or the reverse");
        }
        Ok(())
    }

    /// Whether a table or a constraint goes by this property of this node or relationship.
    fn goes_by(&mut self, id: EntityId, key: &Text) -> bool {
        let names = self.names(id);
        let is_node = self.entities[id].ends.is_none();
        let is_key_of = |table: &Table| {
            table.shape.keys.contains(key)
                && table.shape.labels.iter().all(|label| names.contains(label))
        };
        is_node && self.facts.tables.iter().any(is_key_of) || self.guard.covers(&names, key)
    }

    /// Takes a node out of its tables before one of its keys changes. False if the value is the same.
    fn prepare_key_change(&mut self, id: EntityId, key: &Text, new: &Value) -> Result<bool> {
        let old = self.watched(id, key)?;
        let names = self.names(id);
        self.spend(self.facts.tables.len())?;
        if rows::is_same(&old, new) {
            return Ok(false);
        }
        for (value, what) in [(&old, Use::GivenUp), (new, Use::Taken)] {
            self.guard
                .note(&names, what, |shape, _| !value.is_null() && shape.keys.contains(key))?;
        }
        if self.facts.tables.iter().any(|table| table.shape.keys.contains(key)) {
            self.position.require_single_row()?;
        }
        self.update_tables(id, false).map(|()| true)
    }
}
