//! Decides whether to read the properties that statements only write, so that a write which would
//! change nothing can be left out. Reading costs Neo4j less than writing does.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::value::{Text, Value};

/// No more properties than this are read only to be compared.
const MOST_COMPARED: usize = 32;
/// For how many folds nothing is compared, after one in which that did not pay.
const PAUSE: u32 = 16;

/// What a fold compares, of nodes or of relationships. Each fold decides it for the next.
#[derive(Clone, Default)]
pub struct Comparison {
    pub keys: IndexSet<Text, RandomState>,
    /// Whether it needs their number of properties too, as statements replace them all.
    pub counts_properties: bool,
    pause: u32,
}

/// What a fold has set on stored nodes, or on stored relationships.
#[derive(Default)]
pub struct Updates {
    wanted: Comparison,
    entities: usize,
    unchanged: usize,
}

impl Updates {
    pub fn note(&mut self, written: &[(Text, Value)], is_erased: bool, is_unchanged: bool) {
        self.entities += 1;
        self.unchanged += usize::from(is_unchanged);
        self.wanted.counts_properties |= is_erased;
        for (key, _) in written {
            if self.wanted.keys.len() <= MOST_COMPARED && !self.wanted.keys.contains(key) {
                self.wanted.keys.insert(key.clone());
            }
        }
    }
}

impl Comparison {
    /// That for the next fold, after one with this comparison has made these `updates`.
    pub fn after(self, updates: Updates) -> Self {
        let paused = |pause| Self { pause, ..Self::default() };
        let has_paid = self.keys.is_empty() || 2 * updates.unchanged >= updates.entities;
        match self.pause {
            _ if updates.entities == 0 => self,
            0 if has_paid && updates.wanted.keys.len() <= MOST_COMPARED => updates.wanted,
            0 => paused(PAUSE),
            pause => paused(pause - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many of 100 folds it compares, where so many of 10 updates change nothing.
    fn comparing_folds(unchanged: usize) -> usize {
        let mut comparison = Comparison::default();
        let fold = |_: &u32| {
            let compares = !comparison.keys.is_empty();
            let mut updates = Updates::default();
            for number in 0..10 {
                updates.note(
                    &[("name".into(), Value::Null)],
                    false,
                    compares && number < unchanged,
                );
            }
            comparison = comparison.clone().after(updates);
            compares
        };
        (0..100).filter(fold).count()
    }

    #[test]
    fn it_goes_on_comparing_only_while_half_of_the_updates_change_nothing() {
        assert_eq!([10, 5, 4, 0].map(comparing_folds), [99, 99, 6, 6]);
    }
}
