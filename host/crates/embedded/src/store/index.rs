//! Indexes. Each is built when a statement first looks something up by its keys, and is kept up
//! to date from then on. So none is ever missing, not after a restart either.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hasher, RandomState};

use grafeo_common::types::NodeId;
use grafeo_core::graph::Direction;

use super::{Entity, Store, property};
use crate::cypher::evaluate::compare::{self, equal};
use crate::value::{Map, Text, Value};

/// Each index slows the writes to its keys, so with more than this all are dropped, and those
/// still in use come back.
const MOST_INDEXES: usize = 1024;

#[derive(Default)]
pub struct Indexes {
    nodes: Vec<Index>,
    /// The start, end and id of every relationship.
    pairs: Option<BTreeSet<(u64, u64, u64)>>,
    hasher: RandomState,
}

/// Finds 1.0 by 1, as Cypher does and Grafeo's own index does not.
struct Index {
    label: Option<Text>,
    /// Sorted.
    keys: Vec<Text>,
    /// The hash of a node's values, and the node. A tree stays quick when many share a value.
    entries: BTreeSet<(u64, u64)>,
}

/// What a change to a node touches.
#[derive(Clone, Copy)]
pub enum Touched<'a> {
    Keys(&'a [&'a str]),
    Anything,
}

impl Touched<'_> {
    pub fn any_of(self, keys: &[Text]) -> bool {
        match self {
            Self::Keys(touched) => keys.iter().any(|key| touched.contains(&key.as_str())),
            Self::Anything => true,
        }
    }
}

impl Indexes {
    fn hash<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> u64 {
        let mut state = self.hasher.build_hasher();
        values.into_iter().for_each(|value| compare::hash(value, &mut state));
        state.finish()
    }
}

impl Store {
    /// Up to `most` nodes that have these properties, and the label if one is given.
    pub fn seek(&self, label: Option<&Text>, properties: &Map, most: usize) -> Vec<u64> {
        let indexes = &mut *self.indexes.borrow_mut();
        let keys = || properties.iter().map(|(key, _)| key);
        let known = indexes
            .nodes
            .iter()
            .position(|index| index.label.as_ref() == label && index.keys.iter().eq(keys()));
        let position = known.unwrap_or_else(|| {
            let keys: Vec<_> = keys().cloned().collect();
            let entry = |id| Some((indexes.hash(&self.values(id, &keys)?), id));
            let entries = self.scan(label).into_iter().filter_map(entry).collect();
            if indexes.nodes.len() == MOST_INDEXES {
                indexes.nodes.clear();
            }
            indexes.nodes.push(Index { label: label.cloned(), keys, entries });
            indexes.nodes.len() - 1
        });
        let hash = indexes.hash(properties.iter().map(|(_, value)| value));
        let fits = |id: &u64| {
            let has = |(key, wanted): &(Text, Value)| {
                self.value(*id, key).is_some_and(|value| equal(&value, wanted) == Some(true))
            };
            properties.iter().all(has)
        };
        let candidates = indexes.nodes[position]
            .entries
            .range((hash, 0)..)
            .take_while(|(other, _)| *other == hash);
        candidates.map(|(_, id)| *id).filter(fits).take(most).collect()
    }

    /// The relationships from one node to another.
    pub(super) fn between(&self, (start, end): (u64, u64)) -> Vec<u64> {
        let mut indexes = self.indexes.borrow_mut();
        let pairs = indexes.pairs.get_or_insert_with(|| {
            let outgoing = |start| {
                self.graph()
                    .edges_from(NodeId(start), Direction::Outgoing)
                    .map(move |(end, id)| (start, end.0, id.0))
            };
            self.scan(None).into_iter().flat_map(outgoing).collect()
        });
        pairs
            .range((start, end, 0)..)
            .take_while(|pair| (pair.0, pair.1) == (start, end))
            .map(|(.., id)| *id)
            .collect()
    }

    pub(super) fn index_pair(&self, pair: (u64, u64, u64), present: bool) {
        if let Some(pairs) = &mut self.indexes.borrow_mut().pairs {
            if present {
                pairs.insert(pair)
            } else {
                pairs.remove(&pair)
            };
        }
    }

    /// Adds a node, as it is now, to the indexes that a change touches, or takes it out of them.
    /// `labels` is asked only if there is such an index.
    pub(super) fn index_node(
        &self,
        id: u64,
        touched: Touched,
        labels: impl FnOnce() -> Vec<Text>,
        present: bool,
    ) {
        let indexes = &mut *self.indexes.borrow_mut();
        let labels = std::cell::LazyCell::new(labels);
        for position in 0..indexes.nodes.len() {
            let Index { label, keys, .. } = &indexes.nodes[position];
            if touched.any_of(keys)
                && label.as_ref().is_none_or(|label| labels.contains(label))
                && let Some(values) = self.values(id, keys)
            {
                let entry = (indexes.hash(&values), id);
                let entries = &mut indexes.nodes[position].entries;
                if present {
                    entries.insert(entry)
                } else {
                    entries.remove(&entry)
                };
            }
        }
    }

    /// Nothing unless the node has all these keys.
    pub(super) fn values(&self, id: u64, keys: &[Text]) -> Option<Vec<Value>> {
        keys.iter().map(|key| self.value(id, key)).collect()
    }

    fn value(&self, id: u64, key: &str) -> Option<Value> {
        self.stored(Entity::Node(id), key).as_ref().map(property::load)
    }
}
