//! The pipeline. It does not know which source or graph it has.
//!
//! A stream runs in sessions. A session claims its partitions in the graph, reads from the
//! positions stored there, and gives a new instance of the transform all that it reads. Any
//! disturbance ends the session and drops all that was not committed, so there is one way to
//! recover from everything: the next session.

mod batch;
mod batch_by_batch;
mod bisect;
mod commit;
mod dead_letters;
mod definition;
mod dry_run;
mod endpoints;
mod failure;
mod idle_trim;
mod indexes;
mod options;
mod overlap;
mod plans;
mod prepare;
mod progress;
mod queue;
pub mod retry;
mod session;
mod transaction_size;
mod workers;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use batch::{Batch, Batching};
pub use dead_letters::{
    DeadLetterOptions, DeadLetterPolicy, LetterLog, OnError, OnUnmatched, Tolerance,
};
pub use definition::{Definition, Graphs, SourceDefinition, default_group};
pub use dry_run::{DryRun, Effects, Planned, Transformed};
pub use endpoints::Endpoints;
pub use failure::Failure;
pub use options::{BATCH_INTERVAL_MS, BATCH_SIZE, TransformLimits, WriteOptions};
pub use plans::{Plans, StatementPlan};
pub use prepare::Job;
pub use progress::{Counts, Progress};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
pub use transaction_size::Writing;

use self::bisect::Bisector;
use self::commit::Committer;
use self::failure::Response;
use self::prepare::Preparer;
use self::session::SessionEnd;
use self::transaction_size::TransactionSize;
use self::writer::Experience;
use crate::graph::{self, Committed};
use crate::source::{Source, Start};

/// The longest that a blocked stage takes to notice that it is no longer wanted.
const POLL: Duration = Duration::from_millis(100);
const BLOCKED: &str = "another stream or host has a transaction open that conflicts with this one's. If that host is frozen, end it";
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// How long a broker gets to take our last offsets. The graph has them already.
const CLOSE_TIME: Duration = Duration::from_secs(3);

pub struct Stream {
    pub endpoints: Endpoints,
    pub job: Job,
    pub batching: Batching,
    pub writing: Writing,
    pub dead_letters: DeadLetterPolicy,
    /// The start position that the user gave.
    pub start: Option<Start>,
    /// Ends the stream after this many batches with messages in them.
    pub batch_limit: Option<u64>,
    pub retries: Retries,
    pub progress: Arc<Progress>,
    /// Ends the stream once the open transaction is done.
    pub stop: CancellationToken,
}

#[derive(PartialEq)]
pub enum Outcome {
    /// It has committed all up to the source's end, or to its batch limit.
    Finished,
    Stopped,
}

/// For transactions that conflict with others.
#[derive(Clone, Copy)]
pub struct Retries {
    pub count: u32,
    pub interval: Duration,
}

impl Retries {
    pub const DEFAULT: Self = Self { count: 30, interval: Duration::from_millis(500) };
}

impl Stream {
    /// Runs until the source ends, the stream is stopped, or a failure that waiting cannot mend.
    pub async fn run(&mut self) -> Result<Outcome, Failure> {
        let mut failed_sessions = 0;
        let mut conflicts = 0;
        let mut experience = Experience {
            transaction_size: TransactionSize::new(self.writing),
            suspects: 0,
            excess: Default::default(),
        };
        while !self.stop.is_cancelled() {
            let began = Instant::now();
            let committed = self.progress.counts().transactions;
            let response = match self.session(&mut experience).await {
                Ok(SessionEnd::Finished) => return Ok(Outcome::Finished),
                Ok(SessionEnd::Stopped) => break,
                Ok(SessionEnd::Restart) => Response::Restart,
                Err(failure) => failure.response(),
            };
            let response = match response {
                Response::Retry(_)
                    if conflicts >= self.retries.count
                        && self.endpoints.store.graph().has_other_stream_writing().await =>
                {
                    Response::Wait(graph::Error::Unavailable(BLOCKED.into()).into())
                }
                other => other,
            };
            let fruitless = self.progress.counts().transactions == committed;
            failed_sessions = if fruitless { failed_sessions + 1 } else { 1 };
            conflicts = if fruitless { conflicts } else { 0 }
                + u32::from(matches!(response, Response::Retry(_)));
            if matches!(response, Response::Retry(_) | Response::Wait(_)) {
                self.progress.spend(|effort| effort.retries += 1);
            }
            let pause = match response {
                Response::Stop(failure) => match self.note_halt(&failure).await {
                    Ok(()) => return Err(failure),
                    Err(_) => backoff(failed_sessions + 3),
                },
                Response::Retry(cause) if conflicts > self.retries.count => {
                    return Err(Failure::Conflicts { tries: conflicts, cause: cause.to_string() });
                }
                Response::Retry(_) => {
                    experience.transaction_size.note_conflict();
                    self.retries.interval
                }
                Response::Restart if began.elapsed() > LONGEST_BACKOFF => backoff(0),
                Response::Restart => backoff(failed_sessions.min(5)),
                Response::Wait(cause) => {
                    self.progress.waits_for(&cause);
                    backoff(failed_sessions + 3)
                }
            };
            self.pause(pause).await;
        }
        Ok(Outcome::Stopped)
    }

    fn committer(&mut self) -> Committer<'_> {
        let source = Some(self.endpoints.source.clone());
        Committer::new(
            &mut self.endpoints.store,
            source,
            self.progress.clone(),
            self.job.allowance.clone(),
            self.writing,
            self.dead_letters.clone(),
        )
    }

    /// Lets `stream skip` find the message. If this fails, the next session meets it again.
    async fn note_halt(&mut self, failure: &Failure) -> graph::Result<()> {
        if let Failure::Message(letter) = failure {
            self.endpoints
                .store
                .halt(letter)
                .await
                .inspect_err(|cause| self.progress.waits_for(cause))?;
        }
        Ok(())
    }

    /// Meanwhile the stream keeps its place in its group.
    async fn pause(&self, time: Duration) {
        let until = Instant::now() + time;
        while !self.stop.is_cancelled()
            && let Some(left) = until.checked_duration_since(Instant::now())
        {
            tokio::time::sleep(left.min(POLL)).await;
            // The next session meets any lasting error again.
            let _ = self.endpoints.ask(|source| source.stay()).await;
        }
    }
}

fn acknowledge(source: &dyn Source, progress: &Progress, committed: &Committed) {
    source.acknowledge(committed.positions(), committed.graph_id());
    progress.moved(committed.positions());
}

/// Dropping a broker's client can block without end, so that is left to another thread.
pub async fn close(source: Arc<dyn Source>) {
    let (closed, closing) = tokio::sync::oneshot::channel();
    spawn_blocking(move || {
        source.close();
        let _ = closed.send(());
    });
    let _ = tokio::time::timeout(CLOSE_TIME, closing).await;
}

/// Longer after each failed session, and at random, so that two hosts stop getting in each other's way.
pub fn backoff(failed_sessions: u32) -> Duration {
    let longest = Duration::from_millis(20) * ((1 << failed_sessions.min(10)) - 1);
    longest.min(LONGEST_BACKOFF).mul_f64(rand::random_range(0.5..1.0))
}

/// Runs work that blocks. What it logs belongs to the same stream.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(spawn_blocking(work)).await
}

fn spawn_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work))
}

async fn joined<T>(task: JoinHandle<T>) -> T {
    task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
