//! Messages and their places: what every stage shares.

use std::{collections::BTreeMap, fmt, sync::Arc};

use crate::value::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceKind {
    Kafka,
    File,
}

/// A file is one partition, numbered 0, of a topic that has the file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition {
    pub kind: SourceKind,
    pub topic: Text,
    pub number: i32,
}

/// Where reading carries on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The offset or line to read next.
    pub next: i64,
    /// Tells this topic or file from another of the same name.
    pub identity: u128,
}

pub type Positions = BTreeMap<Arc<Partition>, Position>;

#[derive(Debug)]
pub struct Message {
    pub partition: Arc<Partition>,
    /// For a file, the line number.
    pub offset: i64,
    /// The identity of the position after this message.
    pub identity: u128,
    /// Milliseconds since 1970.
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    /// `None` for a tombstone.
    pub payload: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

#[derive(Debug)]
pub struct Header {
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

impl SourceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kafka => "kafka",
            Self::File => "file",
        }
    }
}

impl Partition {
    /// Names one message, for people.
    pub fn place(&self, offset: i64) -> String {
        match self.kind {
            SourceKind::Kafka => format!("{self}, offset {offset}"),
            SourceKind::File => format!("{self}, line {offset}"),
        }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            SourceKind::Kafka => {
                write!(formatter, "topic {}, partition {}", self.topic, self.number)
            }
            SourceKind::File => write!(formatter, "file {}", self.topic),
        }
    }
}

impl Message {
    /// Roughly the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
        let headers = self
            .headers
            .iter()
            .map(|header| size_of::<Header>() + header.name.len() + length(&header.value));
        size_of::<Self>() + length(&self.key) + length(&self.payload) + headers.sum::<usize>()
    }
}

/// Where each partition stands once these messages are done.
pub fn positions_after(messages: &[Message]) -> Positions {
    let runs = messages.chunk_by(|a, b| Arc::ptr_eq(&a.partition, &b.partition));
    let mut positions = Positions::new();
    for last in runs.filter_map(<[_]>::last) {
        positions.insert(
            last.partition.clone(),
            Position { next: last.offset + 1, identity: last.identity },
        );
    }
    positions
}
