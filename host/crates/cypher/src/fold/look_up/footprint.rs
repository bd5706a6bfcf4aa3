//! What one fold hands to the next, so that the next can start while the first commits.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::comparison::Updates;
use super::{Facts, Knowledge, Table, Watch};
use crate::shape::Shape;

/// A wrong presumption costs a transaction, so it takes this many new keys in a row.
const NEW_KEYS_TO_PRESUME: usize = 1000;
/// What a hop counts for: its relationship, the far node, and mostly a delete and a create.
const HOP_LOOKUPS: usize = 4;

/// What a fold touched, for the one after it.
pub struct Footprint {
    tables: Vec<Touched>,
    /// Whether the fold may have touched nodes that are under none of its keys.
    has_hops: bool,
    pub(in crate::fold) watch: Watch,
    /// Whether the next fold may presume that keys are new, where this one's all were.
    pub may_presume: bool,
    /// How many nodes and relationships the fold touched.
    pub entities: usize,
    /// About how many lookups, for each entity, the fold would have saved by joining the previous fold.
    pub repetition: f64,
}

/// The keys of a table. Two that hash alike only cost a wait.
struct Touched {
    shape: Shape,
    hasher: RandomState,
    /// For the hash of each key, whether it found a node in the end.
    keys: HashMap<u64, bool>,
    is_all_new: bool,
}

impl Facts {
    /// Defers the keys that the previous fold touched, while that fold `is_committing`, and all
    /// keys if either fold has hops. Where a stream has brought only new keys, presumes that the
    /// wanted keys are new too.
    pub fn defer_or_presume(
        &mut self,
        before: Option<&Footprint>,
        is_committing: bool,
        may_presume: bool,
    ) {
        let has_hops = self.has_hops || before.is_some_and(|before| before.has_hops);
        for table in self.tables.iter_mut().filter(|table| !table.wanted.is_empty()) {
            let earlier = before
                .and_then(|before| before.tables.iter().find(|other| other.shape == table.shape));
            for place in &table.wanted {
                let (key, slot) = table.slots.get_index_mut(*place).expect("it was noted");
                let touched =
                    earlier.map(|earlier| earlier.keys.get(&earlier.hasher.hash_one(key)));
                table.repeats +=
                    usize::from(touched.flatten().is_some() && slot.knowledge == Knowledge::Wanted);
                slot.knowledge = match touched {
                    Some(Some(&is_expected)) if is_committing => {
                        Knowledge::Deferred { is_expected }
                    }
                    // A fold notes its nodes only under the shapes that it looks up itself.
                    None if is_committing => Knowledge::Deferred { is_expected: true },
                    Some(None) if is_committing && has_hops => {
                        Knowledge::Deferred { is_expected: true }
                    }
                    _ => Knowledge::Wanted,
                };
            }
            if may_presume
                && before.is_some_and(|before| before.may_presume)
                && earlier.is_some_and(|earlier| {
                    earlier.is_all_new && earlier.keys.len() >= NEW_KEYS_TO_PRESUME
                })
                && (table.constraint.is_some() && table.is_all_new())
            {
                let is_made = |place: &mut usize| !table.slots[*place].members.ids.is_empty();
                for place in Vec::from_iter(table.wanted.extract_if(.., is_made)) {
                    table.slots[place].knowledge = Knowledge::Presumed;
                    table.relies_on_constraint = true;
                    self.has_presumed = true;
                }
            }
        }
    }

    /// `updates` are those of nodes, and those of relationships.
    pub fn into_footprint(mut self, entities: usize, updates: [Updates; 2]) -> Footprint {
        for (comparison, updates) in self.watch.comparisons.iter_mut().zip(updates) {
            *comparison = std::mem::take(comparison).after(updates);
        }
        let repeats = self.tables.iter().map(|table| table.repeats).sum::<usize>() as f64;
        let slots = self.tables.iter().flat_map(|table| table.slots.values());
        let found = slots.filter(|slot| !slot.stored.is_empty()).count() as f64;
        let links = (self.pairs.len() + HOP_LOOKUPS * self.hops.len()) as f64;
        let pairs = links * (repeats / found.max(1.0)).min(1.0);
        let repetition = (repeats + pairs) / entities.max(1) as f64;
        Footprint {
            tables: self.tables.into_iter().map(Table::into_touched).collect(),
            has_hops: self.has_hops,
            watch: self.watch,
            may_presume: true,
            entities,
            repetition,
        }
    }
}

impl Table {
    fn into_touched(self) -> Touched {
        let hasher = RandomState::default();
        let keys = self
            .slots
            .iter()
            .map(|(key, slot)| (hasher.hash_one(key), !slot.members.ids.is_empty()));
        Touched { keys: keys.collect(), is_all_new: self.is_all_new(), hasher, shape: self.shape }
    }

    fn is_all_new(&self) -> bool {
        !self.has_found && self.repeats == 0
    }
}
