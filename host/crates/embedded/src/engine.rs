//! From a statement's text to its result.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::check::{self, Checked};
use super::execute;
use super::gauge::Gauge;
use super::store::Store;
use crate::bolt::Rows;
use crate::cypher::evaluate::error::{Result, fail};
use crate::cypher::{first_tokens, names_bookkeeping, parser, tokenize};
use crate::data::Folder;
use crate::limits;
use crate::value::Map;

pub struct Engine {
    pub store: Store,
    gauge: Option<Gauge>,
    /// As the transaction began, if there is a gauge.
    disk_bytes: u64,
    checked: HashMap<Arc<str>, Checked>,
    checked_bytes: usize,
}

impl Engine {
    pub fn open(folder: Folder, gauge: Option<Gauge>) -> anyhow::Result<Self> {
        let store = Store::open(folder)?;
        Ok(Self { store, gauge, disk_bytes: 0, checked: HashMap::new(), checked_bytes: 0 })
    }

    /// Call it before each transaction. False if the graph is full, and a new process may not be.
    pub fn begin(&mut self) -> bool {
        let Some(gauge) = &mut self.gauge else { return true };
        gauge.begin();
        self.disk_bytes = self.store.bytes();
        if gauge.is_out_of_disk(self.disk_bytes) {
            self.store.tidy();
            self.disk_bytes = self.store.bytes();
        }
        let goes_on = !self.store.has_waste.get() || gauge.check_room(self.disk_bytes).is_ok();
        if !goes_on {
            self.store.snapshot();
        }
        goes_on
    }

    /// Runs a statement in the open transaction, which must be rolled back if it fails.
    pub fn run(&mut self, text: &Arc<str>, parameters: &Map, deadline: Instant) -> Result<Rows> {
        // A panic must fail its statement. If it ended the process, a stream would take that for
        // an outage and send the statement again for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // It says only whether the statement would be refused.
            if let [word, next] = first_tokens(text, 2)[..]
                && word.is("EXPLAIN")
            {
                return check::check(&text[next.start..]).map(|_| Rows::default());
            }
            self.check(text)?;
            self.check_room(text)?;
            execute::run(
                &self.checked[text],
                &self.store,
                parameters,
                deadline,
                self.gauge.as_ref(),
            )
        }));
        outcome.unwrap_or_else(|_| {
            fail(
                "DatabaseError.Statement.ExecutionFailed",
                "the statement met a fault in Sluicebox; please report it",
            )
        })
    }

    /// Runs and commits a statement, which may also be about the schema.
    pub fn run_alone(
        &mut self,
        text: &Arc<str>,
        parameters: &Map,
        deadline: Instant,
    ) -> Result<Rows> {
        if let Some((command, _)) = parser::parse_schema(text, &tokenize(text)?)? {
            self.check_room(text)?;
            return self.store.run_schema(command);
        }
        let outcome = self.run(text, parameters, deadline)?;
        self.store.commit().map(|()| outcome)
    }

    /// A full graph can still be read and deleted from, and its checkpoints can be locked.
    fn check_room(&self, text: &str) -> Result<()> {
        let Some(Err(full)) = self.gauge.as_ref().map(|gauge| gauge.check_room(self.disk_bytes))
        else {
            return Ok(());
        };
        let tokens = tokenize(text)?;
        let has = |word| tokens.iter().any(|token| token.is(word));
        if has("CREATE") || has("MERGE") || has("SET") && !names_bookkeeping(&tokens) {
            Err(full)
        } else {
            Ok(())
        }
    }

    fn check(&mut self, text: &Arc<str>) -> Result<()> {
        if !self.checked.contains_key(text) {
            let checked = check::check(text)?;
            if self.checked_bytes > limits::QUERY_CACHE_BYTES {
                (self.checked, self.checked_bytes) = Default::default();
            }
            self.checked_bytes += text.len();
            self.checked.insert(text.clone(), checked);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::SCANS;
    use crate::value::Value;

    #[test]
    fn nodes_are_scanned_once_for_each_index_and_not_for_each_lookup() {
        let folder = tempfile::tempdir().unwrap();
        let mut engine = Engine::open(Folder::open(folder.path()).unwrap(), None).unwrap();
        let deadline = Instant::now() + Duration::from_secs(3600);
        let merge = "MERGE (a:N {id: $id}) MERGE (b:N {id: $id / 2}) MERGE (a)-[:UP]->(b)".into();
        for id in 0..200 {
            engine.run(&merge, &[("id", Value::Int(id))].into(), deadline).unwrap();
        }
        assert_eq!(SCANS.get(), 2, "one for the key, and one for pairs of nodes");
        assert_eq!(engine.store.count("N"), 200);
    }
}
