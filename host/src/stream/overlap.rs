//! What a transaction must know of the one before it, to be written while that one commits.

use tokio::task::JoinHandle;

use super::joined;
use crate::cypher::Footprint;
use crate::graph::{self, Committed};

pub struct Overlap {
    previous: Previous,
    /// The keys that the latest fold has read and written.
    footprint: Option<Footprint>,
    /// Whether that fold was the whole of its transaction, so that its footprint tells the next
    /// transaction all that it must wait for.
    is_footprint_whole: bool,
    /// Whether a fold may take a key for new without looking it up. It ends at the first such key
    /// that turns out to exist.
    may_presume_new_keys: bool,
}

enum Previous {
    Settled,
    /// Its COMMIT is sent, and not yet answered.
    Committing(JoinHandle<graph::Result<Committed>>),
    /// Every later transaction fails with it, as each has built on what this one wrote.
    Failed(graph::Error),
}

impl Overlap {
    pub fn new() -> Self {
        Self {
            previous: Previous::Settled,
            footprint: None,
            is_footprint_whole: false,
            may_presume_new_keys: true,
        }
    }

    /// Whether a transaction that begins now can be written before the previous one has committed.
    pub fn is_possible(&self) -> bool {
        self.is_footprint_whole
    }

    pub fn set_possible(&mut self, is_possible: bool) {
        self.is_footprint_whole = is_possible;
    }

    pub fn is_committing(&self) -> bool {
        matches!(self.previous, Previous::Committing(_))
    }

    pub fn began_commit(&mut self, commit: JoinHandle<graph::Result<Committed>>) {
        assert!(matches!(self.previous, Previous::Settled), "transactions commit one at a time");
        self.previous = Previous::Committing(commit);
    }

    /// Waits for the previous COMMIT. It gives that one's receipt once.
    pub async fn settle(&mut self) -> graph::Result<Option<Committed>> {
        let outcome = match std::mem::replace(&mut self.previous, Previous::Settled) {
            Previous::Settled => Ok(None),
            Previous::Committing(commit) => joined(commit).await.map(Some),
            Previous::Failed(error) => Err(error),
        };
        outcome.inspect_err(|error| self.previous = Previous::Failed(error.clone()))
    }

    /// For a failed transaction on which no later one has built.
    pub fn forget_failure(&mut self) {
        self.previous = Previous::Settled;
    }

    pub fn footprint(&self) -> Option<&Footprint> {
        self.footprint.as_ref()
    }

    pub fn take_footprint(&mut self) -> Option<Footprint> {
        self.footprint.take()
    }

    pub fn keep_footprint(&mut self, footprint: Footprint) {
        self.footprint.insert(footprint).may_presume = self.may_presume_new_keys;
    }

    pub fn stop_presuming(&mut self) {
        self.may_presume_new_keys = false;
    }
}
