//! The last stage: commits prepared batches, and then acknowledges them.

use std::time::{Duration, Instant};

use super::batch::Batch;
use super::narrow::Narrowing;
use super::prepare::Preparer;
use super::{Failure, Stream, queue};
use crate::cypher::{self, Level, Statement};
use crate::graph::{self, Committed};
use crate::limits;
use crate::message::{Message, Positions, positions_after};
use crate::transform::Fault;

/// Transactions grow while they take less than this, and shrink when they take twice as long.
const QUICK: Duration = Duration::from_secs(1);

/// How often a stream with nothing to write looks for a seek, a wipe or an outage.
const IDLE_CHECK: Duration = Duration::from_secs(3);

pub struct Prepared {
    batch: Batch,
    pub statements: Result<Vec<Statement>, Fault>,
    pub weight: usize,
}

/// Whole batches that commit together.
#[derive(Default)]
struct Transaction {
    messages: Vec<Message>,
    statements: Vec<Statement>,
    positions: Positions,
    batches: u64,
    weight: usize,
}

impl Prepared {
    pub fn new(statements: Result<Vec<Statement>, Fault>, batch: Batch) -> Self {
        let weight = batch.weight + cypher::weight(statements.as_deref().unwrap_or_default());
        Self { batch, statements, weight }
    }
}

impl Stream {
    /// Whether it committed all that came. If not, the session must end.
    pub(super) async fn write_all(
        &mut self,
        mut input: queue::Receiver<Prepared>,
    ) -> Result<bool, Failure> {
        let mut most_messages = 1;
        while let Some(first) = self.await_batch(&mut input).await? {
            // Only batches that are already waiting join in, so a trickle is never held back.
            let (mut transaction, mut next, mut faulty) =
                (Transaction::default(), Some(first), None);
            while let Some(Prepared { batch, statements, weight }) = next.take() {
                match statements {
                    Ok(statements) => transaction.statements.extend(statements),
                    Err(fault) => {
                        faulty = Some((batch, fault));
                        break;
                    }
                }
                transaction.batches += u64::from(!batch.messages.is_empty());
                transaction.messages.extend(batch.messages);
                transaction.positions.extend(batch.positions);
                transaction.weight += weight;
                if transaction.messages.len() < most_messages
                    && transaction.weight < limits::TRANSACTION_BYTES
                {
                    next = input.next_if_ready();
                }
            }

            let (Transaction { messages, statements, positions, batches, .. }, began) =
                (transaction, Instant::now());
            if let Err(error) =
                self.commit(messages.len(), &statements, positions, Level::Repeated).await
            {
                return self.write_carefully(&messages, error.into()).await.map(|()| false);
            }
            self.progress.finished_batches(batches);
            if let Some((batch, fault)) = faulty {
                return self.write_carefully(&batch.messages, fault.into()).await.map(|()| false);
            }
            if began.elapsed() < QUICK {
                most_messages =
                    limits::TRANSACTION_MESSAGES.min(most_messages.max(messages.len() * 4));
            } else if began.elapsed() > 2 * QUICK {
                most_messages = messages.len() / 2;
            }
        }
        Ok(true)
    }

    /// Nothing once the queue ends or the stream is stopped.
    async fn await_batch(
        &mut self,
        input: &mut queue::Receiver<Prepared>,
    ) -> graph::Result<Option<Prepared>> {
        let waiting = async {
            loop {
                match tokio::time::timeout(IDLE_CHECK, input.next()).await {
                    Ok(next) => return Ok(next),
                    Err(_) => self.ends.ledger.check_claim().await?,
                }
            }
        };
        self.stop.run_until_cancelled(waiting).await.unwrap_or(Ok(None))
    }

    /// After `failure` on these messages: commits them up to the one that is to blame, if any is.
    async fn write_carefully(
        &mut self,
        messages: &[Message],
        failure: Failure,
    ) -> Result<(), Failure> {
        if !failure.may_be_a_message() || messages.is_empty() {
            return Err(failure);
        }
        let cause = failure.to_string();
        let (mut search, mut preparer) =
            (Narrowing::new(messages, self.batching.size), Preparer::new(self.transform.clone()));
        // The graph's failure may be the plan's, so there each batch gets a try at level 0 first.
        if let Failure::Transform(_) = failure {
            let suspect = failure.suspect();
            search.failed(failure, suspect)?;
        }
        while let Some(piece) = search.piece().filter(|_| !self.stop.is_cancelled()) {
            let (failure, suspect) = match tokio::task::block_in_place(|| preparer.prepare(piece))
                .map_err(Failure::from)
            {
                Ok(statements) => match self
                    .commit(piece.len(), &statements, positions_after(piece), Level::Singly)
                    .await
                {
                    Ok(()) => {
                        search.succeeded();
                        continue;
                    }
                    Err(error @ graph::Error::Statement { write: Some(write), .. }) => {
                        (error.into(), statements[write].origin)
                    }
                    Err(error) => (error.into(), None),
                },
                Err(failure) => {
                    let suspect = failure.suspect();
                    (failure, suspect)
                }
            };
            preparer.replace_instance();
            search.failed(failure, suspect)?;
        }
        if search.piece().is_none() {
            self.progress.finished_batches(messages.len().div_ceil(self.batching.size) as u64);
            tracing::warn!(
                "{} messages failed together, but were written in smaller steps; a lower --batch-size may avoid that. The cause was: {cause}",
                messages.len()
            );
        }
        Ok(())
    }

    async fn commit(
        &mut self,
        messages: usize,
        statements: &[Statement],
        positions: Positions,
        level: Level,
    ) -> graph::Result<()> {
        if !positions.is_empty() {
            let writes = cypher::plan(statements, self.ends.ledger.dialect(), level);
            // If the process dies from here on, the next one finds the new positions in the graph.
            let committed = self.ends.ledger.commit(writes, positions).await?;
            self.acknowledge(&committed);
            self.progress.committed(messages, statements.len());
        }
        Ok(())
    }

    pub(super) fn acknowledge(&self, committed: &Committed) {
        self.ends.source.acknowledge(committed.positions(), committed.graph_id());
        self.progress.moved(committed.positions());
    }
}
