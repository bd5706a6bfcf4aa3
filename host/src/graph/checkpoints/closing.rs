//! How a stream's transaction ends: with its bookkeeping, which fails unless this host may write.

use super::{CheckpointStore, Committed, FENCE, FIND, MOVE};
use crate::cypher::Write;
use crate::graph::{Error, Result, Transaction};
use crate::message::dead_letter::DeadLetter;
use crate::message::{Message, Positions};
use crate::value::Value;

/// What a transaction changes in the checkpoint store.
#[derive(Default)]
pub struct CheckpointUpdate {
    /// Where claimed partitions move to.
    pub positions: Positions,
    pub letters: Vec<DeadLetter>,
    /// Dead letters that go, as their messages are being tried again.
    pub retried: Vec<Message>,
}

/// Bookkeeping statements, each with the count that it must give, if any.
#[derive(Default)]
struct Closing(Vec<(Write, Option<usize>)>);

/// A transaction that lacks only its COMMIT.
pub struct Closed {
    positions: Positions,
    /// Where bookkeeping is not in the user's graph, it follows that COMMIT.
    later: Option<(Transaction, Closing)>,
}

impl Closing {
    async fn send(self, transaction: &mut Transaction) -> Result<()> {
        let (queued, (writes, counts)): (_, (_, Vec<_>)) =
            (transaction.queued(), self.0.into_iter().unzip());
        let results = transaction.send(writes).await.map_err(|error| match error {
            Error::Statement { write: Some(write), .. } if write >= queued => {
                error.in_bookkeeping()
            }
            other => other,
        })?;
        let found = results
            .iter()
            .map(|rows| rows.first().and_then(|row| row.first()).and_then(Value::as_int));
        let fits = found
            .zip(counts)
            .all(|(found, count)| count.is_none_or(|count| found == Some(count as i64)));
        if fits { Ok(()) } else { Err(Error::Fenced) }
    }
}

impl CheckpointStore {
    /// Sends what is queued, and then the entry. Every earlier commit must have been accepted.
    pub async fn close(
        &self,
        transaction: &mut Transaction,
        entry: &CheckpointUpdate,
    ) -> Result<Closed> {
        let mut closing = Closing::default();
        if entry.retried.is_empty() {
            closing.0.push(self.advance(&entry.positions));
            closing
                .0
                .extend(self.clear_replayed(&entry.positions).into_iter().map(|it| (it, None)));
        } else {
            closing.0.extend(
                self.delete_retried(&entry.retried)
                    .into_iter()
                    .zip([None, Some(entry.retried.len())]),
            );
        }
        if !entry.letters.is_empty() {
            closing.0.push((self.store_letters(&entry.letters), None));
        }
        let later = self.local_store.as_ref().map(|local_store| {
            (Transaction::new(local_store.by(None)), std::mem::take(&mut closing))
        });
        closing.send(transaction).await?;
        Ok(Closed { positions: entry.positions.clone(), later })
    }

    /// The store is free meanwhile.
    pub fn commit(
        &self,
        transaction: Transaction,
        Closed { positions, later }: Closed,
    ) -> impl Future<Output = Result<Committed>> + use<> {
        let graph_id = self.graph_id.clone();
        async {
            let connection = transaction.commit().await?.connection;
            if let Some((mut local_store, closing)) = later {
                closing.send(&mut local_store).await?;
                local_store.commit().await.map_err(Error::in_bookkeeping)?;
            }
            Ok(Committed { connection, positions, graph_id })
        }
    }

    /// Runs `movement`, which must give the count of `positions`.
    pub(super) async fn relocate(&mut self, movement: &str, positions: &Positions) -> Result<()> {
        let movement = self.write(movement, self.moves(positions));
        let closing = Closing(vec![(movement, Some(positions.len()))]);
        let mut transaction =
            Transaction::new(self.local_store.as_ref().unwrap_or(&self.graph).by(None));
        closing.send(&mut transaction).await?;
        transaction.commit().await.map(drop).map_err(Error::in_bookkeeping)
    }

    fn advance(&self, positions: &Positions) -> (Write, Option<usize>) {
        for (partition, to) in positions {
            let is_forward = self.claimed.get(partition).is_none_or(|from| from.next <= to.next);
            assert!(is_forward, "a transaction would move the checkpoint of {partition} back");
        }
        let query = format!("{FIND} {FENCE} {MOVE} RETURN count(c)");
        (self.write(&query, self.moves(positions)), Some(positions.len()))
    }
}
