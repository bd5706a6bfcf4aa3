//! Where messages come from. Sources know nothing of Wasm or Cypher, and all their calls block.

mod address;
pub mod envelopes;
pub mod file;
pub mod kafka;
mod lines;
mod merge;
mod pulsar;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use address::{Address, AfterWipe, Delivery, Options, PULSAR_TOKEN_VARIABLE};

use crate::message::{Message, Partition, Position, Positions};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Waiting may mend it.
    #[error("{0}")]
    Unavailable(String),
    /// The broker answers, and refuses the login. That may be mended at its end, too.
    #[error("{0}")]
    Login(String),
    /// A topic does not exist. A broker that has only just started says this too.
    #[error("{broker} has no topic {topic}. Check its name, or create it")]
    NoTopic { broker: String, topic: String },
    /// Going on could lose or repeat messages.
    #[error("{0}")]
    Fatal(String),
    /// The stream's position no longer fits the topic, so only a seek lets it go on.
    #[error(transparent)]
    Gap(crate::text::advice::Advised),
}

/// Where a stream with no position starts.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    Beginning,
    End,
}

/// Where a seek goes.
#[derive(Clone, Debug)]
pub enum Target {
    Edge(Start),
    /// To the first message at or after this many milliseconds since 1970.
    Time(i64),
    Offsets(Vec<Offset>),
}

/// For the partitions that fit the topic and the number, where those are given.
#[derive(Clone, Debug)]
pub struct Offset {
    pub topic: Option<String>,
    pub partition: Option<i32>,
    /// A number or, for Pulsar, a message id.
    pub offset: String,
}

impl Offset {
    fn number(&self) -> Result<i64> {
        self.offset.parse().map_err(|_| {
            Error::Fatal(format!("{:?} is not an offset; give a whole number", self.offset))
        })
    }

    pub fn names(&self, message: &Message) -> bool {
        self.fits(&message.partition)
            && self.offset == message.id().unwrap_or_else(|| message.offset.to_string())
    }

    fn fits(&self, partition: &Partition) -> bool {
        self.topic.as_ref().is_none_or(|topic| *topic == partition.topic)
            && self.partition.is_none_or(|number| number == partition.number)
    }
}

pub trait Source: Send + Sync {
    /// All partitions, whoever reads them.
    fn partitions(&self) -> Result<Vec<Arc<Partition>>>;

    /// The broker's topics, sorted, whether or not this source reads them.
    fn offered_topics(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Where to start each partition that has no `stored` position.
    fn first_positions(&self, stored: &Positions, start: Option<Start>) -> Result<Positions>;

    /// For a file: whether its lines are the ones that lead up to each of these positions, under
    /// whichever name they were read. A broker's topic is known by its name.
    fn contains(&self, _: &[Position]) -> Result<Option<Vec<bool>>> {
        Ok(None)
    }

    /// Where a seek would put each partition that it concerns.
    fn locate(&self, target: &Target) -> Result<Positions>;

    /// Fails if joining the group would take messages from another stream.
    fn check_group(&self) -> Result<()> {
        Ok(())
    }

    /// Call it while not reading. It keeps the host's place in its group.
    fn stay(&self) {}

    /// The partitions that this host is to read, if that is known within `wait`.
    fn assignment(&self, wait: Duration) -> Result<Option<Vec<Arc<Partition>>>>;

    /// Where someone else has moved the group, for those claimed partitions that they have.
    fn resets(&self, _claimed: &Positions) -> Result<Positions> {
        Ok(Positions::new())
    }

    /// Makes sure that nothing which the broker has now will pass for a reset of these positions.
    fn stamp(&self, _: &Positions, _graph_id: &str) -> Result<()> {
        Ok(())
    }

    /// Returns once the broker has stored these messages in this topic.
    fn forward(&self, _topic: &str, _: &[Message]) -> Result<()> {
        Err(Error::Fatal("a file has no broker for a dead-letter topic".into()))
    }

    /// Reads from these positions, and moves none. Drop one reader before making the next.
    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>>;

    /// Where partitions that other hosts may read had their [`Event::End`].
    fn shared_ends(&self) -> Positions {
        Positions::new()
    }

    /// Tells the broker what the graph with this id has committed. The graph is the truth, so
    /// this does not wait, and its failure loses nothing.
    fn acknowledge(&self, _: &Positions, _graph_id: &str) {}

    /// Removes the group from the broker. It must have no member.
    fn delete_group(&self) -> Result<()> {
        Ok(())
    }

    /// Sends the last acknowledgement, and leaves the group.
    fn close(&self) {}
}

/// Reading the clock costs as much as reading a small message.
pub const MESSAGES_PER_CLOCK_READING: usize = 16;

pub trait Reader: Send {
    /// A call that has waited for messages gives [`Event::Idle`], and the next call gives the first.
    fn next(&mut self, wait: Duration) -> Result<Event>;

    /// About where each partition ends, counted as `Position::next` is, where that is known.
    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64>;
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
