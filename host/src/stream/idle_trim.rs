//! Gives memory back once a stream has gone quiet. The allocators do that only while they are used,
//! so each idle stream would keep all that its last burst took.

use std::time::{Duration, Instant};

pub const QUIET: Duration = Duration::from_secs(2);
/// Later stages may still hold what this thread allocated, so once is not enough.
const TIMES: u32 = 3;

/// For one thread.
pub struct IdleTrim {
    since: Instant,
    left: u32,
}

impl IdleTrim {
    pub fn new() -> Self {
        Self { since: Instant::now(), left: 0 }
    }

    pub fn note(&mut self, has_work: bool) {
        if has_work {
            self.since = Instant::now();
            self.left = TIMES;
        } else if self.left > 0 && self.since.elapsed() >= QUIET {
            self.since = Instant::now();
            self.left -= 1;
            mimalloc::collect(true);
            // SAFETY: it takes no pointer. The Kafka client uses the system's allocator.
            #[cfg(target_env = "gnu")]
            unsafe {
                libc::malloc_trim(0);
            }
        }
    }
}
