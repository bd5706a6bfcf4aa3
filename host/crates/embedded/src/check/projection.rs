//! Checks WITH and RETURN, spells out their `*`, and sets their aggregate functions apart.

use super::{Checker, Scope};
use crate::cypher::ast::{Expr, Projection, Variable};
use crate::cypher::evaluate::error::{Result, invalid};
use crate::cypher::evaluate::functions::Aggregate;

impl Checker {
    pub(super) fn projection(
        &mut self,
        projection: &mut Projection,
        scope: &mut Scope,
    ) -> Result<()> {
        let Projection {
            distinct,
            star,
            declares,
            items,
            order,
            skip,
            limit,
            filter,
            aggregates,
            aggregating,
        } = projection;
        if *declares {
            let mut declared = scope.clone();
            for (value, name) in items.iter_mut() {
                self.expression(value, scope)?;
                self.declare(*name, &mut declared)?;
            }
        }
        if *star {
            let mut all: Vec<_> = scope
                .variables
                .iter()
                .copied()
                .filter(|known| items.iter().all(|(_, name)| name != known))
                .collect();
            all.sort_by_key(|variable| &self.names[*variable]);
            items.splice(..0, all.into_iter().map(|variable| (Expr::Variable(variable), variable)));
        }
        let as_written = items.clone();
        let mut after = Scope::default();
        for (value, name) in items.iter_mut() {
            self.declare(*name, &mut after)?;
            let known = aggregates.len();
            self.set_apart(value, aggregates, scope)?;
            if aggregates.len() > known {
                aggregating.push(*name);
            } else {
                self.expression(value, scope)?;
            }
        }

        // Beside its aggregates, an item can read only the keys that rows are grouped by.
        let lasting = Scope::keeping(scope.lasting.clone());
        let keys: Vec<_> =
            as_written.iter().filter(|(_, name)| !aggregating.contains(name)).cloned().collect();
        let grouped = lasting.with(keys.iter().chain(&*aggregates).map(|(_, name)| *name));
        for (value, _) in items.iter_mut().filter(|(_, name)| aggregating.contains(name)) {
            use_names(value, &keys);
            self.expression(value, &grouped)?;
        }

        let after = lasting.with(after.variables);
        let merges_rows = *distinct || !aggregates.is_empty();
        let visible = if merges_rows { after.clone() } else { scope.with(after.variables.clone()) };
        for value in order.iter_mut().map(|(key, _)| key).chain(filter) {
            if merges_rows {
                use_names(value, &as_written);
            }
            self.expression(value, &visible)?;
        }
        skip.iter_mut()
            .chain(limit)
            .try_for_each(|count| self.expression(count, &Scope::default()))?;
        *scope = after;
        Ok(())
    }

    /// Puts a new variable in the place of each aggregate function.
    fn set_apart(
        &mut self,
        value: &mut Expr,
        aggregates: &mut Vec<(Expr, Variable)>,
        scope: &Scope,
    ) -> Result<()> {
        match value {
            Expr::Function { name, arguments, .. } if Aggregate::new(name).is_some() => {
                if arguments.len() != 1 && (name != "count" || !arguments.is_empty()) {
                    return invalid(format_args!("{name}() takes one argument"));
                }
                arguments.iter_mut().try_for_each(|argument| self.expression(argument, scope))?;
                // No name that can be written holds a NUL.
                let variable = self.names.insert_full(format!("\0{}", self.names.len()).into()).0;
                aggregates.push((std::mem::replace(value, Expr::Variable(variable)), variable));
                Ok(())
            }
            _ => value
                .operands_mut()
                .into_iter()
                .try_for_each(|operand| self.set_apart(operand, aggregates, scope)),
        }
    }
}

/// Replaces each part that repeats an item with that item's name.
fn use_names(value: &mut Expr, items: &[(Expr, Variable)]) {
    if items.iter().any(|(_, name)| *value == Expr::Variable(*name)) {
        return;
    }
    match items.iter().find(|(item, _)| item == value) {
        Some((_, name)) => *value = Expr::Variable(*name),
        None => value.operands_mut().into_iter().for_each(|operand| use_names(operand, items)),
    }
}
