//! Finds an overlay's relationships: between two nodes, or from one.

use super::{Overlay, search};
use crate::evaluate::error::{Result, unsupported};
use crate::fold::id::{End, EntityId, EntityIds, RelTypeId};
use crate::fold::look_up::{Found, Members};
use crate::value::{Text, Value};

impl Overlay<'_> {
    pub fn find_links(&mut self, rel_type: RelTypeId, ends: [EntityId; 2]) -> Result<EntityIds> {
        ends.iter().try_for_each(|end| self.check_lives(*end))?;
        let deleted = self.has_deletions.then_some(&self.entities);
        let stored_ends = self.loaded_from(ends[0]).zip(self.loaded_from(ends[1]));
        let stored =
            stored_ends.map_or(&[][..], |ends| self.facts.between((rel_type, ends.into())));
        let made = self.links.entry((rel_type, ends)).or_default();
        self.spent += made.ids.len() + stored.len();
        let mut found = search(made, self.position, deleted)?;
        let loaded = stored.iter().map(|stored| stored.loaded());
        found.extend(loaded.filter(|id| deleted.is_none_or(|all| all[*id].deletion.is_none())));
        Ok(found)
    }

    /// The relationships of a type that have `node` at this `end`.
    pub fn follow(&mut self, rel_type: RelTypeId, end: End, node: EntityId) -> Result<EntityIds> {
        self.check_lives(node)?;
        // A stored node in its place would bring relationships of its own.
        self.entities[node].placeholder_for = None;
        let made = self.hops.entry((rel_type, end, node)).or_default();
        let mut found = search(made, self.position, self.has_deletions.then_some(&self.entities))?;
        if let Some(stored) = self.loaded_from(node) {
            found.extend(self.facts.hop((rel_type, end, stored))?.iter().map(|link| link.loaded()));
        }
        self.spend(found.len() * size_of::<EntityId>())?;
        found.retain(|link| self.entities[*link].deletion.is_none());
        let far_deletion = |link: EntityId| self.entities[self.end(link, end.other())].deletion;
        if found.iter().any(|link| far_deletion(*link) == Some(false)) {
            return unsupported("deleting a node that still has relationships");
        }
        found.retain(|link| far_deletion(*link).is_none());
        Ok(found)
    }

    /// Has the graph asked for the hops that have begun at the placeholder for a key that it has found.
    pub fn want_hops(&mut self, found: &Found) {
        let Found::Node { table, slot } = *found else { return };
        let slot = &self.facts.tables[table].slots[slot];
        let mut wanted = Vec::new();
        for rel_type in (0..self.facts.rel_types.len()).map(RelTypeId::new) {
            for end in End::BOTH {
                if slot
                    .members
                    .ids
                    .iter()
                    .any(|node| self.hops.contains_key(&(rel_type, end, *node)))
                {
                    wanted.extend(slot.stored.iter().map(|node| (rel_type, end, *node)));
                }
            }
        }
        wanted.into_iter().for_each(|hop| _ = self.facts.hop(hop));
    }

    pub fn end(&self, link: EntityId, end: End) -> EntityId {
        end.of(self.entities[link].ends.expect("it is a relationship"))
    }

    /// Lets searches find a new relationship.
    pub(super) fn enter_link(
        &mut self,
        id: EntityId,
        name: &Text,
        ends: [EntityId; 2],
    ) -> Result<()> {
        ends.iter().try_for_each(|end| self.check_lives(*end))?;
        let Some(rel_type) = self.facts.rel_types.get_index_of(name).map(RelTypeId::new) else {
            return Ok(());
        };
        let enter = |Members { ids, accesses, .. }: &mut Members| {
            ids.push(id);
            accesses.touch(self.position, true)
        };
        enter(self.links.entry((rel_type, ends)).or_default())?;
        for end in End::BOTH.into_iter().filter(|_| self.facts.has_hops) {
            enter(self.hops.entry((rel_type, end, end.of(ends))).or_default())?;
        }
        Ok(())
    }

    /// Where a stored relationship is deleted, and one of its type is made between the same nodes,
    /// keeps the stored one with the new one's properties. Call it once the last pass is over.
    pub fn keep_replaced_links(&mut self) {
        for old in (0..self.known).map(EntityId::new).filter(|_| self.has_deletions) {
            let entity = &self.entities[old];
            if let (Some(ends), Some(_)) = (entity.ends, entity.deletion)
                && self.deleted_ends(entity).count() == 0
                && self.stored_ids[old].is_some()
                && let Some(rel_type) = self.facts.rel_types.get_index_of(&entity.names[0])
                && let Some(made) = self.links.get_mut(&(RelTypeId::new(rel_type), ends))
                && let Some(new) = std::iter::from_fn(|| made.ids.pop())
                    .find(|new| self.entities[*new].deletion.is_none())
                // Neo4j might keep the sign of an old zero.
                && self.entities[new].written.iter().all(|(_, value)| *value != Value::Float(0.0))
            {
                self.stored_ids.swap(old.index(), new.index());
                self.entities[new].is_erased = true;
            }
        }
    }
}
