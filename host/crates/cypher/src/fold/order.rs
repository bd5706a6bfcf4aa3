//! Notices where the order of a statement's own rows would matter.
//!
//! Within a stage, a fold takes each row through all steps before the next row. Cypher finishes
//! each step for all rows, and Neo4j does either, as its plan has it. They agree unless a later row
//! goes back to something that an earlier row has used at a later step, and one of the two writes.
//! Where only the graph knows the order of the rows, any row may be the later one.

use crate::evaluate::error::{Result, unsupported};

/// The statement and the step that a pass has reached.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// Counted from 1. A subquery, and what follows it, each count as one.
    pub statement: u32,
    pub step: u8,
    /// The first step of the current stage.
    pub stage_start: u8,
    /// Whether the stage has had more than one row.
    pub has_many_rows: bool,
    /// Whether only the graph knows the order of those rows, as for a node's relationships.
    pub is_unordered: bool,
    /// Changes whenever another row takes over.
    pub row: u32,
    /// Whether the step is a SET that leaves the same values in any order of rows.
    pub commutes: bool,
}

/// The latest steps at which one statement has used something while it had several rows. 0 is none.
#[derive(Clone, Copy, Default)]
pub struct Accesses {
    statement: u32,
    read: u8,
    written: u8,
}

/// How one statement has used the properties and labels of a node or a relationship.
#[derive(Clone, Copy, Default)]
pub struct ValueAccesses {
    latest: Accesses,
    first_step: u8,
    /// The row that came first, and whether another has come since.
    row: u32,
    is_shared: bool,
}

impl Accesses {
    pub fn touch(&mut self, now: Position, writes: bool) -> Result<()> {
        if !now.has_many_rows && !now.is_unordered {
            return Ok(());
        }
        if self.statement != now.statement {
            *self = Self { statement: now.statement, read: 0, written: 0 };
        }
        if self.written > now.step || writes && self.read > now.step {
            return rows_interfere();
        }
        let latest = if writes { &mut self.written } else { &mut self.read };
        *latest = now.step.max(*latest);
        Ok(())
    }
}

impl ValueAccesses {
    pub fn touch(&mut self, now: Position, writes: bool) -> Result<()> {
        if self.latest.statement != now.statement {
            *self = Self { first_step: now.step, row: now.row, ..Self::default() };
        }
        self.first_step = self.first_step.min(now.step);
        self.is_shared |= self.row != now.row;
        if writes || self.latest.written != 0 {
            // Neo4j finishes a stage for all rows where nodes or relationships come and go, but
            // may let a row run ahead past a change of a value.
            if self.first_step < now.stage_start {
                return rows_interfere();
            }
            if self.is_shared && !(now.commutes && self.first_step == now.step) {
                now.require_known_order()?;
            }
        }
        self.latest.touch(now, writes)
    }
}

fn rows_interfere() -> Result<()> {
    unsupported(
        "a statement whose rows, as after UNWIND, change what its other rows use. Return a statement for each item",
    )
}

impl Position {
    /// The start of the next statement.
    pub fn next(self) -> Self {
        Self { statement: self.statement + 1, ..Self::default() }
    }

    /// Notes that one row becomes this many, in an order that only the graph knows.
    pub fn found_rows(&mut self, count: usize) {
        self.has_many_rows |= count > 1;
        self.is_unordered |= count > 1;
    }

    /// Fails if the statement has several rows. A change to which nodes a key finds needs this.
    pub fn require_single_row(self) -> Result<()> {
        if self.has_many_rows {
            return unsupported(
                "a statement that has several rows, as after UNWIND, and changes a key or deletes beside other writes. Return a statement for each item",
            );
        }
        Ok(())
    }

    pub fn require_known_order(self) -> Result<()> {
        if self.is_unordered {
            return unsupported("a value that depends on the order in which the graph finds rows");
        }
        Ok(())
    }
}
