//! Runs the transform ahead of the writes, on one thread or on several. Batches leave in the order
//! in which they came.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;

use super::batch::Batch;
use super::bisect::Bisector;
use super::idle_trim::{IdleTrim, QUIET};
use super::prepare::Preparer;
use super::writer::Prepared;
use super::{Failure, Stream, Tolerance, joined, queue, spawn_blocking};
use crate::cypher::Level;

/// What a session's workers share.
struct Workers {
    input: Mutex<Input>,
    output: queue::Sender<Prepared>,
    tolerance: Tolerance,
    level: Option<Level>,
    /// Cancelled when the session is over, or a worker has ended before the input did.
    ended: CancellationToken,
}

struct Input {
    batches: queue::Receiver<Batch>,
    /// Says when the latest batch that was taken has been handed on.
    latest: Option<oneshot::Receiver<()>>,
}

/// A batch's place in the order. Dropping it holds back all later batches for good.
struct Turn {
    previous: Option<oneshot::Receiver<()>>,
    next: oneshot::Sender<()>,
}

impl Stream {
    /// The result is the failure at the earliest message, if there is one.
    pub(super) fn spawn_workers(
        &self,
        batches: queue::Receiver<Batch>,
        output: queue::Sender<Prepared>,
        over: &CancellationToken,
    ) -> impl Future<Output = Result<(), Failure>> + use<> {
        let workers = Arc::new(Workers {
            input: Mutex::new(Input { batches, latest: None }),
            output,
            tolerance: self.dead_letters.tolerance,
            level: self.writing.level,
            ended: over.child_token(),
        });
        let spawn = |_| {
            let workers = workers.clone();
            let preparer = self.preparer(workers.ended.clone());
            spawn_blocking(move || workers.work(preparer))
        };
        let running = Vec::from_iter((0..self.job.workers).map(spawn));
        async {
            let mut outcome = Ok(());
            for worker in running {
                outcome = outcome.and(joined(worker).await);
            }
            outcome
        }
    }
}

impl Workers {
    fn work(&self, mut preparer: Preparer) -> Result<(), Failure> {
        let ends_the_others = self.ended.drop_guard_ref();
        let mut idle_trim = IdleTrim::new();
        loop {
            let next = self.ended.run_until_cancelled(self.take());
            let next =
                Handle::current().block_on(async { tokio::time::timeout(QUIET, next).await });
            idle_trim.note(next.is_ok());
            let Ok(next) = next else { continue };
            let Some((batch, mut turn)) = next.flatten() else { break };
            let mut bisector = Bisector::new(&batch.messages, self.tolerance, self.level);
            loop {
                let piece = bisector.next(&mut preparer, || true);
                if !turn.wait() {
                    return Ok(());
                }
                let Some(mut piece) = piece? else { break };
                let statements = std::mem::take(&mut piece.statements);
                let prepared = Prepared::new(&piece, &batch, statements);
                let weight = prepared.weight;
                if !self.output.send(prepared, weight) {
                    return Ok(());
                }
            }
            // The bisector may have left part of the batch out, so no later one may follow.
            if self.ended.is_cancelled() {
                return Ok(());
            }
            bisector.finish();
            let _ = turn.next.send(());
        }
        ends_the_others.disarm();
        Ok(())
    }

    async fn take(&self) -> Option<(Batch, Turn)> {
        let mut input = self.input.lock().await;
        let batch = input.batches.next().await?;
        let (next, handed_on) = oneshot::channel();
        Some((batch, Turn { previous: input.latest.replace(handed_on), next }))
    }
}

impl Turn {
    /// Blocks until all earlier batches are handed on. False if one never will be.
    fn wait(&mut self) -> bool {
        self.previous.take().is_none_or(|previous| Handle::current().block_on(previous).is_ok())
    }
}
