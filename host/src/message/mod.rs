//! Messages and their places: what every stage shares.

pub mod dead_letter;

use std::{collections::BTreeMap, fmt, sync::Arc};

use crate::value::Text;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Kafka,
    Pulsar,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The offset or line to read next. For Pulsar, how many messages the stream has read.
    pub next: i64,
    pub identity: Identity,
    pub continuity: Continuity,
}

/// What ties a position to one log, so that another log of the same name is noticed. For Kafka it
/// is the topic's id. For a file it is a hash of the lines before the position. For Pulsar it is
/// the [`PulsarId`] of the message before the position.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(transparent)]
pub struct Identity(pub u128);

impl Identity {
    /// That of a Kafka topic with no id, and of the beginning of a Pulsar topic.
    pub const NONE: Self = Self(0);

    pub fn pulsar_id(self) -> PulsarId {
        PulsarId(self.0)
    }
}

impl From<PulsarId> for Identity {
    fn from(id: PulsarId) -> Self {
        Self(id.0)
    }
}

/// How a later reader can tell that the broker's log still goes on from a position.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Continuity {
    #[default]
    Unknown,
    /// Kafka's log reached the position in this leader epoch. If the epoch ends sooner, the log
    /// was truncated.
    LeaderEpoch(i32),
    /// Pulsar's subscription holds the message before the position. If that message is gone, the
    /// subscription was moved past it.
    Held,
}

pub type Positions = BTreeMap<Arc<Partition>, Position>;

#[derive(Clone, Debug)]
pub struct Message {
    pub partition: Arc<Partition>,
    /// For a file, the line number.
    pub offset: i64,
    /// The identity of the position after this message.
    pub identity: Identity,
    /// The continuity of the position after this message.
    pub continuity: Continuity,
    /// Milliseconds since 1970.
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    /// `None` for a tombstone.
    pub payload: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Debug)]
pub struct Header {
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

impl SourceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kafka => "kafka",
            Self::Pulsar => "pulsar",
            Self::File => "file",
        }
    }
}

impl Partition {
    pub fn has_reached(&self, position: Position, end: Position) -> bool {
        match self.kind {
            SourceKind::Pulsar => {
                position.identity.pulsar_id().has_reached(end.identity.pulsar_id())
            }
            _ => position.next >= end.next,
        }
    }

    /// About how many messages lie between them: 0 if `end` is not later. Pulsar's ids do not tell.
    pub fn distance(&self, position: Position, end: Position) -> Option<u64> {
        match self.kind {
            SourceKind::Pulsar => {
                (position.identity >= end.identity || self.has_reached(position, end)).then_some(0)
            }
            _ => Some((end.next - position.next).max(0) as u64),
        }
    }

    /// About `count` messages earlier. For Pulsar it counts entries, and only within one ledger.
    pub fn step_back(&self, position: Position, count: i64) -> Position {
        let id = position.identity.pulsar_id();
        match self.kind {
            SourceKind::Pulsar if id.0 == 0 => position,
            SourceKind::Pulsar => {
                let earlier = PulsarId::after(id.ledger(), (id.entry() - count).max(-1));
                Position::new(position.next, earlier.into())
            }
            _ => Position { next: position.next - count, ..position },
        }
    }

    /// Names a position, for people.
    pub fn place(&self, position: Position) -> String {
        format!("{self}, {}", self.spot(position))
    }

    /// Names a position within this partition, for people.
    pub fn spot(&self, Position { next, identity, .. }: Position) -> String {
        match self.kind {
            SourceKind::Kafka => format!("offset {next}"),
            SourceKind::Pulsar if identity == Identity::NONE => "the beginning".into(),
            SourceKind::Pulsar => format!("after message {}", identity.pulsar_id()),
            SourceKind::File => format!("line {next}"),
        }
    }
}

/// A ledger, an entry, an index in that entry's batch, and whether it is the last. Packed so that
/// later messages are greater, and 0 is before all.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct PulsarId(pub u128);

impl PulsarId {
    const ALL_INDEXES: u32 = (1 << 23) - 1;

    /// `entry` is -1 before a ledger's first.
    pub fn new(ledger: u64, entry: i64, index: u32, is_last: bool) -> Self {
        Self(
            u128::from(ledger) << 64
                | ((entry + 1) as u128) << 24
                | u128::from(index) << 1
                | u128::from(is_last),
        )
    }

    /// After all of an entry's messages.
    pub fn after(ledger: u64, entry: i64) -> Self {
        Self::new(ledger, entry, Self::ALL_INDEXES, true)
    }

    /// Just before the message that is written `ledger:entry:index`.
    pub fn before(text: &str) -> Option<Self> {
        let [ledger, entry, index] =
            text.split(':').map(str::parse).collect::<Result<Vec<u64>, _>>().ok()?[..]
        else {
            return None;
        };
        let entry = i64::from(u32::try_from(entry).ok()?);
        let index = u32::try_from(index).ok().filter(|index| *index < Self::ALL_INDEXES)?;
        Some(
            index.checked_sub(1).map_or(Self::after(ledger, entry - 1), |index| {
                Self::new(ledger, entry, index, false)
            }),
        )
    }

    /// Whether all entries up to `end` are wholly read.
    pub fn has_reached(self, end: Self) -> bool {
        Self::after(self.ledger(), self.whole_entry()) >= end
    }

    fn index(self) -> u32 {
        (self.0 >> 1) as u32 & Self::ALL_INDEXES
    }

    pub fn ledger(self) -> u64 {
        (self.0 >> 64) as u64
    }

    pub fn entry(self) -> i64 {
        (self.0 as u64 >> 24) as i64 - 1
    }

    /// The latest entry of its ledger that is wholly read.
    pub fn whole_entry(self) -> i64 {
        (self.entry() - i64::from(self.0 & 1 == 0)).max(-1)
    }
}

impl fmt::Display for PulsarId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.ledger(), self.entry())?;
        match self.index() {
            Self::ALL_INDEXES => Ok(()),
            index => write!(formatter, ":{index}"),
        }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            SourceKind::Kafka | SourceKind::Pulsar => {
                write!(formatter, "topic {}, partition {}", self.topic, self.number)
            }
            SourceKind::File => write!(formatter, "file {}", self.topic),
        }
    }
}

impl Position {
    pub fn new(next: i64, identity: Identity) -> Self {
        Self { next, identity, continuity: Continuity::Unknown }
    }
}

impl Message {
    /// It has no content yet.
    pub fn at(partition: Arc<Partition>, offset: i64, identity: Identity) -> Self {
        Self {
            partition,
            offset,
            identity,
            continuity: Continuity::Unknown,
            timestamp: None,
            key: None,
            payload: None,
            headers: Vec::new(),
        }
    }

    /// Its position as text, where that is more than its offset.
    pub fn id(&self) -> Option<String> {
        (self.partition.kind == SourceKind::Pulsar).then(|| self.identity.pulsar_id().to_string())
    }

    /// Its place, as `stream seek --offset` and `dead-letter` take it.
    pub fn address(&self) -> String {
        let Partition { kind, topic, number } = &*self.partition;
        match (kind, self.id()) {
            (SourceKind::File, _) => self.offset.to_string(),
            (_, id) => format!("{topic}:{number}={}", id.unwrap_or(self.offset.to_string())),
        }
    }

    pub fn position_after(&self) -> Position {
        Position { next: self.offset + 1, identity: self.identity, continuity: self.continuity }
    }

    /// Names it, for people.
    pub fn place(&self) -> String {
        match self.id() {
            Some(id) => format!("{}, message {id}", self.partition),
            None => self.partition.place(Position::new(self.offset, Identity::NONE)),
        }
    }

    /// The same, within its partition.
    pub fn spot(&self) -> String {
        self.partition.spot(Position::new(self.offset, self.identity))
    }

    /// The start of its payload, for people.
    pub fn excerpt(&self) -> String {
        let payload = self.payload.as_deref().unwrap_or(b"(a tombstone)");
        crate::text::printable::line(&String::from_utf8_lossy(payload), 1000)
    }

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
    let mut seen = foldhash::HashSet::default();
    let last = messages.iter().rev().filter(|message| seen.insert(Arc::as_ptr(&message.partition)));
    let mut positions = Positions::new();
    for message in last {
        positions.entry(message.partition.clone()).or_insert(message.position_after());
    }
    positions
}
