//! The pipeline. It does not know which source or graph it has.
//!
//! A stream runs in sessions. A session claims its partitions in the graph, reads from the
//! positions stored there, and gives a new instance of the transform all that it reads. Any
//! disturbance ends the session and drops all that was not committed, so there is one way to
//! recover from everything: the next session.

mod aside;
mod batch;
mod careful;
mod commit;
mod failure;
mod indexes;

mod pace;
mod plans;
mod prepare;
mod progress;
mod queue;
mod rest;
pub mod retry;
mod session;
mod sift;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use aside::{Aside, AsideOptions, LetterLog, OnError, OnUnmatched, Tolerance};
pub use batch::Batching;
pub use failure::Failure;
pub use pace::Writing;
pub use plans::{Plans, StatementPlan};
pub use prepare::{Job, Preparer, dry_run};
pub use progress::{Counts, Progress};
pub use sift::Sifter;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::commit::Committer;
use self::failure::Response;
use self::pace::Pace;
use self::writer::Experience;
use crate::graph::{Committed, Ledger, Summary};
use crate::message::{Positions, positions_after};
use crate::source::{Source, Start, Target};

/// The longest that a blocked stage takes to notice that it is no longer wanted.
const POLL: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// How long a broker gets to take our last offsets. The graph has them already.
const CLOSE_TIME: Duration = Duration::from_secs(3);

/// A source, and the graph that keeps its positions.
pub struct Ends {
    pub source: Arc<dyn Source>,
    pub ledger: Ledger,
}

pub struct Stream {
    pub ends: Ends,
    pub job: Job,
    pub batching: Batching,
    pub writing: Writing,
    pub aside: Aside,
    /// The start position that the user gave.
    pub start: Option<Start>,
    /// Ends the stream after this many batches with messages in them.
    pub batch_limit: Option<u64>,
    pub retries: Retries,
    pub progress: Arc<Progress>,
    /// Ends the stream once the open transaction is done.
    pub stop: CancellationToken,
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

impl Ends {
    /// The checkpoints that exist.
    pub async fn positions(&mut self) -> Result<Positions, Failure> {
        let partitions = self.ask(|source| source.partitions()).await?;
        Ok(self.ledger.read(&partitions).await?)
    }

    /// Gives every partition a checkpoint. Returns those that it already had.
    pub async fn establish(&mut self, start: Option<Start>) -> Result<Positions, Failure> {
        self.ledger.identify().await?;
        self.ask(|source| source.check_group()).await?;
        let stored = self.positions().await?;
        let known = stored.clone();
        let first = self.ask(move |source| source.first_positions(&known, start)).await?;
        self.ledger.establish(&first).await?;
        Ok(stored)
    }

    /// Any host that has these partitions writes nothing more from where it was.
    pub async fn seek(
        &mut self,
        target: Target,
        start: Option<Start>,
    ) -> Result<Positions, Failure> {
        let (positions, all) =
            self.ask(move |source| (source.locate(&target), source.partitions())).await;
        let positions = positions?;
        if positions.len() < all?.len() {
            self.establish(start).await?;
        }
        self.move_to(&positions).await?;
        Ok(positions)
    }

    pub async fn move_to(&mut self, positions: &Positions) -> Result<(), Failure> {
        self.stamp(positions).await?;
        Ok(self.ledger.seek(positions).await?)
    }

    /// Sets aside the messages at which the group's hosts have stopped, and returns them.
    pub async fn skip(&mut self) -> Result<Vec<Summary>, Failure> {
        let halts = self.ledger.halts().await?;
        let messages: Vec<_> = halts.iter().map(Summary::message).collect();
        let after = positions_after(&messages);
        self.ledger.skip(&after).await?;
        self.stamp(&after).await?;
        Ok(halts)
    }

    /// Otherwise an offset that someone else committed earlier would pass for a reset, and win.
    async fn stamp(&mut self, positions: &Positions) -> Result<(), Failure> {
        let (graph_id, positions) = (self.ledger.identify().await?, positions.clone());
        Ok(self.ask(move |source| source.stamp(&positions, &graph_id)).await?)
    }

    pub async fn close(self) {
        close(self.source).await;
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(Arc<dyn Source>) -> T + Send + 'static,
    ) -> T {
        let source = self.source.clone();
        blocking(move || question(source)).await
    }
}

impl Stream {
    /// Runs until the source ends, the stream is stopped, or a failure that waiting cannot mend.
    pub async fn run(&mut self) -> Result<(), Failure> {
        let (mut setbacks, mut conflicts) = (0, 0);
        let mut experience =
            Experience { pace: Pace::new(self.writing), suspects: 0, excess: Default::default() };
        while !self.stop.is_cancelled() {
            let (began, committed) = (Instant::now(), self.progress.counts().transactions);
            let response = match self.session(&mut experience).await {
                Ok(session::End::Finished) => break,
                Ok(session::End::Again) => Response::Restart,
                Err(failure) => failure.response(),
            };
            let fruitless = self.progress.counts().transactions == committed;
            setbacks = if fruitless { setbacks + 1 } else { 1 };
            conflicts = if fruitless { conflicts } else { 0 }
                + u32::from(matches!(response, Response::Retry(_)));
            if matches!(response, Response::Retry(_) | Response::Wait(_)) {
                self.progress.spend(|effort| effort.retries += 1);
            }
            let pause = match response {
                Response::Stop(failure) => match self.note_halt(&failure).await {
                    Ok(()) => return Err(failure),
                    Err(_) => backoff(setbacks + 3),
                },
                Response::Retry(cause) if conflicts > self.retries.count => {
                    return Err(Failure::Conflicts { tries: conflicts, cause: cause.to_string() });
                }
                Response::Retry(_) => {
                    experience.pace.note_conflict();
                    self.retries.interval
                }
                Response::Restart if began.elapsed() > LONGEST_BACKOFF => backoff(0),
                Response::Restart => backoff(setbacks.min(5)),
                Response::Wait(cause) => {
                    self.progress.waits_for(&cause);
                    backoff(setbacks + 3)
                }
            };
            self.pause(pause).await;
        }
        Ok(())
    }

    fn committer(&mut self) -> Committer<'_> {
        let source = Some(self.ends.source.clone());
        Committer::new(
            &mut self.ends.ledger,
            source,
            self.progress.clone(),
            self.job.allowance.clone(),
            self.writing,
            self.aside.clone(),
        )
    }

    /// Lets `stream skip` find the message. If this fails, the next session meets it again.
    async fn note_halt(&mut self, failure: &Failure) -> crate::graph::Result<()> {
        if let Failure::Message(letter) = failure {
            self.ends
                .ledger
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
            let _ = self.ends.ask(|source| source.stay()).await;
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

/// Longer after each setback, and at random, so that two hosts stop getting in each other's way.
pub fn backoff(setbacks: u32) -> Duration {
    let longest = Duration::from_millis(20) * ((1 << setbacks.min(10)) - 1);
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

/// Each stream has its own, so streams never rebalance each other.
pub fn default_group(tenant: &str, name: &str) -> String {
    format!("sluicebox.{tenant}.{name}")
}

/// Hosts may share a group only if this is the same. It leaves out the transform's content, so
/// that hosts can be upgraded one by one.
pub fn id(
    name: &str,
    transform: &str,
    settings: &crate::transform::Settings,
    graph_id: &str,
) -> String {
    let definition = serde_json::json!((name, transform, settings, graph_id));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(definition.to_string().as_bytes()))
}
