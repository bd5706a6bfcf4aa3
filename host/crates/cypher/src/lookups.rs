//! The labels, keys and types by which a statement finds what is in the graph.

use foldhash::HashSet;

use super::ast::{Clause, Element, Expr, Pattern, Variable};
use super::parser::Parsed;
use super::shape::Shape;
use crate::value::Text;

#[derive(Debug, Default)]
pub(super) struct Lookups {
    /// For each pattern that starts from a key, the nodes at which it can start.
    pub starts: Vec<Vec<Shape>>,
    /// The nodes of each pattern that is merged from no known node.
    pub merged: Vec<Vec<Shape>>,
    /// The types of the relationships that are merged.
    pub merged_types: Vec<Text>,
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
            let required = filter.into_iter().flat_map(Expr::conjuncts).filter_map(|conjunct| {
                let variable = node.variable?;
                Some(conjunct.as_key(variable).or(conjunct.as_listed_key(variable))?.0.clone())
            });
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
