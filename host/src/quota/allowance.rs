//! The CPU and the messages that one tenant's streams share, and what they have spent.
//!
//! Heavy work takes turns at the tenant's cores. So a tenant has no more busy threads for having
//! more streams, and the system's scheduler shares the machine evenly between tenants.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::quota::throttle::Throttle;

/// So many threads give more statements than one writer can take.
const AUTOMATIC_THREADS: usize = 4;

thread_local! {
    static TURN: RefCell<Option<OwnedSemaphorePermit>> = const { RefCell::new(None) };
    static HELPERS_CPU: Cell<Duration> = const { Cell::new(Duration::ZERO) };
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

/// How many threads work that can be shared gets, unless the user says.
pub fn automatic_threads() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    AUTOMATIC_THREADS.min(*CORES)
}

/// Does `work` on consecutive parts of `0..count` side by side, and gives the results in order. No
/// part but the last is smaller than `least`. A tenant's turn is at one core, so it gets one part.
pub fn in_parts<T: Send>(
    count: usize,
    least: usize,
    work: impl Fn(Range<usize>) -> T + Sync,
) -> Vec<T> {
    let threads = if TURN.with_borrow(Option::is_some) { 1 } else { automatic_threads() };
    let size = count.div_ceil(threads).max(least);
    let part = |start: usize| work(start..count.min(start + size));
    std::thread::scope(|scope| {
        let help = |start| scope.spawn(move || (part(start), thread_cpu()));
        let helpers = Vec::from_iter((size..count).step_by(size).map(help));
        let mut results = vec![part(0)];
        for helper in helpers {
            let (result, cpu) = helper.join().unwrap_or_else(|panic| resume_unwind(panic));
            HELPERS_CPU.set(HELPERS_CPU.get() + cpu);
            results.push(result);
        }
        results
    })
}

/// All that this thread has used, with the threads that did parts of its work.
pub fn thread_cpu() -> Duration {
    HELPERS_CPU.get() + clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn take_turn(cores: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    Handle::current().block_on(cores.acquire_owned()).ok()
}
