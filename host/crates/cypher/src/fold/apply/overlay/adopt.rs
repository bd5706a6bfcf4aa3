//! Fits the graph's answers into an overlay, without running the statements again.
//!
//! A pass makes what a MERGE or a MATCH does not find. Mostly no statement can tell whether that
//! was there before. If the graph turns out to have it, its creation just becomes a change.

use foldhash::HashSet;

use super::Overlay;
use crate::fold::id::{EntityId, Pair};
use crate::fold::look_up::{Found, Knowledge, Members};

impl Overlay<'_> {
    /// Puts what the graph has found in the place of its placeholder. False if there is none, so
    /// the statements must run again.
    pub fn adopt(&mut self, found: Found) -> bool {
        let (members, stored, table) = match found {
            Found::Node { table, slot } => {
                let slot = &self.facts.tables[table].slots[slot];
                (Some(&slot.members), &slot.stored[..], table)
            }
            Found::Hop => return false,
            Found::Link((rel_type, ends)) => {
                let stored = self.facts.between((rel_type, ends));
                let ends = ends.map(|end| self.entity_ids.get(end.index()).copied().flatten());
                (
                    ends[0].zip(ends[1]).and_then(|ends| self.links.get(&(rel_type, ends.into()))),
                    stored,
                    0,
                )
            }
        };
        let (Some(id), &[place]) =
            (members.and_then(|members| self.placeholder(members, table)), stored)
        else {
            return false;
        };
        self.entity_ids.resize(self.facts.all_stored().len(), None);
        let entity = &mut self.entities[id];
        let names = &self.facts.stored(place).names;
        // Another key may have found the same node.
        if self.entity_ids[place.index()].replace(id).is_some()
            || self.facts.watches_labels() && entity.names != *names
        {
            return false;
        }
        // Its key may be 1.0 where the statement's is 1.
        let keys =
            if entity.ends.is_none() { self.facts.tables[table].shape.keys.len() } else { 0 };
        entity.written.drain(..keys);
        entity.names = names.clone();
        self.stored_ids[id] = Some(place);
        self.has_new_ends |= entity.ends.is_none();
        self.assumed.remove(&id);
        true
    }

    /// Notes the pairs of the graph's nodes between which a statement has looked.
    pub fn note_pairs(&mut self) {
        if !std::mem::take(&mut self.has_new_ends) {
            return;
        }
        for ((rel_type, ends), members) in &self.links {
            if let ([Some(start), Some(end)], true) =
                (ends.map(|end| self.stored_ids[end]), members.was_searched)
            {
                self.facts.want_pair((*rel_type, [start, end]));
            }
        }
    }

    /// Whether each key that has found nothing will be given to a new node.
    pub fn is_sure_to_create(&self) -> bool {
        self.is_first_pass && self.assumed.is_empty() && self.only_adds()
    }

    /// The placeholders for keys that cannot be asked for yet. `None` if the answers are
    /// likely to change more than those.
    pub fn unsettled(&self) -> Option<HashSet<EntityId>> {
        let mut unsettled = HashSet::default();
        for (place, table) in self.facts.tables.iter().enumerate() {
            for slot in table.wanted() {
                let is_expected = slot.knowledge == Knowledge::Deferred { is_expected: true };
                if is_expected || !slot.members.ids.iter().all(|id| self.assumed.contains(id)) {
                    unsettled.insert(self.placeholder(&slot.members, place)?);
                }
            }
        }
        let may_change = |((_, ends), members): (&Pair<EntityId>, &Members)| {
            members.was_searched
                && self.placeholder(members, 0).is_none()
                && ends.iter().any(|end| unsettled.contains(end))
        };
        let can_go_ahead =
            || self.only_adds() && !self.facts.has_hops && !self.links.iter().any(may_change);
        (!self.facts.has_deferred() || can_go_ahead()).then_some(unsettled)
    }

    /// Whether a MATCH was taken to find something that the graph has said it lacks.
    pub fn has_wrong_assumption(&self, unsettled: &HashSet<EntityId>) -> bool {
        !self.assumed.is_subset(unsettled)
    }

    /// What was made because the first search here found nothing, if the graph's own could take
    /// its place.
    fn placeholder(&self, members: &Members, table: usize) -> Option<EntityId> {
        match members.ids[..] {
            [id] if members.missed_first
                && self.entities[id].placeholder_for == Some(table as u8) =>
            {
                Some(id)
            }
            _ => None,
        }
    }
}
