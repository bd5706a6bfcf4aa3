//! Bolt, for Memgraph's and Neo4j's clients. The token is the password, and a tenant is
//! a database.

use std::sync::Arc;
use std::time::Duration;

use super::listener::Listener;
use super::statements;
use crate::bolt::server::{self, Backend, Result};
use crate::bolt::{Failure, Rows};
use crate::limits;
use crate::service::{CypherSession, Error, Service, USUAL_DATABASES, bytes};
use crate::value::Map;

pub async fn serve(listener: Listener, service: Arc<Service>) {
    listener
        .run(move |socket| {
            server::serve(socket, Client { service: service.clone(), session: None })
        })
        .await
}

struct Client {
    service: Arc<Service>,
    /// Once the client has logged on, with the database that it last named.
    session: Option<(CypherSession, String)>,
}

/// Only the graph's own failures can be of a class that drivers retry.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Graph(failure) => failure,
            Error::Unauthorized => Self::new(
                "Neo.ClientError.Security.Unauthorized",
                format_args!("{error}; give it as the password"),
            ),
            Error::Forbidden(_) => Self::new("Neo.ClientError.Security.Forbidden", error),
            _ => Self::new("Memgraph.ClientError.MemgraphError.MemgraphError", error),
        }
    }
}

impl Client {
    /// The session for the database that these options name, unless a transaction is open.
    fn session(&mut self, options: &Map) -> Result<&mut CypherSession> {
        let (session, current) = self.session.as_mut().ok_or(Error::Unauthorized)?;
        let wanted = options.field("db").as_text().filter(|name| !USUAL_DATABASES.contains(name));
        if !session.is_in_transaction() && wanted.unwrap_or_default() != current {
            *session = CypherSession::new(session.caller.visit(wanted)?);
            *current = wanted.unwrap_or_default().into();
        }
        Ok(session)
    }
}

impl Backend for Client {
    fn log_on(&mut self, login: &Map) -> Result<()> {
        self.session = None;
        let caller =
            self.service.admit(login.field("credentials").as_text().unwrap_or_default(), None)?;
        self.session = Some((CypherSession::new(caller), String::new()));
        Ok(())
    }

    async fn begin(&mut self, options: &Map) -> Result<()> {
        Ok(self.session(options)?.begin()?)
    }

    async fn run(&mut self, query: &Arc<str>, parameters: Map, options: &Map) -> Result<Rows> {
        let session = self.session(options)?;
        session.caller.count_request()?;
        // pymgclient sends these as statements.
        match &*query.trim().trim_end_matches(';').to_ascii_uppercase() {
            "BEGIN" => session.begin()?,
            "COMMIT" => session.commit().await?,
            "ROLLBACK" => session.rollback(),
            _ => {
                let millis = options
                    .field("tx_timeout")
                    .as_int()
                    .and_then(|millis| u32::try_from(millis).ok())
                    .filter(|millis| *millis > 0);
                let limit = Duration::from_millis(millis.unwrap_or(limits::QUERY_TIME_MS).into());
                return Ok(statements::execute(session, query, parameters, limit).await?);
            }
        }
        Ok(Rows::default())
    }

    async fn commit(&mut self) -> Result<()> {
        Ok(self.session(&Map::default())?.commit().await?)
    }

    fn rollback(&mut self) {
        self.session.iter_mut().for_each(|(session, _)| session.rollback());
    }

    fn request_bytes(&self) -> usize {
        let quota = self
            .session
            .as_ref()
            .map_or(0, |(session, _)| bytes(session.caller.quotas().request_mib));
        quota.min(limits::BOLT_MESSAGE_BYTES)
    }

    fn interruption(&self, _: bool) -> impl Future<Output = Failure> {
        let caller = self.session.as_ref().map(|(session, _)| session.caller.clone());
        async move {
            if let Some(caller) = caller {
                return caller.ended().await.into();
            }
            tokio::time::sleep(limits::CONNECT_TIME).await;
            Error::Unauthorized.into()
        }
    }
}
