//! Lookups by labels and types that a statement works out as it runs.

use super::{MOST_TABLES, Overlay};
use crate::Shape;
use crate::evaluate::error::{Result, unsupported};
use crate::fold::look_up::Table;
use crate::value::Text;

impl Overlay<'_> {
    pub fn table_for(&mut self, shape: Shape) -> Result<usize> {
        self.spend(self.facts.tables.len())?;
        if let Some(table) = self.facts.tables.iter().position(|table| table.shape == shape) {
            return Ok(table);
        }
        self.add_lookup(self.facts.tables.len())?;
        self.keys.extend(shape.keys.iter().cloned());
        self.facts.tables.push(Table::new(shape, self.schema, self.facts.dialect));
        Ok(self.facts.tables.len() - 1)
    }

    pub fn rel_type_for(&mut self, name: &Text) -> Result<usize> {
        if !self.facts.rel_types.contains(name) {
            self.add_lookup(self.facts.rel_types.len())?;
        }
        Ok(self.facts.rel_types.insert_full(name.clone()).0)
    }

    /// Whether the pass must be made again, as it has met a new way to find something.
    pub fn has_new_lookup(&self) -> bool {
        self.has_new_lookup
    }

    fn add_lookup(&mut self, known: usize) -> Result<()> {
        if known >= MOST_TABLES {
            return unsupported("very many dynamic labels or types");
        }
        self.has_new_lookup = true;
        Ok(())
    }
}
