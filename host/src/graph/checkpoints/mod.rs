//! A stream's checkpoints, and the transactions that move them together with its data.
//!
//! A host claims a checkpoint by writing a random owner into it. Each transaction ends by locking the
//! checkpoint, and commits only if owner and position are as that host left them. So a host that
//! was replaced, or whose COMMIT went unanswered, can never write a message twice. With
//! at-least-once delivery that check follows the COMMIT of the data, so repeats are possible.

mod closing;
mod letters;
mod listing;
mod locks;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use self::closing::{CheckpointUpdate, Closed};
pub use self::letters::Summary;
pub use self::listing::Checkpoint;
use super::{Error, Graph, Result, Transaction};
use crate::bolt::client::Connection;
use crate::bolt::{Failure, Rows};
use crate::cypher::{Answer, Dialect, Write};
use crate::limits::TRANSACTION_TIME;
use crate::message::{Continuity, Identity, Partition, Position, Positions};
use crate::value::{Map, Text, Value};

/// The version of what this file stores in a graph.
const FORMAT: i64 = 1;

// Keys are reserved too, so that no user's `MATCH (n {key: ...})` can find a checkpoint.
const CONSTRAIN: &str = "CREATE CONSTRAINT _sluicebox_key IF NOT EXISTS FOR (n:_Sluicebox) REQUIRE n._sluicebox_key IS UNIQUE";
const IDENTIFY: &str = "MERGE (g:_Sluicebox {_sluicebox_key: 'graph'})
    ON CREATE SET g:_SluiceboxGraph, g._sluicebox_id = $id, g._sluicebox_format = $format
    RETURN g._sluicebox_id, g._sluicebox_format";
const STORED_FORMAT: &str =
    "MATCH (g:_Sluicebox {_sluicebox_key: 'graph'}) RETURN g._sluicebox_format";
const ESTABLISH: &str = "UNWIND $all AS p MERGE (c:_Sluicebox {_sluicebox_key: p.key})
    ON CREATE SET c:_SluiceboxCheckpoint, c._sluicebox_next = p.next, c._sluicebox_identity = p.identity,
    c._sluicebox_continuity = p.continuity, c._sluicebox_epoch = 0
    SET c._sluicebox_source = $source";
const MOVE: &str = "SET c._sluicebox_next = p.next, c._sluicebox_identity = p.identity,
    c._sluicebox_continuity = p.continuity";
const ERASE: &str = "MATCH (c:_Sluicebox) WHERE c._sluicebox_key STARTS WITH $prefix
    WITH c LIMIT 10000 DELETE c RETURN count(*)";
const FIND: &str = "UNWIND $all AS p MATCH (c:_Sluicebox {_sluicebox_key: p.key})";
const POSITION: &str = "c._sluicebox_next, c._sluicebox_identity, c._sluicebox_continuity";
const CLAIM: &str = "SET c._sluicebox_owner = $owner, c._sluicebox_epoch = c._sluicebox_epoch + 1,
    c._sluicebox_summary = null, c._sluicebox_content = null";
// The first SET takes the lock, so the WHERE reads what the last writer committed.
const FENCE: &str = "SET c._sluicebox_at = timestamp()
    WITH c, p WHERE c._sluicebox_owner = $owner AND c._sluicebox_next = p.from";
const VERIFY: &str = "WHERE c._sluicebox_owner = $owner AND c._sluicebox_next = p.next
    AND c._sluicebox_identity = p.identity RETURN count(c)";

pub struct CheckpointStore {
    graph: Graph,
    /// For at-least-once: a graph of this host's own, which has all the bookkeeping in its place.
    local_store: Option<Graph>,
    /// For when one transaction begins while another commits.
    spare: Option<Connection>,
    tenant: String,
    group: String,
    /// Its address, which lets a seek find it again.
    source: String,
    graph_id: Text,
    owner: Text,
    claimed: Positions,
    /// For each partition that had dead letters when it was claimed, by the start of their keys:
    /// the last of those keys.
    last_letters: HashMap<String, String>,
}

/// Proof that positions are durable in the graph. Only with it is the broker told.
pub struct Committed {
    positions: Positions,
    graph_id: Text,
    /// The one that it was committed on.
    connection: Option<Connection>,
}

impl Committed {
    pub fn positions(&self) -> &Positions {
        &self.positions
    }

    pub fn graph_id(&self) -> &str {
        &self.graph_id
    }
}

/// What the keys of all a tenant's checkpoints and letters start with.
fn tenant_prefix(tenant: &str) -> Value {
    format!("[{},", serde_json::json!(tenant)).into()
}

fn random_id() -> Text {
    uuid::Uuid::new_v4().simple().to_string().into()
}

impl Graph {
    /// Deletes all checkpoints and dead letters of a tenant.
    pub async fn erase_bookkeeping(&mut self, tenant: &str) -> Result<()> {
        let prefix: Map = [("prefix", tenant_prefix(tenant))].into();
        let deleted_any =
            |rows: Rows| rows.records.first().is_some_and(|row| row[..] != [Value::Int(0)]);
        while deleted_any(self.run(ERASE, prefix.clone(), TRANSACTION_TIME).await?) {}
        Ok(())
    }
}

impl CheckpointStore {
    pub fn new(
        graph: Graph,
        local_store: Option<Graph>,
        tenant: &str,
        group: &str,
        source: String,
    ) -> Self {
        Self {
            graph,
            local_store,
            spare: None,
            tenant: tenant.into(),
            group: group.into(),
            source,
            graph_id: Text::default(),
            owner: Text::default(),
            claimed: Positions::new(),
            last_letters: HashMap::new(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.graph.dialect
    }

    /// The embedded graph answers it only between transactions.
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// Makes the graph ready for checkpoints, and returns its id. For at-least-once into a graph
    /// server there is none, as each host has its own checkpoints.
    pub async fn identify(&mut self) -> Result<Text> {
        if self.graph.dialect != Dialect::Memgraph || self.local_store.is_some() {
            match self.run(CONSTRAIN, Map::default()).await {
                // Memgraph can be told to call itself Neo4j, but its errors give it away.
                Err(error) if error.to_string().contains("(Memgraph.") => {
                    self.graph.dialect = Dialect::Memgraph
                }
                other => drop(other?),
            }
        }
        if self.graph.dialect == Dialect::Memgraph {
            self.graph.check_memgraph().await?;
            if self.local_store.is_none() {
                self.graph.constrain_memgraph().await?;
            }
        }
        let rows = self
            .run(IDENTIFY, [("id", random_id().into()), ("format", FORMAT.into())].into())
            .await?;
        match rows.first().map(|row| &row[..]) {
            Some([_, Value::Int(FORMAT)])
                if self.local_store.is_some() && !self.graph.is_embedded() => {}
            Some([Value::Text(id), Value::Int(FORMAT)]) => self.graph_id = id.clone(),
            Some([_, Value::Int(format)]) if *format > FORMAT => return Err(later(*format)),
            _ => return Err(damaged("the graph's id")),
        }
        Ok(self.graph_id.clone())
    }

    /// For what does without [`Self::identify`], which writes.
    async fn check_format(&mut self) -> Result<()> {
        let rows = self.run(STORED_FORMAT, Map::default()).await?;
        let format = rows.first().and_then(|row| row[0].as_int());
        format.filter(|format| *format > FORMAT).map_or(Ok(()), |format| Err(later(format)))
    }

    /// The checkpoints that exist for these partitions.
    pub async fn read(&mut self, partitions: &[Arc<Partition>]) -> Result<Positions> {
        self.report(&format!("{FIND} RETURN p.index, {POSITION}"), partitions).await
    }

    /// Makes checkpoints, all or none. One that another host has just made is left as it is.
    pub async fn establish(&mut self, positions: &Positions) -> Result<()> {
        if !positions.is_empty() {
            self.run(ESTABLISH, self.moves(positions)).await?;
        }
        Ok(())
    }

    /// Moves checkpoints, or makes them. Whoever had claimed them can write no more.
    pub async fn seek(&mut self, positions: &Positions) -> Result<()> {
        self.owner = random_id();
        self.relocate(
            &format!("{ESTABLISH} {CLAIM} {MOVE}, c._sluicebox_at = timestamp() RETURN count(c)"),
            positions,
        )
        .await
    }

    /// The same for claimed partitions, which stay claimed. It fails if they no longer are.
    pub async fn reset(&mut self, positions: &Positions) -> Result<Committed> {
        if !positions.is_empty() {
            self.relocate(&format!("{FIND} {FENCE} {MOVE} RETURN count(c)"), positions).await?;
            self.claimed.extend(positions.clone());
        }
        Ok(Committed {
            positions: self.claimed.clone(),
            graph_id: self.graph_id.clone(),
            connection: None,
        })
    }

    /// Takes these partitions over, and gives up all others. It waits for any transaction that
    /// holds them, so it also settles a COMMIT whose answer was lost.
    pub async fn claim(&mut self, partitions: &[Arc<Partition>]) -> Result<Positions> {
        self.owner = random_id();
        self.spare = None;
        let mut partitions = partitions.to_vec();
        // One lock order for all hosts.
        partitions.sort();
        self.claimed =
            self.report(&format!("{FIND} {CLAIM} RETURN p.index, {POSITION}"), &partitions).await?;
        if self.claimed.len() < partitions.len() {
            return Err(Error::Fenced);
        }
        self.last_letters = self.find_last_letters().await?;
        Ok(self.claimed.clone())
    }

    /// Fails unless all that was claimed is as this host left it.
    pub async fn check_claim(&mut self) -> Result<()> {
        let rows = self.run(&format!("{FIND} {VERIFY}"), self.moves(&self.claimed)).await?;
        if counts(&rows, &self.claimed) { Ok(()) } else { Err(Error::Fenced) }
    }

    pub fn begin(&mut self) -> Transaction {
        let connection = self.graph.connection.take().or_else(|| self.spare.take());
        Transaction::new(self.graph.by(connection))
    }

    pub fn accept(&mut self, committed: Committed) {
        self.claimed.extend(committed.positions);
        self.take_back(committed.connection);
    }

    pub async fn roll_back(&mut self, transaction: Transaction) -> Result<()> {
        transaction.roll_back().await.map(|graph| self.take_back(graph.connection))
    }

    /// What is really behind the `error` of a transaction that is now rolled back.
    pub async fn attribute(&mut self, error: Error, entry: &CheckpointUpdate) -> Error {
        if !matches!(error, Error::Fenced | Error::Statement { .. }) || !entry.retried.is_empty() {
            return error;
        }
        match (self.check_claim().await, error) {
            // A replaced host's writes may well clash with its successor's.
            (Err(error), _) => error,
            (Ok(()), Error::Fenced) => tampered(),
            (Ok(()), error) => error,
        }
    }

    fn take_back(&mut self, connection: Option<Connection>) {
        if let Some(connection) = connection {
            self.spare = self.graph.connection.replace(connection);
        }
    }

    /// Our own statements can be repeated, and hosts that start together get in each other's way.
    async fn run(&mut self, query: &str, parameters: Map) -> Result<Vec<Arc<[Value]>>> {
        let graph = self.local_store.as_mut().unwrap_or(&mut self.graph);
        let query = graph.dialect.planned_once(query);
        let mut tries = 1;
        loop {
            match graph.run(&query, parameters.clone(), TRANSACTION_TIME).await {
                Err(Error::Conflict(_) | Error::Statement { .. }) if tries < 5 => tries += 1,
                rows => return rows.map(|rows| rows.records).map_err(Error::in_bookkeeping),
            }
            tokio::time::sleep(Duration::from_millis(rand::random_range(20..200))).await;
        }
    }

    fn write(&self, query: &str, parameters: Map) -> Write {
        let query = self.local_store.as_ref().unwrap_or(&self.graph).dialect.planned_once(query);
        Write { query, parameters, answer: Answer::Records }
    }

    async fn report(&mut self, query: &str, partitions: &[Arc<Partition>]) -> Result<Positions> {
        let entry = |(partition, index): (&Arc<Partition>, i64)| {
            Map::from([("key", self.key(partition).into()), ("index", index.into())])
        };
        let all = partitions.iter().zip(0..).map(entry).collect();
        let rows =
            self.run(query, [("all", all), ("owner", self.owner.clone().into())].into()).await?;
        let entry = |row: &Arc<[Value]>| {
            let partition = partitions.get(row.first()?.as_int()? as usize)?;
            Some((partition.clone(), position(&row[1..])?))
        };
        rows.iter()
            .map(entry)
            .collect::<Option<_>>()
            .ok_or_else(|| damaged(&format!("a checkpoint of group {}", self.group)))
    }

    fn moves(&self, positions: &Positions) -> Map {
        let entry = |(partition, to): (&Arc<Partition>, &Position)| {
            Map::from([
                ("key", self.key(partition).into()),
                ("letter", self.letter_key(partition, *to).1.into()),
                ("continuity", stored_continuity(*to).into()),
                ("from", self.claimed.get(partition).map(|from| from.next).into()),
                ("next", to.next.into()),
                ("identity", format!("{:x}", to.identity.0).into()),
            ])
        };
        [
            ("all", positions.iter().map(entry).collect()),
            ("owner", self.owner.clone().into()),
            ("source", self.source.as_str().into()),
        ]
        .into()
    }

    /// JSON, so that no two sets of names make one key.
    fn key(&self, partition: &Partition) -> String {
        let parts =
            (&self.tenant, &self.group, partition.kind.name(), &partition.topic, partition.number);
        serde_json::json!(parts).to_string()
    }

    /// What the keys of all the group's checkpoints and letters start with.
    fn prefix(&self) -> Value {
        format!("[{},{},", serde_json::json!(self.tenant), serde_json::json!(self.group)).into()
    }
}

/// It names the offset that it is for, as release 0.2.0 moves a checkpoint and leaves this as it is.
fn stored_continuity(Position { next, continuity, .. }: Position) -> Option<String> {
    match continuity {
        Continuity::Unknown => None,
        Continuity::LeaderEpoch(epoch) => Some(format!("{next}:{epoch}")),
        Continuity::Held => Some(format!("{next}:held")),
    }
}

/// From the columns of [`POSITION`].
fn position(columns: &[Value]) -> Option<Position> {
    let [Value::Int(next), Value::Text(identity), continuity, ..] = columns else { return None };
    let continuity = continuity.as_text().and_then(|text| text.strip_prefix(&format!("{next}:")));
    let continuity = match continuity {
        None => Continuity::Unknown,
        Some("held") => Continuity::Held,
        Some(epoch) => Continuity::LeaderEpoch(epoch.parse().ok()?),
    };
    Some(Position {
        next: *next,
        identity: Identity(u128::from_str_radix(identity, 16).ok()?),
        continuity,
    })
}

/// Whether a statement's count is that of all these checkpoints.
fn counts(rows: &[Arc<[Value]>], positions: &Positions) -> bool {
    rows.first().is_some_and(|row| row[..] == [Value::Int(positions.len() as i64)])
}

fn later(format: i64) -> Error {
    Error::Fatal(format!(
        "the graph's checkpoints have format {format}, from a later release. Upgrade Sluicebox"
    ))
}

fn damaged(what: &str) -> Error {
    Error::Fatal(format!(
        "{what} was changed by something other than Sluicebox. Restore the graph, or delete its _Sluicebox nodes and pass --start"
    ))
}

fn tampered() -> Error {
    let message = "the statement would change or delete the stream's checkpoint. Give the nodes that it matches a label".into();
    Error::Statement { failure: Failure { code: String::new(), message }, write: None }
}
