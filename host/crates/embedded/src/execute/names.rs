//! Works out dynamic labels and relationship types.

use std::borrow::Cow;

use super::Execution;
use crate::cypher::ast::{Expr, Pattern};
use crate::cypher::evaluate::Row;
use crate::cypher::evaluate::error::{Result, invalid, unsupported};
use crate::value::Text;

impl Execution<'_> {
    /// The pattern with its dynamic names among its other names.
    pub(super) fn resolve<'p>(&self, pattern: &'p Pattern, row: &Row) -> Result<Cow<'p, Pattern>> {
        if pattern.elements().all(|element| element.dynamic.is_empty()) {
            return Ok(Cow::Borrowed(pattern));
        }
        let mut resolved = pattern.clone();
        for (index, element) in resolved.elements_mut().enumerate() {
            let names = self.names(&element.dynamic, row)?;
            let is_link = index >= pattern.nodes.len();
            if is_link && !element.dynamic.is_empty() && names.len() != 1 {
                return unsupported("a dynamic relationship type that is not exactly one name");
            }
            element.names.extend(names);
        }
        Ok(Cow::Owned(resolved))
    }

    pub(super) fn names(&self, dynamic: &[Expr], row: &Row) -> Result<Vec<Text>> {
        let mut names = Vec::new();
        for expression in dynamic {
            let value = self.context().evaluate(expression, row)?;
            for item in value.as_list().unwrap_or(std::slice::from_ref(&value)) {
                match item.as_text() {
                    Some(name) if !name.is_empty() && !name.contains('\0') => {
                        names.push(name.into())
                    }
                    _ => {
                        return invalid(format_args!(
                            "{item} cannot be a label or a relationship type"
                        ));
                    }
                }
            }
        }
        Ok(names)
    }
}
