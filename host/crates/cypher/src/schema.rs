//! A graph's indexes and constraints, and the indexes and locks that statements need.

use std::collections::BTreeSet;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::ast::{Clause, Element, Expr, Pattern, Variable};
use super::lexer::quote;
use super::parser::Parsed;
use super::{Dialect, Statement, distinct};
use crate::limits;
use crate::value::Text;

/// Labels or a relationship type, and properties. Both are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub labels: Vec<Text>,
    pub keys: Vec<Text>,
}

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
}

/// How a statement finds what is in the graph.
#[derive(Debug, Default)]
pub(super) struct Lookups {
    /// For each pattern that starts from a key, the nodes at which it can start.
    starts: Vec<Vec<Shape>>,
    /// The nodes of each pattern that is merged from no known node.
    merged: Vec<Vec<Shape>>,
    /// The types of the relationships that are merged.
    merged_types: Vec<Text>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MissingIndex {
    pub shape: Shape,
    /// Nodes are merged by this key, so a uniqueness constraint should be the index.
    pub is_unique: bool,
}

impl Shape {
    pub fn new(
        labels: impl IntoIterator<Item = Text>,
        keys: impl IntoIterator<Item = Text>,
    ) -> Self {
        Self { labels: sorted(labels), keys: sorted(keys) }
    }

    /// Whether all that has the `other` shape has this one.
    fn is_within(&self, other: &Self) -> bool {
        self.labels.iter().all(|label| other.labels.contains(label))
            && self.keys.iter().all(|key| other.keys.contains(key))
    }
}

impl MissingIndex {
    /// Its commands, for people to run.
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

impl Schema {
    /// Whether a lookup is quick now.
    pub(super) fn serves(&self, lookup: &Shape) -> bool {
        self.covering(lookup).any(|index| index.is_built)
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

impl Lookups {
    /// Only a statement that `is_small` gets a closer look. Any other may merge all that it names.
    pub(super) fn of(Parsed { query, notes }: &Parsed, is_small: bool) -> Self {
        let mut found = Self::default();
        for part in query.parts.iter().filter(|_| is_small) {
            search(part, &mut HashSet::default(), &mut found);
        }
        if !is_small || notes.is_composed {
            found.merged.push(vec![Shape::new(notes.labels.clone(), [])]);
        }
        found.starts.retain(|starts| !starts.is_empty());
        found
    }
}

fn search(clauses: &[Clause], bound: &mut HashSet<Variable>, found: &mut Lookups) {
    for clause in clauses {
        let (patterns, filter) = match clause {
            Clause::Match { patterns, filter, .. } => (&patterns[..], filter.as_ref()),
            Clause::Merge { pattern, .. } => (std::slice::from_ref(pattern), None),
            Clause::Create(patterns) => {
                bound.extend(patterns.iter().flat_map(Pattern::variables));
                continue;
            }
            Clause::With(projection) => {
                bound.retain(|_| projection.star);
                bound.extend(projection.items.iter().map(|(_, variable)| variable));
                continue;
            }
            Clause::Foreach { body, .. } => {
                search(body, &mut bound.clone(), found);
                continue;
            }
            Clause::Call { query, .. } => {
                query.parts.iter().for_each(|part| search(part, &mut bound.clone(), found));
                continue;
            }
            _ => continue,
        };
        let shape = |node: &Element| {
            let required = filter
                .into_iter()
                .flat_map(Expr::conjuncts)
                .filter_map(|conjunct| conjunct.as_key(node.variable?).map(|(key, _)| key.clone()));
            let keys = node.properties.iter().map(|(key, _)| key.clone()).chain(required);
            Shape::new(node.names.clone(), keys)
        };
        let is_merge = matches!(clause, Clause::Merge { .. });
        for pattern in patterns {
            if pattern.variables().all(|variable| !bound.contains(&variable)) {
                let nodes = || pattern.nodes.iter().map(shape);
                let has_key = |shape: &Shape| !shape.labels.is_empty() && !shape.keys.is_empty();
                found.starts.push(nodes().filter(has_key).collect());
                found.merged.extend(is_merge.then(|| nodes().collect()));
            }
            for link in pattern.links.iter().filter(|_| is_merge) {
                found.merged_types.push(link.element.names.first().cloned().unwrap_or_default());
            }
            bound.extend(pattern.variables());
        }
    }
}
