//! Fits the graph's answers into a draft, without running the statements again.
//!
//! A run makes what a MERGE or a MATCH does not find. Mostly no statement can tell whether that
//! was there before. If the graph turns out to have it, its creation just becomes a change.

use foldhash::HashSet;

use super::Id;
use super::draft::Draft;
use super::facts::{Found, Knowledge, Members};

impl Draft<'_> {
    /// False if the statements must run again.
    pub fn adopt(&mut self, found: Found) -> bool {
        let (members, stored, table) = match found {
            Found::Node { table, slot } => {
                let slot = &self.facts.tables[table].slots[slot];
                (Some(&slot.members), &slot.stored, table)
            }
            Found::Link(pair) => {
                let (&(kind, ends), stored) =
                    self.facts.pairs.get_index(pair).expect("it was asked for");
                let ends = ends.map(|end| self.holders.get(end as usize).copied().flatten());
                (
                    ends[0].zip(ends[1]).and_then(|ends| self.links.get(&(kind, ends.into()))),
                    stored,
                    0,
                )
            }
        };
        let (Some(id), &[place]) =
            (members.and_then(|members| self.stand_in(members, table)), &stored[..])
        else {
            return false;
        };
        self.holders.resize(self.facts.stored.len(), None);
        let entity = &mut self.entities[id as usize];
        let names = &self.facts.stored[place as usize].names;
        // Another key may have found the same node.
        if self.holders[place as usize].replace(id).is_some()
            || self.facts.watch.labels && entity.names != *names
        {
            return false;
        }
        // Its key may be 1.0 where the statement's is 1.
        let keys =
            if entity.ends.is_none() { self.facts.tables[table].shape.keys.len() } else { 0 };
        entity.written.drain(..keys);
        entity.names = names.clone();
        self.places[id as usize] = Some(place);
        self.has_new_ends |= entity.ends.is_none();
        self.phantoms.remove(&id);
        true
    }

    /// Notes the pairs of the graph's nodes between which a statement has looked.
    pub fn note_pairs(&mut self) {
        if !std::mem::take(&mut self.has_new_ends) {
            return;
        }
        for ((kind, ends), members) in &self.links {
            if let ([Some(start), Some(end)], true) =
                (ends.map(|end| self.places[end as usize]), members.was_searched)
            {
                self.facts.pairs.entry((*kind, [start, end])).or_default();
            }
        }
    }

    /// Whether each key that has found nothing will be given to a new node.
    pub fn is_sure_to_create(&self) -> bool {
        self.is_first_run && self.phantoms.is_empty() && self.only_adds()
    }

    /// The nodes that stand for keys which cannot be asked for yet. Nothing if the answers are
    /// likely to change more than those.
    pub fn unsettled(&self) -> Option<HashSet<Id>> {
        let mut unsettled = HashSet::default();
        for (place, table) in self.facts.tables.iter().enumerate() {
            for slot in table.wanted.iter().map(|slot| &table.slots[*slot]) {
                let is_expected = slot.knowledge == Knowledge::Deferred { is_expected: true };
                if is_expected || !slot.members.ids.iter().all(|id| self.phantoms.contains(id)) {
                    unsettled.insert(self.stand_in(&slot.members, place)?);
                }
            }
        }
        let is_in_doubt = |((_, ends), members): (&(u32, [Id; 2]), &Members)| {
            members.was_searched
                && self.stand_in(members, 0).is_none()
                && ends.iter().any(|end| unsettled.contains(end))
        };
        (!self.facts.has_deferred() || self.only_adds() && !self.links.iter().any(is_in_doubt))
            .then_some(unsettled)
    }

    /// Whether a MATCH was taken to find something that the graph has said it lacks.
    pub fn has_other_phantoms(&self, unsettled: &HashSet<Id>) -> bool {
        !self.phantoms.is_subset(unsettled)
    }

    /// What was made because the first search here found nothing, if the graph's own could take
    /// its place.
    fn stand_in(&self, members: &Members, table: usize) -> Option<Id> {
        match members.ids[..] {
            [id] if members.missed_first
                && self.entities[id as usize].stands_in == Some(table as u8) =>
            {
                Some(id)
            }
            _ => None,
        }
    }
}
