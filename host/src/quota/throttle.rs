//! Keeps work to a rate.

use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

/// Time in which there was nothing to do earns no burst.
#[derive(Default)]
pub struct Throttle {
    /// In a second.
    rate: Option<NonZeroU32>,
    free_at: Mutex<Option<Instant>>,
}

impl Throttle {
    pub fn new(rate: Option<NonZeroU32>) -> Self {
        Self { rate, ..Self::default() }
    }

    /// Waits until so many may go on. False if it is stopped first.
    pub async fn admit(&self, count: u64, stop: &CancellationToken) -> bool {
        if let Some(wait) = self.book(count, Duration::MAX).filter(|wait| !wait.is_zero()) {
            stop.run_until_cancelled(tokio::time::sleep(wait)).await;
        }
        !stop.is_cancelled()
    }

    /// Whether one may go on now. A second's worth may come at once.
    pub fn try_admit(&self) -> bool {
        self.book(1, Duration::from_secs(1)).is_some()
    }

    /// The wait, unless it would reach `longest`.
    fn book(&self, count: u64, longest: Duration) -> Option<Duration> {
        let Some(rate) = self.rate.filter(|_| count > 0) else { return Some(Duration::ZERO) };
        let now = Instant::now();
        let mut free_at = self.free_at.lock().unwrap();
        let wait = Some(free_at.unwrap_or(now) - now).filter(|wait| *wait < longest)?;
        *free_at = Some(now + wait + Duration::from_secs(count) / rate.get());
        Some(wait)
    }
}
