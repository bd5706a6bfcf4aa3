//! Where Memgraph differs from Neo4j as a target.

use super::{Error, Graph, Result};
use crate::bolt::{Failure, Rows};
use crate::cypher::Dialect;
use crate::limits::TRANSACTION_TIME;
use crate::value::{Map, Temporal, Value};

/// In the metadata of a stream's transactions, so that hosts can tell each other's.
const MARK: &str = "sluicebox";

/// Nearly all of its errors have one of two codes, so the message decides.
pub(super) fn classify(failure: Failure, write: Option<usize>) -> Error {
    let says = |parts: &[&str]| parts.iter().any(|part| failure.message.contains(part));
    if says(&[
        "Cannot resolve conflicting transactions",
        "serialization error",
        "Cannot get shared access",
    ]) {
        Error::Conflict(failure)
    } else if says(&["Memory limit exceeded", "Transaction was asked to abort"]) {
        Error::TooLarge(failure)
    } else if says(&["You are not authorized"]) {
        Error::forbidden(&failure)
    } else if says(&[
        "Write queries",
        "SYNC replica",
        "still committed on the main",
        "Coordinator can run only",
    ]) || failure.code.contains(".Security.")
    {
        // A replica's error comes after the write has succeeded. The checkpoint settles that.
        // A coordinator answers while no main instance can be reached, as during a failover.
        Error::outage(&failure)
    } else if failure.code.contains(".ClientError.") || says(&["Unsupported conversion"]) {
        Error::Statement { failure, write }
    } else {
        Error::Conflict(failure)
    }
}

impl Graph {
    /// Refuses a server on which a transaction is not one.
    pub(super) async fn check_memgraph(&mut self) -> Result<()> {
        let version = self.ask_memgraph("SHOW VERSION").await.map_err(|error| match error {
            Error::Fatal(cause) => Error::Fatal(format!(
                "cannot check Memgraph's version and storage mode, which takes the right STATS: {cause}"
            )),
            other => other,
        })?;
        let version =
            version.records.first().and_then(|row| row.first()?.as_text()).unwrap_or_default();
        let numbers: Vec<u32> = version
            .split(['.', '+', '-'])
            .take(2)
            .map_while(|number| number.parse().ok())
            .collect();
        if numbers < vec![2, 13] {
            return Err(Error::Fatal(format!(
                "Memgraph {version} reports a commit before it has tried it. Upgrade it to 2.13 or later"
            )));
        }
        let storage = self
            .ask_memgraph(if numbers < vec![3, 11] {
                "SHOW STORAGE INFO"
            } else {
                "SHOW STORAGE INFO ON CURRENT DATABASE"
            })
            .await?;
        if storage
            .records
            .iter()
            .any(|row| row[..] == ["storage_mode".into(), "IN_MEMORY_ANALYTICAL".into()])
        {
            return Err(Error::Fatal("Memgraph is in analytical mode, where a rollback undoes nothing. Run `STORAGE MODE IN_MEMORY_TRANSACTIONAL` on it".into()));
        }
        Ok(())
    }

    /// Makes checkpoints unique.
    pub(super) async fn constrain_memgraph(&mut self) -> Result<()> {
        // Making either waits for all other transactions, and a constraint brings no index.
        for (show, create) in [
            (
                "SHOW CONSTRAINT INFO",
                "CREATE CONSTRAINT ON (n:_Sluicebox) ASSERT n._sluicebox_key IS UNIQUE",
            ),
            ("SHOW INDEX INFO", "CREATE INDEX ON :_Sluicebox(_sluicebox_key)"),
        ] {
            if !self
                .ask_memgraph(show)
                .await?
                .records
                .iter()
                .any(|row| row.contains(&"_Sluicebox".into()))
            {
                self.ask_memgraph(create).await?;
            }
        }
        Ok(())
    }

    pub(super) fn stream_transaction_options(&self) -> Map {
        let metadata = Map::from([(MARK, true.into())]);
        let mark =
            (self.dialect == Dialect::Memgraph).then(|| ("tx_metadata".into(), metadata.into()));
        self.transaction_options(TRANSACTION_TIME).iter().cloned().chain(mark).collect()
    }

    /// Whether another stream or host has a transaction open on Memgraph. Memgraph never ends an
    /// idle one, so that of a frozen host conflicts with its successor until its connection closes.
    pub async fn has_other_stream_writing(&mut self) -> bool {
        let is_ours = |value: &Value| value.as_map().is_some_and(|map| map.get(MARK).is_some());
        self.dialect == Dialect::Memgraph
            && (self.ask_memgraph("SHOW TRANSACTIONS").await)
                .is_ok_and(|all| all.records.iter().any(|row| row.iter().any(is_ours)))
    }

    async fn ask_memgraph(&mut self, query: &str) -> Result<Rows> {
        self.run(query, Map::default(), TRANSACTION_TIME).await.map_err(Error::in_bookkeeping)
    }

    /// Memgraph closes the connection on these values, which would look like an endless outage.
    pub(super) fn check_values(&self, parameters: &Map, write: Option<usize>) -> Result<()> {
        let mut values = parameters.iter().filter(|_| self.dialect == Dialect::Memgraph);
        let Some((name, kind)) = values.find_map(|(name, value)| Some((name, unreadable(value)?)))
        else {
            return Ok(());
        };
        let message = format!(
            "the parameter {name} holds a value of type {kind}, which Memgraph lacks; pass it as text"
        );
        Err(Error::Statement {
            failure: Failure::new("Memgraph.ClientError.Statement.TypeError", message),
            write,
        })
    }
}

fn unreadable(value: &Value) -> Option<&'static str> {
    match value {
        Value::Bytes(_) => Some(value.type_name()),
        Value::Temporal(temporal) if matches!(**temporal, Temporal::Time(..)) => {
            Some(value.type_name())
        }
        Value::List(items) => items.iter().find_map(unreadable),
        Value::Map(map) => map.iter().find_map(|(_, value)| unreadable(value)),
        _ => None,
    }
}
