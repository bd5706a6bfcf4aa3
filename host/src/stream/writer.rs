//! The last stage: gathers prepared batches into transactions.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::batch::Batch;
use super::bisect::Piece;
use super::commit::Committer;
use super::dead_letters::Excess;
use super::transaction_size::TransactionSize;
use super::{Counts, Failure, Stream, queue};
use crate::cypher::{self, Statement};
use crate::graph::{self, CheckpointUpdate};
use crate::limits;
use crate::message::positions_after;
use crate::quota::throttle::Throttle;

/// How often a stream with nothing to write looks for a seek, a wipe or an outage.
const IDLE_CHECK: Duration = Duration::from_secs(3);

/// While the batches of a backlog come this close together, a transaction waits for them, for up to `LINGER`.
const BACKLOG_GAP: Duration = Duration::from_millis(20);
const LINGER: Duration = Duration::from_millis(250);

/// A piece of a batch, or several that commit together. Its messages are not kept, as they would
/// double what a stream holds.
pub struct Prepared {
    statements: Vec<Statement>,
    pub entry: CheckpointUpdate,
    pub counts: Counts,
    pub weight: usize,
    lag: usize,
}

/// How a session's writes have ended.
#[derive(PartialEq)]
pub enum WriteEnd {
    /// Every batch that arrived is committed.
    Drained,
    /// Some are not, so a new session must read them again.
    Interrupted,
}

/// What a stream has learnt that outlasts a session.
pub struct Experience {
    pub transaction_size: TransactionSize,
    /// This many messages are to be written batch by batch, as the graph may refuse one of them.
    pub suspects: usize,
    pub excess: Excess,
}

struct Writer<'a> {
    committer: Committer<'a>,
    input: queue::Receiver<Prepared>,
    experience: &'a mut Experience,
    stop: CancellationToken,
    batch_size: usize,
    /// How many messages are committed, or were to be.
    taken: u64,
}

impl Prepared {
    pub fn new(piece: &Piece, batch: &Batch, statements: Vec<Statement>) -> Self {
        let messages = piece.messages.len() as u64;
        let (positions, batches) = match piece.is_last {
            true => (batch.positions.clone(), messages.min(1)),
            false => (positions_after(piece.messages), 0),
        };
        let letters = piece
            .letters
            .iter()
            .map(|letter| 2 * letter.message.weight() + letter.verdict.cause.len());
        Self {
            weight: cypher::weight(&statements) + letters.sum::<usize>(),
            statements,
            entry: CheckpointUpdate {
                positions,
                letters: piece.letters.clone(),
                ..CheckpointUpdate::default()
            },
            counts: Counts { messages, batches, ..Counts::default() },
            lag: batch.lag,
        }
    }
}

impl Stream {
    pub(super) async fn write_all(
        &mut self,
        input: queue::Receiver<Prepared>,
        experience: &mut Experience,
    ) -> Result<WriteEnd, Failure> {
        let before = self.progress.counts().messages;
        let stop = self.stop.clone();
        let batch_size = self.batching.size;
        let mut writer =
            Writer { committer: self.committer(), input, experience, stop, batch_size, taken: 0 };
        let outcome = writer.run().await;
        let settled = writer.committer.settle().await;
        let taken = writer.taken;
        let suspects = (taken - (self.progress.counts().messages - before)) as usize;
        match settled.map_err(Failure::from).and(outcome) {
            Err(failure) if failure.may_be_a_message() && suspects > 0 => {
                tracing::debug!(
                    "reading {suspects} messages again, to find the cause of: {failure}"
                );
                experience.suspects = suspects;
                if let Failure::Graph(graph::Error::TooLarge(_)) = failure {
                    experience.transaction_size.note_too_large(suspects);
                }
                Ok(WriteEnd::Interrupted)
            }
            other => other.map(|()| WriteEnd::Drained),
        }
    }
}

impl Writer<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let writing = self.committer.writing;
        let throttle = Throttle::new(writing.most_rate);
        // This is done by the time that the first batch is there.
        let _ = self.committer.schema().await?;
        while let Some(first) = await_next(&mut self.input, &mut self.committer, &self.stop).await?
        {
            let (Prepared { statements, entry, counts, .. }, excess) = self.gather(first).await;
            if !throttle.admit(counts.messages, &self.stop).await {
                break;
            }
            self.taken += counts.messages;
            let began = Instant::now();
            let written = self.committer.commit(&statements, entry, counts, writing.level).await?;
            drop(statements);
            if !self.committer.can_overlap() {
                self.committer.settle().await?;
            }
            self.experience.transaction_size.note(
                counts.messages as usize,
                began.elapsed(),
                &written,
            );
            self.experience.excess = self.committer.check_excess(excess)?;
        }
        Ok(())
    }

    /// It waits for more only under a backlog, so a quiet topic is never held back.
    async fn gather(&mut self, mut all: Prepared) -> (Prepared, Excess) {
        let began = Instant::now();
        let mut excess = self.experience.excess.after(all.counts.messages, &all.entry.letters);
        while self.experience.transaction_size.takes_more(all.counts.messages as usize, all.lag)
            && all.weight < limits::TRANSACTION_BYTES
            && !self.committer.dead_letters.is_flooded(excess)
        {
            let next = match self.input.next_if_ready() {
                None if all.lag >= self.batch_size && began.elapsed() < LINGER => {
                    tokio::time::timeout(BACKLOG_GAP, self.input.next()).await.ok().flatten()
                }
                ready => ready,
            };
            let Some(Prepared { statements, entry, counts, weight, lag }) = next else { break };
            excess = excess.after(counts.messages, &entry.letters);
            all.statements.extend(statements);
            all.entry.positions.extend(entry.positions);
            all.entry.letters.extend(entry.letters);
            all.counts += counts;
            all.lag = lag;
            all.weight += weight;
        }
        (all, excess)
    }
}

/// Nothing once the queue ends or the stream is stopped.
pub async fn await_next<T>(
    input: &mut queue::Receiver<T>,
    committer: &mut Committer<'_>,
    stop: &CancellationToken,
) -> graph::Result<Option<T>> {
    if let Some(ready) = input.next_if_ready() {
        return Ok(Some(ready));
    }
    committer.settle().await?;
    let waiting = async {
        loop {
            match tokio::time::timeout(IDLE_CHECK, input.next()).await {
                Ok(next) => return Ok(next),
                Err(_) => committer.store.check_claim().await?,
            }
        }
    };
    stop.run_until_cancelled(waiting).await.unwrap_or(Ok(None))
}
