//! Which statements can share a write on Memgraph.
//!
//! Within one statement, its filters see what was there when the statement began. So rows can share
//! one only if no search goes by a property or a label that a row may set.

use foldhash::HashSet;

use super::ast::{Assignment, Clause, Element, Expr, Pattern, Variable};
use crate::value::Text;

/// Labels and property keys.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    searched: HashSet<Text>,
    set: HashSet<Text>,
}

impl Names {
    /// The names in a statement. `None` if its rows could miss what earlier ones wrote.
    pub(super) fn of(clauses: &[Clause]) -> Option<Self> {
        let mut names = Self::default();
        names.read(clauses, &mut Vec::new())?;
        names.searched.is_disjoint(&names.set).then_some(names)
    }

    /// Adds another statement's, unless the two would get in each other's way.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        let fits = self.searched.is_disjoint(&other.set) && self.set.is_disjoint(&other.searched);
        if fits {
            self.searched.extend(other.searched.iter().cloned());
            self.set.extend(other.set.iter().cloned());
        }
        fits
    }

    /// `found` are the variables that hold nodes and relationships.
    fn read(&mut self, clauses: &[Clause], found: &mut Vec<Variable>) -> Option<()> {
        for clause in clauses {
            match clause {
                Clause::Create(patterns) => {
                    for element in patterns.iter().flat_map(Pattern::elements) {
                        read_properties(element, &[])?;
                    }
                    found.extend(patterns.iter().flat_map(Pattern::variables));
                }
                Clause::Merge { pattern, on_create, on_match } => {
                    for element in pattern.elements() {
                        read_properties(element, found)?;
                        let keys = element.properties.iter().map(|(key, _)| key);
                        self.searched.extend(keys.chain(&element.names).cloned());
                    }
                    found.extend(pattern.variables());
                    on_create.iter().chain(on_match).try_for_each(|item| self.assign(item))?;
                }
                Clause::Set(items) => items.iter().try_for_each(|item| self.assign(item))?,
                Clause::Foreach { list, body, .. } => {
                    avoids(&mut list.clone(), found).then_some(())?;
                    self.read(body, found)?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn assign(&mut self, assignment: &Assignment) -> Option<()> {
        match assignment {
            Assignment::Properties { values, .. } => {
                self.set.extend(values.iter().map(|(key, _)| key.clone()));
                values.iter().all(|(_, value)| avoids(&mut value.clone(), &[])).then_some(())
            }
            Assignment::Labels { labels, .. } => {
                self.set.extend(labels.iter().cloned());
                Some(())
            }
            Assignment::Map { .. } => None,
        }
    }
}

fn read_properties(element: &Element, found: &[Variable]) -> Option<()> {
    element.properties.iter().all(|(_, value)| avoids(&mut value.clone(), found)).then_some(())
}

/// Whether it surely reads none of these variables, and does not search.
fn avoids(value: &mut Expr, variables: &[Variable]) -> bool {
    match value {
        Expr::Variable(variable) => !variables.contains(variable),
        Expr::Loop(_) | Expr::Subquery(..) => false,
        _ => value.operands_mut().into_iter().all(|operand| avoids(operand, variables)),
    }
}
