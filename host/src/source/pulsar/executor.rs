//! Keeps the crate's connections to where the tenant may go.
//!
//! The crate has no hook for that. But it looks each broker's addresses up through its executor,
//! and connects to just those that come back. So this one hands back only the allowed ones.
//! If a release of the crate looks them up in another way, no client can be made.

use std::any::Any;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pulsar::TokioExecutor;
use pulsar::executor::{Delay, Executor, ExecutorKind, Interval, JoinHandle};

use crate::net::egress::{Denied, Egress};

#[derive(Clone)]
pub struct Guarded {
    pub egress: Egress,
    /// The latest address that it was kept from.
    pub denied: Arc<Mutex<Option<Denied>>>,
    /// Whether the crate has made a lookup through it.
    pub has_checked: Arc<AtomicBool>,
}

impl Executor for Guarded {
    fn spawn_blocking<F, T>(&self, work: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Self { egress, denied, has_checked } = self.clone();
        TokioExecutor.spawn_blocking(move || {
            let mut result = work();
            // A panic fails the crate's task, and so the connection that it was for.
            let found = (&mut result as &mut dyn Any)
                .downcast_mut::<Option<Vec<SocketAddr>>>()
                .expect("the Pulsar client blocks only to look addresses up");
            let allowed = egress.select(None, found.take().unwrap_or_default());
            *found = allowed.map_err(|cause| *denied.lock().unwrap() = Some(cause)).ok();
            has_checked.store(true, Ordering::Relaxed);
            result
        })
    }

    fn spawn(&self, task: Pin<Box<dyn Future<Output = ()> + Send>>) -> Result<(), ()> {
        TokioExecutor.spawn(task)
    }

    fn interval(&self, period: Duration) -> Interval {
        TokioExecutor.interval(period)
    }

    fn delay(&self, time: Duration) -> Delay {
        TokioExecutor.delay(time)
    }

    fn kind(&self) -> ExecutorKind {
        TokioExecutor.kind()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_allowed_addresses_come_back_and_an_unknown_lookup_gives_nothing() {
        let egress = Egress::only(&["10.0.0.1".into()]).unwrap();
        let guard = Guarded { egress, denied: Arc::default(), has_checked: Arc::default() };
        let [allowed, other] =
            ["10.0.0.1:6650", "10.0.0.2:6650"].map(|text| text.parse::<SocketAddr>().unwrap());
        assert_eq!(
            guard.spawn_blocking(move || Some(vec![other, allowed])).await,
            Some(Some(vec![allowed]))
        );
        assert_eq!(guard.spawn_blocking(move || vec![other]).await, None);
    }
}
