//! Bolt, for Memgraph's and Neo4j's clients. The token is the password.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use super::statements;
use crate::bolt::server::{self, Backend, Result};
use crate::bolt::{Failure, Rows};
use crate::limits;
use crate::service::{Error, Service, Session};
use crate::value::Map;

pub async fn serve(listener: TcpListener, service: Arc<Service>) -> ! {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let _ = socket.set_nodelay(true);
                tokio::spawn(server::serve(
                    socket,
                    Door { session: Session::new(service.clone()), logged_on: false },
                ));
            }
            Err(error) => {
                tracing::warn!("cannot accept a Bolt connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

struct Door {
    session: Session,
    logged_on: bool,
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
            _ => Self::new("Memgraph.ClientError.MemgraphError.MemgraphError", error),
        }
    }
}

impl Backend for Door {
    fn log_on(&mut self, login: &Map) -> Result<()> {
        self.session.service.authorize(login.field("credentials").as_text().unwrap_or_default())?;
        self.logged_on = true;
        Ok(())
    }

    async fn begin(&mut self, _: &Map) -> Result<()> {
        Ok(self.session.begin()?)
    }

    async fn run(&mut self, query: &Arc<str>, parameters: Map, options: &Map) -> Result<Rows> {
        // pymgclient sends these as statements.
        match &*query.trim().trim_end_matches(';').to_ascii_uppercase() {
            "BEGIN" => self.session.begin()?,
            "COMMIT" => self.session.commit().await?,
            "ROLLBACK" => self.session.rollback(),
            _ => {
                let millis = options
                    .field("tx_timeout")
                    .as_int()
                    .and_then(|millis| u32::try_from(millis).ok())
                    .filter(|millis| *millis > 0);
                let limit = Duration::from_millis(millis.unwrap_or(limits::QUERY_TIME_MS).into());
                return Ok(statements::execute(&mut self.session, query, parameters, limit).await?);
            }
        }
        Ok(Rows::default())
    }

    async fn commit(&mut self) -> Result<()> {
        Ok(self.session.commit().await?)
    }

    fn rollback(&mut self) {
        self.session.rollback();
    }

    fn interruption(&self, _: bool) -> impl Future<Output = Failure> {
        let logged_on = self.logged_on;
        async move {
            if logged_on {
                std::future::pending::<()>().await;
            }
            tokio::time::sleep(limits::CONNECT_TIME).await;
            Error::Unauthorized.into()
        }
    }
}
