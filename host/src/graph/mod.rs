//! The target graph, through one Bolt client whether it is Neo4j or embedded. It knows no broker
//! and no Wasm.

mod address;
mod child;
mod error;
mod ledger;

use std::sync::Arc;
use std::time::Duration;

pub use address::{Address, Server};
pub use error::Error;
pub use ledger::{Committed, Ledger};

use tokio::time::timeout;

use crate::bolt::client::{Connection, Flight, Reply};
use crate::bolt::{Failure, Request};
use crate::cypher::Dialect;
use crate::limits;
use crate::value::{Map, Value};

pub type Result<T> = std::result::Result<T, Error>;

/// Connects when it is used, and again after any trouble.
pub struct Graph {
    address: Address,
    connection: Option<Connection>,
    child: child::Child,
    dialect: Dialect,
}

pub struct Rows {
    pub columns: Vec<String>,
    pub records: Vec<Arc<[Value]>>,
    /// Counts such as `nodes-created`.
    pub changes: Map,
}

impl Graph {
    pub async fn open(address: Address) -> Result<Self> {
        let mut graph = Self {
            address,
            connection: None,
            child: child::Child::default(),
            dialect: Dialect::ScopedCall,
        };
        graph.connection = Some(graph.connect().await?);
        Ok(graph)
    }

    /// Lets an embedded graph that this process started put its files in order.
    pub async fn close(mut self) {
        self.connection = None;
        self.child.stop().await;
    }

    /// Runs one statement in a transaction of its own.
    pub async fn run(&mut self, query: &str, parameters: Map, limit: Duration) -> Result<Rows> {
        let run = Request::Run {
            query: query.into(),
            parameters,
            extra: self.transaction_options(limit),
        };
        let Flight { mut replies, failure } = self.send(&[run, Request::Pull], limit).await?;
        if let Some(failure) = failure {
            return Err(Error::classify(failure, None));
        }
        let (Reply { metadata, records }, head) = (replies.swap_remove(1), &replies[0].metadata);
        let columns =
            head.field("fields").as_list().unwrap_or_default().iter().filter_map(Value::as_text);
        let changes = if let Value::Map(stats) = metadata.field("stats") {
            stats.clone()
        } else {
            Map::default()
        };
        Ok(Rows { columns: columns.map(String::from).collect(), records, changes })
    }

    fn transaction_options(&self, limit: Duration) -> Map {
        let database = if let Address::Server(server) = &self.address {
            server.database.as_deref()
        } else {
            None
        };
        let options =
            [("tx_timeout", Value::Int(limit.as_millis() as i64)), ("db", database.into())];
        options.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }

    /// One flight. The connection is kept only if it is left in order, so dropping this future
    /// rolls back whatever was not committed.
    async fn send(&mut self, requests: &[Request], limit: Duration) -> Result<Flight> {
        let (mut connection, flight) = loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.connect().await?,
            };
            // The server ends a transaction at `limit`. This is for one that no longer answers.
            let flight =
                self.within(limit + limits::CONNECT_TIME, connection.send(requests)).await?;
            let handed_over = flight.replies.is_empty()
                && flight.failure.as_ref().is_some_and(|failure| failure.code == Failure::CLOSING);
            if !handed_over {
                break (connection, flight);
            }
        };
        let in_order = flight.failure.is_none() || {
            let reset = self.within(limits::CONNECT_TIME, connection.send(&[Request::Reset])).await;
            reset.is_ok_and(|reset| reset.failure.is_none())
        };
        self.connection = in_order.then_some(connection);
        Ok(flight)
    }

    async fn connect(&mut self) -> Result<Connection> {
        let server = match &self.address {
            Address::Embedded(folder) => return self.child.connect(folder).await,
            Address::Server(server) => server,
        };
        let (connection, greeting) = self.within(limits::CONNECT_TIME, server.connect()).await?;
        if let Some(failure) = greeting.failure {
            return Err(Error::Unavailable(format!(
                "{} refused the login ({failure}). Put the user in the address, as in neo4j://neo4j@host:7687, and the password in {}",
                self.address,
                address::PASSWORD_VARIABLE
            )));
        }
        self.dialect =
            dialect(greeting.replies[0].metadata.field("server").as_text().unwrap_or_default());
        Ok(connection)
    }

    async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = std::io::Result<T>>,
    ) -> Result<T> {
        match timeout(limit, work).await {
            Ok(result) => result.map_err(|error| self.unreachable(error)),
            Err(_) => Err(self.unreachable(format_args!("no answer in {} s", limit.as_secs()))),
        }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!(
            "cannot reach {}: {cause}. Check the address, and that the graph is running",
            self.address
        ))
    }
}

/// `agent` is such as `Neo4j/5.26.0`.
fn dialect(agent: &str) -> Dialect {
    match agent.strip_prefix("Neo4j/5.").and_then(|rest| rest.split('.').next()?.parse().ok()) {
        Some(..23u32) => Dialect::ImportingWith,
        _ => Dialect::ScopedCall,
    }
}
