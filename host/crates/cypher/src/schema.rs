//! A graph's indexes and constraints, and the indexes and locks that statements need.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::lexer::quote;
use super::shape::Shape;
use super::{Dialect, Statement, distinct};
use crate::limits;
use crate::value::Text;

#[derive(Debug)]
pub struct Index {
    pub shape: Shape,
    /// Whether it finds nodes by the values of all its keys, once it is built.
    pub finds_nodes: bool,
    pub is_built: bool,
}

/// One that is checked as each value is written.
#[derive(Debug)]
pub struct Constraint {
    pub name: Text,
    pub shape: Shape,
    /// Whether it makes nodes unique.
    pub unique: bool,
}

#[derive(Debug, Default)]
pub struct Schema {
    pub indexes: Vec<Index>,
    pub constraints: Vec<Constraint>,
    /// How many nodes each label has, of those that are looked up with no index.
    pub label_sizes: BTreeMap<Text, u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MissingIndex {
    pub shape: Shape,
    /// Nodes are merged by this key, so a uniqueness constraint should be the index.
    pub is_unique: bool,
}

impl MissingIndex {
    /// The commands that create the index, for people to run.
    pub fn script(&self, dialect: Dialect) -> String {
        self.commands(dialect).join("; ")
    }

    pub fn commands(&self, dialect: Dialect) -> Vec<String> {
        let is_plain =
            |name: &str| name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
        let quote = |name: &Text| if is_plain(name) { name.clone() } else { quote(name) };
        let label = quote(&self.shape.labels[0]);
        let keys = Vec::from_iter(self.shape.keys.iter().map(|key| format!("n.{}", quote(key))));
        let keys = keys.join(", ");
        if dialect == Dialect::Memgraph {
            // There a constraint brings no index.
            let index = format!("CREATE INDEX ON :{label}({})", quote(&self.shape.keys[0]));
            let constraint = format!("CREATE CONSTRAINT ON (n:{label}) ASSERT {keys} IS UNIQUE");
            return self.is_unique.then_some(constraint).into_iter().chain([index]).collect();
        }
        vec![match self.is_unique {
            true => format!(
                "CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE ({keys}) IS UNIQUE"
            ),
            false => format!("CREATE INDEX IF NOT EXISTS FOR (n:{label}) ON ({keys})"),
        }]
    }
}

impl Schema {
    /// Whether a lookup is quick now.
    pub(super) fn serves(&self, lookup: &Shape) -> bool {
        self.covering(lookup).any(|index| index.is_built)
    }

    /// How many nodes the graph is known to go through for one lookup.
    pub(super) fn scanned_nodes(&self, lookup: &Shape) -> u64 {
        let sizes = lookup.labels.iter().filter_map(|label| self.label_sizes.get(label));
        sizes.min().filter(|_| !self.serves(lookup)).map_or(0, |size| *size)
    }

    /// The name of a constraint by which a lookup finds one node at most.
    pub(super) fn uniqueness(&self, lookup: &Shape) -> Option<&Text> {
        let mut all = self.constraints.iter();
        Some(&all.find(|constraint| constraint.unique && constraint.shape.is_within(lookup))?.name)
    }

    /// What the statements look up with no index.
    pub fn missing(&self, statements: &[Statement]) -> IndexSet<MissingIndex> {
        let lookups = || distinct(statements).map(|statement| &statement.query().lookups);
        let is_unique = |shape: &Shape| {
            let merged = || lookups().flat_map(|lookups| &lookups.merged);
            let shares_label = |other: &&Vec<Shape>| {
                other.iter().any(|node| node.labels.contains(&shape.labels[0]))
            };
            // A constraint must not forbid what another MERGE of the label would make.
            shape.labels.len() == 1
                && merged().any(|nodes| nodes.contains(shape))
                && merged()
                    .filter(shares_label)
                    .all(|nodes| nodes[..] == *std::slice::from_ref(shape))
        };
        let lacking = |starts: &&Vec<Shape>| !starts.iter().any(|start| self.has_index(start));
        let shapes = lookups().flat_map(|lookups| &lookups.starts).filter(lacking);
        let shapes: IndexSet<_> = shapes.map(|starts| &starts[0]).collect();
        let missing =
            |shape: &Shape| MissingIndex { shape: shape.clone(), is_unique: is_unique(shape) };
        shapes.into_iter().take(limits::NOTICED_INDEXES).map(missing).collect()
    }

    /// What writers must take turns on, as two transactions could each create what they both merge.
    pub fn locks(&self, statements: &[Statement], dialect: Dialect) -> BTreeSet<String> {
        let mut locks = BTreeSet::new();
        for lookups in distinct(statements).map(|statement| &statement.query().lookups) {
            let is_open =
                |nodes: &&Vec<Shape>| nodes.iter().all(|it| self.uniqueness(it).is_none());
            for node in lookups.merged.iter().filter(is_open).flatten() {
                locks.extend(node.labels.iter().map(|label| format!("(:{label})")));
                locks.extend(node.labels.is_empty().then(|| "()".into()));
            }
            // Neo4j locks the ends of a relationship that it merges. Memgraph has not since 3.8.
            let types = lookups.merged_types.iter().filter(|_| dialect == Dialect::Memgraph);
            locks.extend(types.map(|kind| format!("[:{kind}]")));
        }
        locks
    }

    pub fn has_index(&self, lookup: &Shape) -> bool {
        self.covering(lookup).next().is_some()
    }

    fn covering(&self, lookup: &Shape) -> impl Iterator<Item = &Index> {
        self.indexes.iter().filter(|index| index.finds_nodes && index.shape.is_within(lookup))
    }
}
