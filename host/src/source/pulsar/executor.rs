//! Keeps the crate's connections to where the tenant may go.
//!
//! The crate has no hook for that. But it looks each broker's addresses up through its executor,
//! and connects to just those that come back. So this one hands back only the allowed ones.

use std::any::Any;
use std::net::SocketAddr;
use std::pin::Pin;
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
}

impl Executor for Guarded {
    fn spawn_blocking<F, T>(&self, work: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Self { egress, denied } = self.clone();
        TokioExecutor.spawn_blocking(move || {
            let mut result = work();
            if let Some(found) =
                (&mut result as &mut dyn Any).downcast_mut::<Option<Vec<SocketAddr>>>()
            {
                let allowed = egress.select(None, found.take().unwrap_or_default());
                *found = allowed.map_err(|cause| *denied.lock().unwrap() = Some(cause)).ok();
            }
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
