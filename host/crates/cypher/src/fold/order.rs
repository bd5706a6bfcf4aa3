//! Notices where the order of a statement's own rows would matter.
//!
//! A fold takes each row through all steps before the next row. Cypher finishes each step for all
//! rows, and Neo4j does either, as its plan has it. They agree unless a later row goes back to
//! something that an earlier row has used at a later step, and one of the two writes.

use crate::evaluate::error::{Result, unsupported};

/// The statement and the step that a pass has reached.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// Counted from 1.
    pub statement: u32,
    pub step: u8,
    /// Whether the statement has had more than one row.
    pub has_many_rows: bool,
}

/// The latest steps at which one statement has read and written something.
#[derive(Clone, Copy, Default)]
pub struct Accesses {
    statement: u32,
    read: u8,
    written: u8,
}

impl Accesses {
    pub fn touch(&mut self, now: Position, writes: bool) -> Result<()> {
        if !now.has_many_rows {
            return Ok(());
        }
        if self.statement != now.statement {
            *self = Self { statement: now.statement, read: 0, written: 0 };
        }
        if self.written > now.step || writes && self.read > now.step {
            return unsupported(
                "a statement whose rows, as after UNWIND, change what its other rows use. Return a statement for each item",
            );
        }
        let latest = if writes { &mut self.written } else { &mut self.read };
        *latest = now.step.max(*latest);
        Ok(())
    }
}

impl Position {
    /// Fails if the statement has several rows. A change to which nodes a key finds needs this.
    pub fn require_single_row(self) -> Result<()> {
        if self.has_many_rows {
            return unsupported(
                "a statement that has several rows, as after UNWIND, and deletes or changes a key. Return a statement for each item",
            );
        }
        Ok(())
    }
}
