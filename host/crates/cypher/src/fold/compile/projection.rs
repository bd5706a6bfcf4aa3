//! WITH, also where it has DISTINCT or aggregates.

use super::program::{Aggregation, Grouping, Operand, Step};
use super::scope::{Binding, Compiled};
use super::{Compiler, Stages};
use crate::ast::{Expr, Projection};

impl Compiler<'_> {
    pub(super) fn projection(
        &mut self,
        projection: &Projection,
        stages: &mut Stages,
    ) -> Compiled<()> {
        let Projection { distinct, star, items, order, skip, limit, filter, .. } = projection;
        if skip.is_some() || limit.as_ref().is_some_and(|limit| *limit != Expr::Literal(1.into())) {
            return Err("a WITH has SKIP, or a LIMIT other than 1; do that in the transform".into());
        }
        if !order.is_empty() {
            return Err("a WITH has ORDER BY; sort in the transform".into());
        }
        let mut keys = Vec::new();
        let mut aggregated = Vec::new();
        let mut aggregations = Vec::new();
        for (value, variable) in items {
            if let Some((binding, aggregation)) = self.aggregation(value, stages)? {
                aggregated.push((*variable, binding));
                aggregations.push(aggregation);
            } else {
                keys.push((*variable, self.binding_for(value, stages)?));
            }
        }
        if *star {
            let is_kept = |(old, _): &(_, _)| {
                items.iter().all(|(_, new)| new != old) && !self.imported.contains_key(old)
            };
            keys.extend(self.scope.bindings.clone().into_iter().filter(is_kept));
        }
        if *distinct || !aggregations.is_empty() {
            stages.hold().grouping = Some(Grouping {
                keys: keys.iter().filter_map(|(_, binding)| binding.operand()).collect(),
                always_gives_a_row: keys.is_empty() && !aggregations.is_empty(),
                aggregations,
            });
        }
        stages.extend(limit.as_ref().map(|_| Step::Single));
        let named = [keys, aggregated].concat();
        // The WHERE still sees what the WITH drops.
        self.scope.bindings.extend(named.clone());
        let filter = filter.as_ref().map(|filter| self.scope.term(filter)).transpose()?;
        stages.extend(filter.map(Step::Filter));
        self.scope.bindings = self.imported.clone().into_iter().chain(named).collect();
        Ok(())
    }

    fn binding_for(&mut self, value: &Expr, stages: &mut Stages) -> Compiled<Binding> {
        let (binding, filled) = self.scope.name(value)?;
        stages.extend(filled.map(|(register, term)| Step::Let(register, term)));
        Ok(binding)
    }

    /// `None` unless the item is a `count()` or a `collect()`.
    fn aggregation(
        &mut self,
        item: &Expr,
        stages: &mut Stages,
    ) -> Compiled<Option<(Binding, Aggregation)>> {
        let Expr::Function { name, distinct, arguments } = item else { return Ok(None) };
        let argument = match (&**name, &arguments[..]) {
            ("count", []) => None,
            ("count" | "collect", [argument]) => match self.binding_for(argument, stages)? {
                Binding::Entities(_) => return Ok(None),
                binding => binding.operand().map(Some).ok_or("it aggregates a parameter")?,
            },
            _ => return Ok(None),
        };
        let register = self.scope.register();
        let collects = name == "collect";
        let binding = match argument {
            Some(Operand::Entity(_)) if collects => Binding::Entities(register),
            _ => Binding::Value(Expr::Variable(register)),
        };
        Ok(Some((binding, Aggregation { register, collects, distinct: *distinct, argument })))
    }
}
