//! The CPU and the messages that one tenant's streams share, and what they have spent.
//!
//! Heavy work takes turns at the tenant's cores. So a tenant has no more busy threads for having
//! more streams, and the system's scheduler shares the machine evenly between tenants.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::quota::throttle::Throttle;

thread_local! {
    static TURN: RefCell<Option<OwnedSemaphorePermit>> = const { RefCell::new(None) };
}

/// The default has no limit.
#[derive(Default)]
pub struct Allowance {
    cores: Option<Arc<Semaphore>>,
    pub messages: Throttle,
    spent: Mutex<Spent>,
}

/// Each only grows.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Spent {
    /// Committed, as data or as dead letters.
    pub messages: u64,
    /// Of keys and payloads. What is read again counts again.
    pub bytes_read: u64,
    /// In transforms, the planner and the compiler.
    pub cpu_seconds: f64,
    /// In the embedded graph.
    pub graph_cpu_seconds: f64,
    pub requests: u64,
}

impl Allowance {
    pub fn new(cores: Option<NonZeroU32>, message_rate: Option<NonZeroU32>, spent: Spent) -> Self {
        let cores = cores.map(|cores| Semaphore::new(cores.get() as usize).into());
        Self { cores, messages: Throttle::new(message_rate), spent: spent.into() }
    }

    /// Blocks until a core is free, and then for the work.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        tokio::task::block_in_place(|| {
            TURN.set(self.cores.clone().and_then(take_turn));
            let began = thread_cpu();
            let _turn = scopeguard::guard((), |()| TURN.set(None));
            let result = work();
            self.spend(|spent| spent.cpu_seconds += (thread_cpu() - began).as_secs_f64());
            result
        })
    }

    pub fn spend(&self, add: impl FnOnce(&mut Spent)) {
        add(&mut self.spent.lock().unwrap());
    }

    pub fn spent(&self) -> Spent {
        *self.spent.lock().unwrap()
    }
}

/// Long work calls this now and then, so that the tenant's other streams get their turns.
pub fn give_way() {
    let cores = TURN.take().map(|turn| turn.semaphore().clone());
    TURN.set(cores.and_then(take_turn));
}

/// All that this thread has used.
pub fn thread_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn take_turn(cores: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    Handle::current().block_on(cores.acquire_owned()).ok()
}
