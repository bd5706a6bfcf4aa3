//! A small, shared, immutable map.

use std::sync::Arc;

use super::{Text, Value};

/// Sorted by key. Where a key is given twice, the last value wins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Arc<[(Text, Value)]>);

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        // Most keys of a small map already differ in length.
        let index = match self.len() {
            ..=16 => self.iter().position(|(known, _)| known == key),
            _ => self.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok(),
        };
        Some(&self.0[index?].1)
    }

    /// Null where there is no such key, as in Cypher.
    pub fn field(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }

    pub fn weight(&self) -> usize {
        self.iter().map(|(key, value)| size_of::<Text>().max(key.len()) + value.weight()).sum()
    }
}

impl std::ops::Deref for Map {
    type Target = [(Text, Value)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl From<Vec<(Text, Value)>> for Map {
    fn from(mut entries: Vec<(Text, Value)>) -> Self {
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        entries.dedup_by(|later, kept| {
            let repeated = later.0 == kept.0;
            if repeated {
                std::mem::swap(later, kept);
            }
            repeated
        });
        Self(entries.into())
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Vec<_>>().into()
    }
}

impl<const N: usize> From<[(&str, Value); N]> for Map {
    fn from(entries: [(&str, Value); N]) -> Self {
        entries.into_iter().collect()
    }
}
