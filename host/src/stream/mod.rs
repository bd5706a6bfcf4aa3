//! The pipeline. It does not know which source or graph it has.
//!
//! A stream runs in sessions. A session claims its partitions in the graph, reads from the
//! positions stored there, and gives a new instance of the transform all that it reads. Any
//! disturbance ends the session and drops all that was not committed, so there is one way to
//! recover from everything: the next session.

mod batch;
mod failure;
mod narrow;
mod prepare;
mod progress;
mod queue;
mod session;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use batch::Batching;
pub use failure::Failure;
pub use prepare::dry_run;
pub use progress::Progress;
use tokio_util::sync::CancellationToken;

use self::failure::Response;
use crate::graph::Ledger;
use crate::message::Positions;
use crate::source::{Source, Start};
use crate::transform::Transform;

/// The longest that a blocked stage takes to notice that it is no longer wanted.
const POLL: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

pub struct Stream<'a> {
    pub source: Arc<dyn Source>,
    pub transform: Arc<dyn Transform>,
    pub ledger: &'a mut Ledger,
    pub batching: Batching,
    pub progress: Arc<Progress>,
    /// Ends the stream once the open transaction is done.
    pub stop: CancellationToken,
}

impl Stream<'_> {
    /// Gives every partition a checkpoint. Returns those that it already had.
    pub async fn establish(&mut self, start: Option<Start>) -> Result<Positions, Failure> {
        let partitions = self.ask(|source| source.partitions()).await?;
        let stored = self.ledger.read(&partitions).await?;
        if stored.len() < partitions.len() {
            let known = stored.clone();
            let first = self.ask(move |source| source.first_positions(&known, start)).await?;
            self.ledger.establish(&first).await?;
        }
        Ok(stored)
    }

    /// Runs until the source ends, the stream is stopped, or a failure that waiting cannot mend.
    pub async fn run(&mut self) -> Result<(), Failure> {
        let mut setbacks = 0;
        while !self.stop.is_cancelled() {
            let (began, committed) = (Instant::now(), self.progress.transactions());
            let response = match self.session().await {
                Ok(session::End::Finished) => break,
                Ok(session::End::Again) => Response::Restart,
                Err(failure) => failure.response(),
            };
            let fruitless = self.progress.transactions() == committed;
            match response {
                Response::Stop(failure) => return Err(failure),
                Response::Restart if !fruitless || began.elapsed() > LONGEST_BACKOFF => {
                    setbacks = 0
                }
                Response::Restart => setbacks = (setbacks + 1).min(5),
                Response::Wait(cause) => {
                    setbacks = if fruitless { (setbacks + 1).max(4) } else { 4 };
                    tracing::warn!("{cause}. Nothing is lost; trying again");
                }
            }
            self.back_off(setbacks).await;
        }
        Ok(())
    }

    /// Waits longer after each setback, at random, so that two hosts stop getting in each
    /// other's way. Meanwhile the stream keeps its place in its group.
    async fn back_off(&self, setbacks: u32) {
        let longest =
            LONGEST_BACKOFF.min(Duration::from_millis(20) * ((1 << setbacks.min(10)) - 1));
        let until = Instant::now() + longest.mul_f64(rand::random_range(0.5..1.0));
        while !self.stop.is_cancelled()
            && let Some(left) = until.checked_duration_since(Instant::now())
        {
            tokio::time::sleep(left.min(POLL)).await;
            // The next session meets any lasting error again.
            let _ = self.ask(|source| source.assignment(Duration::ZERO)).await;
        }
    }

    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(Arc<dyn Source>) -> T + Send + 'static,
    ) -> T {
        let source = self.source.clone();
        joined(tokio::task::spawn_blocking(move || question(source))).await
    }
}

async fn joined<T>(task: tokio::task::JoinHandle<T>) -> T {
    task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
