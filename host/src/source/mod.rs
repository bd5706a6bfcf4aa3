//! Where messages come from. Sources know nothing of Wasm or Cypher, and all their calls block.

mod address;
pub mod file;
pub mod kafka;
mod lines;

use std::sync::Arc;
use std::time::Duration;

pub use address::Address;

use crate::message::{Message, Partition, Positions};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Waiting may mend it.
    #[error("{0}")]
    Unavailable(String),
    /// Going on could lose or repeat messages.
    #[error("{0}")]
    Fatal(String),
}

/// Where a stream with no position starts.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Start {
    Beginning,
    End,
}

pub trait Source: Send + Sync {
    /// All partitions, whoever reads them.
    fn partitions(&self) -> Result<Vec<Arc<Partition>>>;

    /// Where to start each partition that has no `stored` position.
    fn first_positions(&self, stored: &Positions, start: Option<Start>) -> Result<Positions>;

    /// The partitions that this host is to read, if that is known within `wait`. Call it while
    /// not reading, too: it keeps the host's place in its group.
    fn assignment(&self, wait: Duration) -> Result<Option<Vec<Arc<Partition>>>>;

    /// Reads the assignment, from these positions. Drop one reader before making the next.
    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>>;

    /// Where partitions that other hosts may read had their [`Event::End`].
    fn shared_ends(&self) -> Positions {
        Positions::new()
    }

    /// Tells the broker what the graph with this id has committed. The graph is the truth, so
    /// this does not wait, and its failure loses nothing.
    fn acknowledge(&self, _: &Positions, _graph_id: &str) {}

    /// Sends the last acknowledgement, and leaves the group.
    fn close(&self) {}
}

pub trait Reader: Send {
    fn next(&mut self, wait: Duration) -> Result<Event>;

    /// About how many messages are still to be read.
    fn lag(&self) -> u64;
}

pub enum Event {
    Message(Message),
    /// There is no message before these positions that was not delivered.
    Passed(Positions),
    Idle,
    /// The source was told to stop at its end, and this is it.
    End,
    /// The assignment, or what the reader stood on, has changed. Start again from the graph.
    Changed,
}
