//! The last stage: gathers prepared batches into transactions.

use std::time::{Duration, Instant};

use super::batch::Batch;
use super::commit::Committer;
use super::pace::{Pace, Throttle};
use super::{Counts, Failure, Stream, careful, queue};
use crate::cypher::{self, Statement};
use crate::message::{Message, Positions};
use crate::transform::Fault;
use crate::{graph, limits};

/// How often a stream with nothing to write looks for a seek, a wipe or an outage.
const IDLE_CHECK: Duration = Duration::from_secs(3);

/// While the batches of a backlog come this close together, a transaction waits for them, for up to `LINGER`.
const BACKLOG_GAP: Duration = Duration::from_millis(20);
const LINGER: Duration = Duration::from_millis(250);

/// One batch, or several that commit together.
pub struct Prepared {
    work: Work,
    positions: Positions,
    counts: Counts,
    pub weight: usize,
    lag: usize,
}

enum Work {
    Statements(Vec<Statement>),
    /// One of these messages may have to be blamed. Others are not kept, as they would double
    /// what a stream holds.
    Suspect(Vec<Message>, Result<Vec<Statement>, Fault>),
}

/// What outlasts a session.
pub struct Experience {
    pub pace: Pace,
    /// So many messages failed together. They are read again, and written batch by batch.
    pub suspects: usize,
}

struct Writer<'a> {
    committer: Committer<'a>,
    input: queue::Receiver<Prepared>,
    /// Taken from the queue, but not for the transaction that was being gathered.
    held: Option<Prepared>,
    pace: &'a mut Pace,
    /// How many messages are committed, or were to be without being kept.
    taken: u64,
}

impl Prepared {
    pub fn new(statements: Result<Vec<Statement>, Fault>, batch: Batch, is_suspect: bool) -> Self {
        let messages = batch.messages.len() as u64;
        let counts = Counts { messages, batches: messages.min(1), ..Counts::default() };
        let weight = cypher::weight(statements.as_deref().unwrap_or_default());
        let (work, weight) = match statements {
            Ok(statements) if !is_suspect => (Work::Statements(statements), weight),
            other => (Work::Suspect(batch.messages, other), weight + batch.weight),
        };
        Self { work, positions: batch.positions, counts, weight, lag: batch.lag }
    }
}

impl Stream {
    /// Whether it committed all that came. If not, the session must end.
    pub(super) async fn write_all(
        &mut self,
        input: queue::Receiver<Prepared>,
        Experience { pace, suspects }: &mut Experience,
    ) -> Result<bool, Failure> {
        let before = self.progress.counts().messages;
        let mut writer =
            Writer { committer: Committer::new(self), input, held: None, pace, taken: 0 };
        let outcome = writer.run().await;
        let (settled, taken) = (writer.committer.settle().await, writer.taken);
        let committed = self.progress.counts().messages - before;
        *suspects = suspects.saturating_sub(committed as usize);
        match settled.map_err(Failure::from).and(outcome) {
            Err(failure) if failure.may_be_a_message() && taken > committed => {
                *suspects = (taken - committed) as usize;
                tracing::debug!(
                    "reading {suspects} messages again, to find the cause of: {failure}"
                );
                if let Failure::Graph(graph::Error::TooLarge(_)) = failure {
                    pace.note_too_large(*suspects);
                }
                Ok(false)
            }
            other => other,
        }
    }
}

impl Writer<'_> {
    async fn run(&mut self) -> Result<bool, Failure> {
        let (writing, stop) = (self.committer.stream.writing, self.committer.stream.stop.clone());
        let mut throttle = Throttle::new(writing.most_rate);
        // This is done by the time that the first batch is there.
        let _ = self.committer.indexes.schema(self.committer.stream).await?;
        while let Some(first) = self.await_batch().await? {
            let Prepared { work, positions, counts, .. } = self.gather(first).await;
            if !throttle.admit(counts.messages, &stop).await {
                break;
            }
            match work {
                Work::Statements(statements) => {
                    self.taken += counts.messages;
                    let began = Instant::now();
                    let written = self
                        .committer
                        .commit(&statements, positions, counts, writing.level)
                        .await?;
                    drop(statements);
                    if !self.committer.can_overlap() {
                        self.committer.settle().await?;
                    }
                    self.pace.note(counts.messages as usize, began.elapsed(), &written);
                }
                Work::Suspect(messages, statements) => {
                    if !careful::write(
                        &mut self.committer,
                        &messages,
                        statements,
                        positions,
                        counts,
                    )
                    .await?
                    {
                        return Ok(false);
                    }
                    self.taken += counts.messages;
                }
            }
        }
        Ok(true)
    }

    /// It waits for more only under a backlog, so a trickle is never held back.
    async fn gather(&mut self, mut all: Prepared) -> Prepared {
        let began = Instant::now();
        while let Work::Statements(statements) = &mut all.work
            && self.pace.takes_more(all.counts.messages as usize, all.lag)
            && all.weight < limits::TRANSACTION_BYTES
        {
            let next = match self.input.next_if_ready() {
                None if all.lag >= self.committer.stream.batching.size
                    && began.elapsed() < LINGER =>
                {
                    tokio::time::timeout(BACKLOG_GAP, self.input.next()).await.ok().flatten()
                }
                ready => ready,
            };
            match next {
                Some(Prepared { work: Work::Statements(more), positions, counts, weight, lag }) => {
                    statements.extend(more);
                    all.positions.extend(positions);
                    all.counts += counts;
                    all.lag = lag;
                    all.weight += weight;
                }
                other => {
                    self.held = other;
                    break;
                }
            }
        }
        all
    }

    /// Nothing once the queue ends or the stream is stopped.
    async fn await_batch(&mut self) -> graph::Result<Option<Prepared>> {
        if let Some(ready) = self.held.take().or_else(|| self.input.next_if_ready()) {
            return Ok(Some(ready));
        }
        self.committer.settle().await?;
        let Stream { stop, ends, .. } = &mut *self.committer.stream;
        let waiting = async {
            loop {
                match tokio::time::timeout(IDLE_CHECK, self.input.next()).await {
                    Ok(next) => return Ok(next),
                    Err(_) => ends.ledger.check_claim().await?,
                }
            }
        };
        stop.run_until_cancelled(waiting).await.unwrap_or(Ok(None))
    }
}
