//! Makes writers take turns where two at once could each create the node that they both merge.

use std::collections::BTreeSet;

use super::CheckpointStore;
use crate::cypher::{Dialect, Schema, Statement};
use crate::graph::{Error, Result, Transaction};

/// Neo4j makes the second writer wait. Memgraph fails it with a conflict.
const LOCK: &str = "UNWIND $keys AS key MERGE (l:_Sluicebox {_sluicebox_key: key})
    SET l._sluicebox_at = timestamp()";

impl CheckpointStore {
    /// The embedded graph has one writer at a time, and at-least-once keeps nothing in the graph.
    pub fn locks_for(&self, statements: &[Statement], schema: &Schema) -> BTreeSet<String> {
        match self.dialect() {
            Dialect::Embedded => BTreeSet::new(),
            _ if self.local_store.is_some() => BTreeSet::new(),
            dialect => schema.locks(statements, dialect),
        }
    }

    /// Call it before the transaction reads anything. It holds the locks until it ends.
    pub async fn take_locks(
        &self,
        transaction: &mut Transaction,
        locks: &BTreeSet<String>,
    ) -> Result<()> {
        if !locks.is_empty() {
            let keys = locks.iter().map(|name| format!("lock {name}")).collect();
            let lock = self.write(LOCK, [("keys", keys)].into());
            transaction.send(vec![lock]).await.map_err(Error::in_bookkeeping)?;
        }
        Ok(())
    }
}
