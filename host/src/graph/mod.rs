//! The target graph, through one Bolt client whether it is Neo4j, Memgraph or embedded. It knows
//! no broker and no Wasm.

mod address;
mod checkpoints;
mod child;
mod error;
mod language;
mod memgraph;
mod schema;
mod server;
mod transaction;

use std::sync::Arc;
use std::time::Duration;

pub use address::{Address, PASSWORD_VARIABLE};
pub use checkpoints::{Checkpoint, CheckpointStore, CheckpointUpdate, Closed, Committed, Summary};
pub use error::Error;
pub use schema::Size;
pub use transaction::Transaction;

use tokio::time::timeout;

use self::language::Language;
use crate::bolt::client::{Connection, Flight, Most, Reply};
use crate::bolt::{Failure, Portion, Request, Rows};
use crate::cypher::{Answer, Dialect, Statement, Typed};
use crate::limits;
use crate::net::egress::Denied;
use crate::value::{Map, Value};

pub type Result<T> = std::result::Result<T, Error>;

/// Connects when it is used, and again after any trouble.
pub struct Graph {
    address: Address,
    connection: Option<Connection>,
    dialect: Dialect,
    language: Option<Language>,
    in_transaction: bool,
    /// The most that one statement may return.
    pub result_bytes: usize,
}

impl Graph {
    pub async fn open(address: Address) -> Result<Self> {
        let mut graph = Self {
            address,
            connection: None,
            dialect: Dialect::Embedded,
            language: None,
            in_transaction: false,
            result_bytes: usize::MAX,
        };
        graph.connection = Some(graph.connect().await?);
        Ok(graph)
    }

    pub async fn open_if(address: Option<Address>) -> Result<Option<Self>> {
        futures_util::future::OptionFuture::from(address.map(Self::open)).await.transpose()
    }

    fn is_embedded(&self) -> bool {
        matches!(self.address, Address::Embedded(_))
    }

    /// The same graph, by another connection.
    fn by(&self, connection: Option<Connection>) -> Self {
        Self { address: self.address.clone(), connection, in_transaction: false, ..*self }
    }

    pub async fn query(&mut self, typed: &Typed, parameters: Map, limit: Duration) -> Result<Rows> {
        let Some(printing) = &typed.printing else {
            return self.run_verbatim(typed.text.as_str().into(), parameters, limit).await;
        };
        let parameters = parameters.iter().chain(printing.strings.iter()).cloned().collect();
        let mut rows = self.run(&typed.text, parameters, limit).await?;
        for column in &mut rows.columns {
            if let Some(name) = printing.column_names.get(column) {
                *column = name.clone();
            }
        }
        Ok(rows)
    }

    /// Statements from here on share a transaction, until it is committed or one fails. Dropping
    /// the graph rolls it back.
    pub async fn begin(&mut self, limit: Duration) -> Result<()> {
        self.learn_language().await?;
        self.exchange(&[Request::Begin(self.transaction_options(limit))], limit).await?;
        self.in_transaction = true;
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.exchange(&[Request::Commit], limits::TRANSACTION_TIME).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Runs a statement as a stream would at level 0. Gives the graph's counts of what it changed,
    /// and whether it was unmatched.
    pub async fn try_out(&mut self, statement: &Statement) -> Result<(Map, bool)> {
        let write = statement.checked_write(0);
        let rows = self.run(&write.query, write.parameters, limits::TRANSACTION_TIME).await?;
        Ok((rows.changes, write.answer != Answer::Ignored && !rows.records.is_empty()))
    }

    async fn run(&mut self, query: &str, parameters: Map, limit: Duration) -> Result<Rows> {
        self.learn_language().await?;
        self.run_verbatim(self.in_language(query.into()), parameters, limit).await
    }

    async fn run_verbatim(
        &mut self,
        query: Arc<str>,
        parameters: Map,
        limit: Duration,
    ) -> Result<Rows> {
        self.check_values(&parameters, None)?;
        let extra =
            if self.in_transaction { Map::default() } else { self.transaction_options(limit) };
        let mut replies = self
            .exchange(
                &[Request::Run { query, parameters, extra }, Request::Pull(Portion::ALL)],
                limit,
            )
            .await?;
        let Reply { metadata, records } = replies.swap_remove(1);
        let head = &replies[0].metadata;
        let columns =
            head.field("fields").as_list().unwrap_or_default().iter().filter_map(Value::as_text);
        let changes = if let Value::Map(stats) = metadata.field("stats") {
            stats.clone()
        } else {
            Map::default()
        };
        Ok(Rows { columns: columns.map(Into::into).collect(), records, changes })
    }

    /// A flight in which every request must succeed.
    async fn exchange(&mut self, requests: &[Request], limit: Duration) -> Result<Vec<Reply>> {
        let was_in_transaction = std::mem::take(&mut self.in_transaction);
        let most = Most {
            message_bytes: limits::BOLT_MESSAGE_BYTES.min(self.result_bytes),
            record_bytes: self.result_bytes,
        };
        let Flight { replies, failure } = self.send(requests, limit, most).await?;
        self.in_transaction = was_in_transaction && failure.is_none();
        failure.map_or(Ok(replies), |failure| Err(Error::classify(failure, None)))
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
    async fn send(&mut self, requests: &[Request], limit: Duration, most: Most) -> Result<Flight> {
        let (mut connection, flight) = loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.connect().await?,
            };
            // The server ends a transaction at `limit`. This is for one that no longer answers.
            let flight = async { Ok(connection.send(requests, most).await) };
            let flight = match self.within(limit + limits::CONNECT_TIME, flight).await? {
                // The same statement would get the same answer, so waiting would not help.
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                    let failure = Failure::new("Sluicebox.ClientError.Statement.Unreadable", error);
                    return Err(Error::Statement { failure, write: None });
                }
                flight => flight.map_err(|error| self.unreachable(error))?,
            };
            let handed_over = flight.replies.is_empty()
                && flight.failure.as_ref().is_some_and(|failure| failure.code == Failure::CLOSING);
            if !handed_over {
                break (connection, flight);
            }
        };
        // A connection remembers that its password had expired, and may be to a member that no
        // longer leads.
        let is_outage = |failure: &Failure| {
            matches!(Error::classify(failure.clone(), None), Error::Unavailable(_))
        };
        let in_order = flight.failure.is_none()
            || !flight.failure.as_ref().is_some_and(is_outage) && {
                let reset = self
                    .within(limits::CONNECT_TIME, connection.send(&[Request::Reset], most))
                    .await;
                reset.is_ok_and(|reset| reset.failure.is_none())
            };
        self.connection = in_order.then_some(connection);
        Ok(flight)
    }

    async fn connect(&mut self) -> Result<Connection> {
        let server = match &self.address {
            Address::Embedded(embedded) => return embedded.connect().await,
            Address::Server(server) => server,
        };
        let (connection, greeting) = self.within(limits::CONNECT_TIME, server.connect()).await?;
        if let Some(failure) = greeting.failure {
            return Err(Error::Unavailable(format!(
                "{} refused the login ({failure}). Put the user in the address, as in neo4j://neo4j@host:7687, and the password in {}",
                self.address,
                server.password_place()
            )));
        }
        if self.dialect != Dialect::Memgraph {
            self.dialect =
                dialect(greeting.replies[0].metadata.field("server").as_text().unwrap_or_default());
        }
        Ok(connection)
    }

    async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = std::io::Result<T>>,
    ) -> Result<T> {
        match timeout(limit, work).await {
            Ok(Err(error)) if error.get_ref().is_some_and(|cause| cause.is::<Denied>()) => {
                Err(Error::Fatal(error.to_string()))
            }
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
    let version = agent.strip_prefix("Neo4j/").unwrap_or_default().split('.').take(2);
    match version.map_while(|number| number.parse().ok()).collect::<Vec<u32>>()[..] {
        _ if agent.contains("Memgraph") => Dialect::Memgraph,
        [4, _] | [5, ..23] => Dialect::EarlierNeo4j,
        _ => Dialect::Neo4j,
    }
}
