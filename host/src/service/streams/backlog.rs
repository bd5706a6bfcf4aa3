//! What waits for each stream. Unlike the list of streams, it takes trips to graphs and brokers.

use std::collections::BTreeMap;
use std::time::Instant;

use futures_util::{StreamExt, stream};

use super::Streams;
use super::status::{StreamState, StreamStatus};
use crate::limits;

/// The streams that are asked about at one time.
const AT_ONCE: usize = 4;

/// By stream. It is nothing where it is not known.
pub type Backlogs = BTreeMap<String, Option<u64>>;

impl Streams {
    pub async fn lags(&self) -> Backlogs {
        self.survey(|status| async { self.with_stored_positions(status).await.lag }).await
    }

    pub async fn letter_counts(&self) -> Backlogs {
        let count = |status: StreamStatus| async move {
            self.store(&status.name).await.ok()?.letter_count().await.ok()
        };
        self.survey(count).await
    }

    /// Leaves drafts out. A server that does not answer holds it up for only so long.
    async fn survey<F: Future<Output = Option<u64>>>(
        &self,
        ask: impl Fn(StreamStatus) -> F,
    ) -> Backlogs {
        let deadline = Instant::now() + limits::CONNECT_TIME;
        let mut questions = Vec::new();
        for status in self.list().into_iter().filter(|status| status.state != StreamState::Draft) {
            let name = status.name.clone();
            let answer = ask(status);
            questions.push(async move {
                (name, if Instant::now() < deadline { answer.await } else { None })
            });
        }
        stream::iter(questions).buffer_unordered(AT_ONCE).collect().await
    }
}
