//! One client's Cypher, on its way to the tenant's graph.

use std::time::Duration;

use super::auth::Right;
use super::caller::Caller;
use super::error::{Error, Result};
use super::settings::bytes;
use crate::bolt::Rows;
use crate::cypher::Typed;
use crate::graph::{self, Graph};
use crate::limits;
use crate::value::Map;

const WRITE: &str = "run Cypher that writes";

pub struct CypherSession {
    pub caller: Caller,
    address: graph::Address,
    graph: Option<Graph>,
    transaction: Transaction,
    /// The audit log has the first write of each session.
    has_written: bool,
    pub has_wiped: bool,
}

#[derive(PartialEq)]
enum Transaction {
    None,
    /// The graph hears of it at its first write. Some clients begin one for every read and leave
    /// it open, which on the embedded graph would hold up all streams.
    Announced,
    Open,
}

impl CypherSession {
    pub fn new(caller: Caller) -> Self {
        Self {
            address: caller.tenant.connections().default_graph().clone(),
            caller,
            graph: None,
            transaction: Transaction::None,
            has_written: false,
            has_wiped: false,
        }
    }

    /// A session on the graph that this stream writes to.
    pub fn for_stream(caller: Caller, stream: &str) -> Result<Self> {
        Ok(Self {
            address: caller.tenant.streams().graph_to_query(stream, &caller.grant)?,
            ..Self::new(caller)
        })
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
            (Transaction::Open, Some(graph)) => {
                self.caller.read(Right::Operate, WRITE, async { Ok(graph.commit().await?) }).await
            }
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
        let caller = self.caller.clone();
        let typed = caller.work(|| {
            if caller.grant.right() == Right::Operator {
                Ok(Typed::trusted(text))
            } else {
                Typed::vetted(text)
            }
        });
        let typed = typed.map_err(|cause| {
            Error::Forbidden(format!(
                "the statement is refused: {cause}. If it is meant so, only the operator may run it"
            ))
        })?;
        let (right, action) = match &typed.puzzle {
            Some(puzzle) => {
                (Right::Operate, &*format!("run Cypher that is not known to only read ({puzzle})"))
            }
            None if typed.writes => (Right::Operate, WRITE),
            None => (Right::View, "read the graph"),
        };
        // A graph rolls back what is dropped, so a statement need not run to its end.
        let result = tokio::select! {
            result = caller.read(right, action, self.send(&typed, parameters, limit)) => result,
            ended = caller.ended() => Err(ended),
        };
        self.has_wiped |= typed.wipes;
        if typed.writes && !self.has_written {
            caller.note(WRITE, "", &result);
            self.has_written = result.is_ok();
        }
        result
    }

    async fn send(&mut self, typed: &Typed, parameters: Map, limit: Duration) -> Result<Rows> {
        let quotas = self.caller.quotas();
        let graph = match &mut self.graph {
            Some(graph) => graph,
            none => none.insert(Graph::open(self.address.clone()).await?),
        };
        graph.result_bytes = bytes(quotas.result_mib);
        if self.transaction == Transaction::Announced && typed.writes {
            graph.begin(quotas.query_time(limits::TRANSACTION_TIME)).await?;
            self.transaction = Transaction::Open;
        }
        Ok(graph.query(typed, parameters, quotas.query_time(limit)).await?)
    }
}
