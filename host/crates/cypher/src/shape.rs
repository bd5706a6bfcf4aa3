//! The labels and keys by which nodes are found.

use crate::value::Text;

/// Labels or a relationship type, and properties. Both are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub labels: Vec<Text>,
    pub keys: Vec<Text>,
}

impl Shape {
    pub fn new(
        labels: impl IntoIterator<Item = Text>,
        keys: impl IntoIterator<Item = Text>,
    ) -> Self {
        Self { labels: sorted(labels), keys: sorted(keys) }
    }

    /// Whether all that has the `other` shape has this one.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.labels.iter().all(|label| other.labels.contains(label))
            && self.keys.iter().all(|key| other.keys.contains(key))
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, ":{}({})", self.labels.join(":"), self.keys.join(", "))
    }
}

pub(super) fn sorted(names: impl IntoIterator<Item = Text>) -> Vec<Text> {
    let mut names = Vec::from_iter(names);
    names.sort();
    names.dedup();
    names
}
