//! One client's turn at the graph.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use crate::bolt::server::{self, Backend, Result};
use crate::bolt::{Failure, Rows};
use crate::cypher::evaluate::error::Error;
use crate::limits;
use crate::value::Map;

/// Transactions take turns, in order of arrival. Dropping one rolls it back.
struct Transaction {
    engine: OwnedMutexGuard<Engine>,
    deadline: Instant,
}

struct Session {
    engine: Arc<Mutex<Engine>>,
    transaction: Option<Transaction>,
    closing: CancellationToken,
}

pub async fn serve(
    socket: UnixStream,
    engine: Arc<Mutex<Engine>>,
    closing: CancellationToken,
) -> io::Result<()> {
    server::serve(socket, Session { engine, transaction: None, closing }).await
}

impl Backend for Session {
    /// The socket is in a folder that only its owner can enter.
    fn log_on(&mut self, _: &Map) -> Result<()> {
        Ok(())
    }

    async fn begin(&mut self, options: &Map) -> Result<()> {
        if self.transaction.is_some() {
            return Err(server::out_of_place());
        }
        self.transaction = Some(self.take_turn(options).await?);
        Ok(())
    }

    async fn run(&mut self, query: &Arc<str>, parameters: Map, options: &Map) -> Result<Rows> {
        if let Some(Transaction { engine, deadline }) = &mut self.transaction {
            return engine.run(query, &parameters, deadline.into_std()).map_err(failure);
        }
        let Transaction { engine, deadline } = &mut self.take_turn(options).await?;
        engine.run_alone(query, &parameters, deadline.into_std()).map_err(failure)
    }

    async fn commit(&mut self) -> Result<()> {
        self.transaction
            .take()
            .ok_or_else(server::out_of_place)?
            .engine
            .store
            .commit()
            .map_err(failure)
    }

    fn rollback(&mut self) {
        self.transaction = None;
    }

    async fn interruption(&self, has_unread_result: bool) -> Failure {
        match &self.transaction {
            // A client that has frozen loses its turn.
            Some(transaction) => {
                tokio::time::sleep_until(transaction.deadline).await;
                Failure::new(
                    "Neo.ClientError.Transaction.TransactionTimedOut",
                    "the transaction ran out of time",
                )
            }
            None if has_unread_result => std::future::pending().await,
            None => {
                self.closing.cancelled().await;
                closing()
            }
        }
    }
}

impl Session {
    async fn take_turn(&self, options: &Map) -> Result<Transaction> {
        let millis =
            options.field("tx_timeout").as_int().and_then(|millis| u32::try_from(millis).ok());
        let limit =
            millis.map_or(limits::TRANSACTION_TIME, |millis| Duration::from_millis(millis.into()));
        let mut engine = self.engine.clone().lock_owned().await;
        if !engine.begin() {
            self.closing.cancel();
            return Err(closing());
        }
        Ok(Transaction { engine, deadline: Instant::now() + limit })
    }
}

/// The client then asks the next process.
fn closing() -> Failure {
    Failure::new(Failure::CLOSING, "the embedded graph is closing")
}

pub fn failure(error: Error) -> Failure {
    match error {
        Error::Failed(code, message) => Failure::new(&format!("Neo.{code}"), message),
        Error::Unsupported(what) => Failure::new(
            super::UNSUPPORTED,
            format_args!(
                "the embedded graph does not support {what}. See docs/embedded-graph.md, or write to Neo4j with --to"
            ),
        ),
        Error::Enough => unreachable!("a projection let its own signal escape"),
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.engine.store.rollback();
    }
}
