//! One client's Cypher, on its way to the service's graph.

use std::sync::Arc;
use std::time::Duration;

use super::{Error, Result, Service};
use crate::bolt::Rows;
use crate::graph::Graph;
use crate::value::Map;
use crate::{cypher, limits};

pub struct Session {
    pub service: Arc<Service>,
    graph: Option<Graph>,
    transaction: Transaction,
}

#[derive(PartialEq)]
enum Transaction {
    None,
    /// The graph hears of it at its first write. Some clients begin one for every read and leave
    /// it open, which on the embedded graph would hold up all streams.
    Announced,
    Open,
}

impl Session {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, graph: None, transaction: Transaction::None }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.transaction != Transaction::None
    }

    pub fn begin(&mut self) -> Result<()> {
        if self.is_in_transaction() {
            return Err(Error::invalid("Nested transactions are not supported."));
        }
        self.transaction = Transaction::Announced;
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        match (std::mem::replace(&mut self.transaction, Transaction::None), &mut self.graph) {
            (Transaction::None, _) => Err(Error::invalid("No current transaction to commit.")),
            (Transaction::Open, Some(graph)) => Ok(graph.commit().await?),
            _ => Ok(()),
        }
    }

    /// Call it after any failure, too.
    pub fn rollback(&mut self) {
        if std::mem::replace(&mut self.transaction, Transaction::None) == Transaction::Open {
            self.graph = None;
        }
    }

    pub async fn query(&mut self, text: &str, parameters: Map, limit: Duration) -> Result<Rows> {
        let graph = match &mut self.graph {
            Some(graph) => graph,
            none => none.insert(Graph::open(self.service.graph_address(None)?).await?),
        };
        if self.transaction == Transaction::Announced && !cypher::only_reads(text) {
            graph.begin(limits::TRANSACTION_TIME).await?;
            self.transaction = Transaction::Open;
        }
        Ok(graph.query(text, parameters, limit).await?)
    }
}
