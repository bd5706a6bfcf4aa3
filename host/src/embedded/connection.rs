//! One client's requests, and its turn at the graph.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::engine::{Engine, Outcome};
use super::error::{Error, Result, fail};
use crate::bolt::server::Peer;
use crate::bolt::{Failure, Request, Response};
use crate::limits;
use crate::value::{Map, Value};

/// Transactions take turns, in order of arrival. Dropping one rolls it back.
struct Transaction {
    engine: OwnedMutexGuard<Engine>,
    deadline: Instant,
}

struct Session {
    peer: Peer<UnixStream>,
    engine: Arc<Mutex<Engine>>,
    transaction: Option<Transaction>,
    unread: Option<Outcome>,
    failed: bool,
}

/// The socket is in a folder that only its owner can enter, so there is no login.
pub async fn serve(
    socket: UnixStream,
    engine: Arc<Mutex<Engine>>,
    closing: CancellationToken,
) -> io::Result<()> {
    let mut session = Session {
        peer: Peer::accept(socket).await?,
        engine,
        transaction: None,
        unread: None,
        failed: false,
    };
    loop {
        let request = match &session.transaction {
            // A client that has frozen loses its connection, and with it its turn.
            Some(transaction) => timeout_at(transaction.deadline, session.peer.request()).await??,
            None if session.unread.is_some() => session.peer.request().await?,
            None => {
                session.peer.flush().await?;
                let Some(request) = closing.run_until_cancelled(session.peer.request()).await
                else {
                    let message = "the embedded graph is closing".into();
                    session.peer.respond(Response::Failure(Failure {
                        code: Failure::CLOSING.into(),
                        message,
                    }));
                    return session.peer.flush().await;
                };
                request?
            }
        };
        let response = match request {
            Request::Reset | Request::Rollback
                if !session.failed || matches!(request, Request::Reset) =>
            {
                (session.transaction, session.unread, session.failed) = (None, None, false);
                Response::Success(Map::default())
            }
            _ if session.failed => Response::Ignored,
            request => match session.answer(request).await {
                Ok(metadata) => Response::Success(metadata),
                Err(Error::Failed(failure)) => {
                    (session.transaction, session.failed) = (None, true);
                    Response::Failure(*failure)
                }
                Err(Error::Enough) => unreachable!("a projection let its own signal escape"),
            },
        };
        session.peer.respond(response);
    }
}

impl Session {
    async fn answer(&mut self, request: Request) -> Result<Map> {
        match (request, &mut self.transaction) {
            (Request::Hello(_), None) => {
                return Ok(
                    [("server", concat!("Sluicebox/", env!("CARGO_PKG_VERSION")).into())].into()
                );
            }
            (Request::Logon(_), None) => {}
            (Request::Begin(options), None) => self.transaction = Some(self.begin(&options).await),
            (Request::Run { query, parameters, extra }, open) => {
                let outcome = match open {
                    Some(Transaction { engine, deadline }) => {
                        engine.run(&query, &parameters, deadline.into_std())?
                    }
                    None => {
                        let Transaction { engine, deadline } = &mut self.begin(&extra).await;
                        engine.run_alone(&query, &parameters, deadline.into_std())?
                    }
                };
                let fields = outcome.columns.iter().cloned().collect();
                self.unread = Some(outcome);
                return Ok([("fields", fields)].into());
            }
            (request @ (Request::Pull | Request::Discard), _) if self.unread.is_some() => {
                let Outcome { rows, changes, .. } = self.unread.take().unwrap_or_default();
                if let Request::Pull = request {
                    rows.into_iter().for_each(|row| self.peer.respond(Response::Record(row)));
                }
                return Ok([("stats", changes.into()), ("has_more", Value::Bool(false))].into());
            }
            (Request::Commit, Some(transaction)) => {
                transaction.engine.store.commit()?;
                self.transaction = None;
            }
            _ => {
                return fail(
                    "ClientError.Request.Invalid",
                    "that request is not allowed in this state",
                );
            }
        }
        Ok(Map::default())
    }

    async fn begin(&self, options: &Map) -> Transaction {
        let millis =
            options.field("tx_timeout").as_int().and_then(|millis| u32::try_from(millis).ok());
        let limit =
            millis.map_or(limits::TRANSACTION_TIME, |millis| Duration::from_millis(millis.into()));
        Transaction {
            engine: self.engine.clone().lock_owned().await,
            deadline: Instant::now() + limit,
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.engine.store.rollback();
    }
}
