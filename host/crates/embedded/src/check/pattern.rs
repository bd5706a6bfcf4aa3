//! Checks the patterns of MATCH, CREATE and MERGE.

use super::{Checker, Scope};
use crate::cypher::ast::{Direction, Expr, Pattern};
use crate::cypher::evaluate::error::{Result, invalid};

impl Checker {
    pub(super) fn search(
        &mut self,
        patterns: &mut [Pattern],
        filter: &mut Option<Expr>,
        scope: &mut Scope,
    ) -> Result<()> {
        if let Some(filter) = filter {
            self.find_keys(filter, patterns, scope);
        }
        for pattern in patterns {
            self.count_steps(pattern.elements().count())?;
            self.properties(pattern, scope, false)?;
            let lists = pattern
                .links
                .iter()
                .filter(|link| link.steps.is_some())
                .filter_map(|link| link.element.variable);
            lists.chain(pattern.path).try_for_each(|variable| self.declare(variable, scope))?;
            scope.variables.extend(pattern.variables());
        }
        filter.iter_mut().try_for_each(|filter| self.expression(filter, scope))
    }

    pub(super) fn creation(
        &mut self,
        pattern: &mut Pattern,
        scope: &mut Scope,
        merge: bool,
    ) -> Result<()> {
        self.count_steps(if merge { pattern.elements().count() } else { 0 })?;
        self.properties(pattern, scope, !merge)?;
        for node in &pattern.nodes {
            // A variable that stands alone at a relationship's end may be one that exists.
            let refers = !pattern.links.is_empty()
                && node.names.is_empty()
                && node.dynamic.is_empty()
                && node.properties.is_empty()
                && node.parameter.is_none();
            match node.variable {
                Some(variable) if refers => _ = scope.variables.insert(variable),
                Some(variable) => self.declare(variable, scope)?,
                None => {}
            }
        }
        for link in &pattern.links {
            if link.element.names.len() + link.element.dynamic.len() != 1 || link.steps.is_some() {
                return invalid("a relationship to be created needs exactly one type, and no `*`");
            }
            if link.direction == Direction::Either && !merge {
                return invalid("CREATE needs a direction for each relationship");
            }
        }
        let mut fresh =
            pattern.links.iter().filter_map(|link| link.element.variable).chain(pattern.path);
        fresh.try_for_each(|variable| self.declare(variable, scope))
    }

    /// A pattern's properties are worked out before any of it is found or made, so they cannot
    /// read its own variables.
    fn properties(
        &mut self,
        pattern: &mut Pattern,
        scope: &Scope,
        allows_parameter: bool,
    ) -> Result<()> {
        for element in pattern.elements_mut() {
            if element.parameter.is_some() && !allows_parameter {
                return invalid(
                    "only CREATE takes a parameter for a whole map; write {key: $map.key}",
                );
            }
            let values = element.properties.iter_mut().map(|(_, value)| value);
            for value in values.chain(&mut element.dynamic) {
                self.expression(value, scope)?;
            }
        }
        Ok(())
    }

    /// Copies each `n.key = value` or `id(n) = value` that the filter requires into the pattern,
    /// so that `n` is found without a search.
    fn find_keys(&mut self, filter: &Expr, patterns: &mut [Pattern], scope: &Scope) {
        for (side, value) in filter.conjuncts().into_iter().flat_map(Expr::equated) {
            let (subject, key) = match side {
                Expr::Property(subject, key) => (&**subject, Some(key)),
                Expr::Function { name, arguments, .. } if name == "id" && arguments.len() == 1 => {
                    (&arguments[0], None)
                }
                _ => continue,
            };
            let mut value = value.clone();
            if let Expr::Variable(variable) = *subject
                && is_steady(&mut value)
                && self.expression(&mut value, scope).is_ok()
                && let Some(node) = patterns
                    .iter_mut()
                    .flat_map(|pattern| &mut pattern.nodes)
                    .find(|node| node.variable == Some(variable))
            {
                match key {
                    None => node.id = Some(value),
                    Some(key) if node.properties.iter().any(|(known, _)| known == key) => {}
                    Some(key) => node.properties.push((key.clone(), value)),
                }
            }
        }
    }
}

/// Whether working it out twice is sure to give one value.
fn is_steady(value: &mut Expr) -> bool {
    match value {
        Expr::Loop(_) | Expr::Subquery(..) => false,
        Expr::Function { name, .. } if name.starts_with("rand") => false,
        _ => value.operands_mut().into_iter().all(is_steady),
    }
}
