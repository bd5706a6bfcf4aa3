//! How a stream has done lately, for charts. It is kept in memory alone.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use crate::stream::Progress;

const INTERVAL: Duration = Duration::from_secs(2);
/// Fifteen minutes of running.
const KEPT: usize = 450;

#[derive(Clone, Serialize, ToSchema)]
pub struct Reading {
    /// In milliseconds since 1970.
    time: i64,
    /// Messages a second.
    rate: u64,
    lag: Option<u64>,
    /// The mean of the transactions since the reading before, if there were any.
    commit_ms: Option<f64>,
}

/// The oldest comes first.
#[derive(Default)]
pub struct Readings(Mutex<VecDeque<Reading>>);

/// The total is known only if there are partitions, and each partition's lag is known.
pub(super) fn total_lag(mut lags: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    lags.next()?.and_then(|first| Some(first + lags.sum::<Option<u64>>()?))
}

impl Readings {
    pub fn all(&self) -> Vec<Reading> {
        self.0.lock().unwrap().iter().cloned().collect()
    }

    /// Takes readings until it is dropped.
    pub(super) async fn follow(&self, progress: &Progress) -> ! {
        let mut transactions_before = 0;
        let mut time_before = Duration::ZERO;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let transactions = progress.counts().transactions;
            let time = progress.commit_time();
            let count = transactions - std::mem::replace(&mut transactions_before, transactions);
            let spent = time - std::mem::replace(&mut time_before, time);
            let lags = progress.partitions().into_iter().map(|(_, _, lag)| lag);
            let reading = Reading {
                time: jiff::Timestamp::now().as_millisecond(),
                rate: progress.rate(),
                lag: total_lag(lags).filter(|_| progress.trouble().is_none()),
                commit_ms: (count > 0).then(|| spent.as_secs_f64() * 1000.0 / count as f64),
            };
            let mut kept = self.0.lock().unwrap();
            if kept.len() == KEPT {
                kept.pop_front();
            }
            kept.push_back(reading);
        }
    }
}
