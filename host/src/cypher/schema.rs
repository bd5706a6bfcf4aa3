//! A graph's indexes and constraints, and the indexes that statements need.

use foldhash::HashSet;

use super::ast::{self, Clause, Element, Expr, Pattern, Variable};
use super::lexer::quote;
use super::{Dialect, Statement, distinct};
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

    /// The command that makes an index for it.
    pub fn index_command(&self, dialect: Dialect) -> String {
        let is_plain =
            |name: &str| name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
        let quote = |name: &Text| if is_plain(name) { name.clone() } else { quote(name) };
        let label = quote(&self.labels[0]);
        if dialect == Dialect::Memgraph {
            return format!("CREATE INDEX ON :{label}({})", quote(&self.keys[0]));
        }
        let keys: Vec<_> = self.keys.iter().map(|key| format!("n.{}", quote(key))).collect();
        format!("CREATE INDEX IF NOT EXISTS FOR (n:{label}) ON ({})", keys.join(", "))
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
    pub fn missing<'a>(&'a self, statements: &'a [Statement]) -> impl Iterator<Item = &'a Shape> {
        let lacking = |starts: &&Vec<Shape>| !starts.iter().any(|start| self.has_index(start));
        let lookups = distinct(statements).flat_map(|statement| &statement.query().lookups);
        lookups.filter(lacking).map(|starts| &starts[0])
    }

    pub fn has_index(&self, lookup: &Shape) -> bool {
        self.covering(lookup).next().is_some()
    }

    fn covering(&self, lookup: &Shape) -> impl Iterator<Item = &Index> {
        self.indexes.iter().filter(|index| index.finds_nodes && index.shape.is_within(lookup))
    }
}

/// For each pattern that starts from a key, the nodes at which it can start.
pub(super) fn lookups(query: &ast::Query) -> Vec<Vec<Shape>> {
    let mut found = Vec::new();
    query.parts.iter().for_each(|part| search(part, &mut HashSet::default(), &mut found));
    found.retain(|starts| !starts.is_empty());
    found
}

fn search(clauses: &[Clause], bound: &mut HashSet<Variable>, found: &mut Vec<Vec<Shape>>) {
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
            Some(Shape::new(node.names.clone(), keys))
                .filter(|shape| !shape.labels.is_empty() && !shape.keys.is_empty())
        };
        for pattern in patterns {
            if pattern.variables().all(|variable| !bound.contains(&variable)) {
                found.push(pattern.nodes.iter().filter_map(shape).collect());
            }
            bound.extend(pattern.variables());
        }
    }
}
