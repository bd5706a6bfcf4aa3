//! Fixes the version of Cypher in which Neo4j reads our statements.
//!
//! The policy knows Cypher 5 and Cypher 25. A later version could give the same text another
//! meaning, and could become a database's default at any upgrade.

use std::sync::Arc;

use super::{Error, Graph, Result};
use crate::bolt::{Portion, Request};
use crate::cypher::Dialect;
use crate::limits::TRANSACTION_TIME;
use crate::value::Map;

/// Cypher 5 has no LET.
const PROBE: &str = "EXPLAIN LET x = 1 RETURN x";

#[derive(Clone, Copy)]
pub(super) enum Language {
    Cypher5,
    Cypher25,
}

impl Graph {
    /// Learns the database's default version, which is the one that its users write. Call it
    /// outside a transaction.
    pub(super) async fn learn_language(&mut self) -> Result<()> {
        if self.dialect != Dialect::Neo4j || self.language.is_some() {
            return Ok(());
        }
        // On a server that has just started, the first statement also loads the planner.
        let extra = self.transaction_options(TRANSACTION_TIME);
        let probe = Request::Run { query: PROBE.into(), parameters: Map::default(), extra };
        match self.exchange(&[probe, Request::Discard(Portion::ALL)], TRANSACTION_TIME).await {
            Ok(_) => self.language = Some(Language::Cypher25),
            // Memgraph can be told to call itself Neo4j, but its errors give it away.
            Err(Error::Statement { failure, .. }) if failure.is_memgraphs() => {
                self.dialect = Dialect::Memgraph;
            }
            Err(Error::Statement { .. }) => self.language = Some(Language::Cypher5),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Other graphs than Neo4j 5.23 and later have one language, and no way to name it.
    pub(super) fn in_language(&self, statement: Arc<str>) -> Arc<str> {
        match self.language.filter(|_| self.dialect == Dialect::Neo4j) {
            Some(Language::Cypher5) => format!("CYPHER 5 {statement}").into(),
            Some(Language::Cypher25) => format!("CYPHER 25 {statement}").into(),
            None => statement,
        }
    }
}
