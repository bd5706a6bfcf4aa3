//! What a stream has done so far, for whoever watches it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Progress {
    messages: AtomicU64,
    statements: AtomicU64,
    transactions: AtomicU64,
    /// Messages that this session has read and not yet committed.
    in_flight: AtomicU64,
    unread: AtomicU64,
}

impl Progress {
    /// Committed ones, as with the next two.
    pub fn messages(&self) -> u64 {
        self.messages.load(Relaxed)
    }

    pub fn statements(&self) -> u64 {
        self.statements.load(Relaxed)
    }

    pub fn transactions(&self) -> u64 {
        self.transactions.load(Relaxed)
    }

    /// About how many messages the source holds that are not committed.
    pub fn lag(&self) -> u64 {
        self.in_flight.load(Relaxed) + self.unread.load(Relaxed)
    }

    pub(super) fn began_session(&self) {
        self.in_flight.store(0, Relaxed);
    }

    pub(super) fn fetched(&self, messages: usize, unread: u64) {
        self.in_flight.fetch_add(messages as u64, Relaxed);
        self.unread.store(unread, Relaxed);
    }

    pub(super) fn committed(&self, messages: usize, statements: usize) {
        self.in_flight.fetch_sub(messages as u64, Relaxed);
        self.messages.fetch_add(messages as u64, Relaxed);
        self.statements.fetch_add(statements as u64, Relaxed);
        self.transactions.fetch_add(1, Relaxed);
    }
}
