//! Dead letters, as they are kept beside the checkpoints.

use std::collections::HashMap;
use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{CLAIM, CheckpointStore, FIND, MOVE, damaged};
use crate::cypher::Write;
use crate::graph::Result;
use crate::message::dead_letter::{DeadLetter, Stage};
use crate::message::{Header, Identity, Message, Partition, Position, Positions, SourceKind};
use crate::value::{Map, Value};

const PAGE: usize = 10_000;

const POST: &str = "UNWIND $letters AS l MERGE (d:_Sluicebox {_sluicebox_key: l.key})
    SET d:_SluiceboxDeadLetter, d._sluicebox_summary = l.summary, d._sluicebox_content = l.content";
const LIST: &str = "MATCH (d:_SluiceboxDeadLetter) WHERE d._sluicebox_key STARTS WITH $prefix AND d._sluicebox_key > $after
    RETURN d._sluicebox_key, d._sluicebox_summary ORDER BY d._sluicebox_key LIMIT $page";
const COUNT: &str =
    "MATCH (d:_SluiceboxDeadLetter) WHERE d._sluicebox_key STARTS WITH $prefix RETURN count(d)";
const EACH: &str = "UNWIND $keys AS key MATCH (d:_Sluicebox {_sluicebox_key: key})";
// Whoever deletes letters takes this lock first, so only one of them finds each.
const LOCK: &str =
    "MATCH (g:_Sluicebox {_sluicebox_key: 'graph'}) SET g._sluicebox_at = timestamp()";
// A key ends in its message's rank, in 32 digits.
const LAST: &str = "MATCH (d:_SluiceboxDeadLetter) WHERE d._sluicebox_key STARTS WITH $prefix
    RETURN left(d._sluicebox_key, size(d._sluicebox_key) - 32), max(d._sluicebox_key)";
const CLEAR: &str = "UNWIND $ranges AS r MATCH (d:_Sluicebox:_SluiceboxDeadLetter)
    WHERE d._sluicebox_key > r[0] AND d._sluicebox_key <= r[1] DELETE d";
const HALT: &str = "WHERE c._sluicebox_owner = $owner
    SET c._sluicebox_summary = $letter.summary, c._sluicebox_content = $letter.content";
const HALTED: &str = "MATCH (c:_SluiceboxCheckpoint) WHERE c._sluicebox_key STARTS WITH $prefix
    AND c._sluicebox_summary IS NOT NULL RETURN c._sluicebox_key, c._sluicebox_summary";
// The first SET takes the lock, and a claim since the halt has removed the summary.
const SKIP: &str =
    "SET c._sluicebox_at = timestamp() WITH c, p WHERE c._sluicebox_summary IS NOT NULL
    MERGE (d:_Sluicebox {_sluicebox_key: p.letter}) SET d:_SluiceboxDeadLetter,
    d._sluicebox_summary = c._sluicebox_summary, d._sluicebox_content = c._sluicebox_content";

/// A stored letter, without its message's content.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    #[serde(skip)]
    key: String,
    source: SourceKind,
    topic: String,
    partition: i32,
    offset: i64,
    identity: Identity,
    pub stage: Stage,
    pub cause: String,
    /// When it became a dead letter.
    pub at: String,
    /// About how large the message is.
    pub bytes: usize,
}

/// Bytes are in base64, as not every graph stores them.
#[derive(Serialize, Deserialize)]
struct Content {
    timestamp: Option<i64>,
    key: Option<String>,
    payload: Option<String>,
    headers: Vec<(String, Option<String>)>,
}

impl Summary {
    /// With its place, and no content.
    pub fn message(&self) -> Message {
        let partition = Partition {
            kind: self.source,
            topic: self.topic.as_str().into(),
            number: self.partition,
        };
        Message::at(partition.into(), self.offset, self.identity)
    }
}

impl CheckpointStore {
    /// The group's letters, by partition and then in order. `wanted` sees each, until there are
    /// `limit`.
    pub async fn letters(
        &mut self,
        limit: usize,
        wanted: impl Fn(&Summary) -> bool,
    ) -> Result<Vec<Summary>> {
        self.check_format().await?;
        let mut found = Vec::new();
        let mut after = String::new();
        while found.len() < limit {
            let parameters = [
                ("prefix", self.prefix()),
                ("after", after.into()),
                ("page", (PAGE as i64).into()),
            ];
            let page = summaries(self.run(LIST, parameters.into()).await?)?;
            let last = page.get(PAGE - 1).map(|last| last.key.clone());
            found.extend(page.into_iter().filter(&wanted));
            let Some(last) = last else { break };
            after = last;
        }
        found.truncate(limit);
        Ok(found)
    }

    pub async fn letter_count(&mut self) -> Result<u64> {
        let rows = self.run(COUNT, [("prefix", self.prefix())].into()).await?;
        Ok(rows.first().and_then(|row| row[0].as_int()).unwrap_or(0) as u64)
    }

    /// Their messages, in order. One that has gone meanwhile is left out.
    pub async fn open_letters(&mut self, letters: &[Summary]) -> Result<Vec<Message>> {
        let keys = letters.iter().map(|letter| letter.key.as_str()).collect();
        let query = format!("{EACH} RETURN key, d._sluicebox_content");
        let rows = self.run(&query, [("keys", keys)].into()).await?;
        let open = |letter: &Summary| {
            let row = rows.iter().find(|row| row[0].as_text() == Some(&letter.key))?;
            Some(parse(&row[1]).and_then(|content: Content| content.fill(letter.message())))
        };
        letters.iter().filter_map(open).collect()
    }

    pub async fn drop_letters(&mut self, letters: &[Summary]) -> Result<()> {
        for page in letters.chunks(PAGE) {
            let keys = page.iter().map(|letter| letter.key.as_str()).collect();
            self.run(&format!("{LOCK} WITH g {EACH} DELETE d"), [("keys", keys)].into()).await?;
        }
        Ok(())
    }

    /// Notes the message at which the stream has stopped, for [`Self::skip`]. All before it in its
    /// partition is committed.
    pub async fn halt(&mut self, letter: &DeadLetter) -> Result<()> {
        let at = [(letter.message.partition.clone(), letter.message.position_after())].into();
        let moves = self.moves(&at);
        let parameters =
            moves.iter().cloned().chain([("letter".into(), self.stored(letter).into())]);
        self.run(&format!("{FIND} {HALT}"), parameters.collect()).await.map(drop)
    }

    /// The messages at which the group's hosts have stopped.
    pub async fn halts(&mut self) -> Result<Vec<Summary>> {
        self.check_format().await?;
        summaries(self.run(HALTED, [("prefix", self.prefix())].into()).await?)
    }

    /// Makes dead letters of those, and moves their checkpoints to these positions after them.
    pub async fn skip(&mut self, after: &Positions) -> Result<()> {
        self.owner = super::random_id();
        self.run(&format!("{FIND} {SKIP} {CLAIM} {MOVE}"), self.moves(after)).await.map(drop)
    }

    pub(super) fn store_letters(&self, letters: &[DeadLetter]) -> Write {
        let letters = letters.iter().map(|letter| self.stored(letter)).collect();
        self.write(POST, [("letters", letters)].into())
    }

    /// The second gives the count of those that were still there.
    pub(super) fn delete_retried(&self, messages: &[Message]) -> [Write; 2] {
        let keys = messages
            .iter()
            .map(|message| self.letter_key(&message.partition, message.position_after()).1);
        let delete = format!("{EACH} DELETE d RETURN count(*)");
        [self.lock(), self.write(&delete, [("keys", keys.collect())].into())]
    }

    pub(super) async fn find_last_letters(&mut self) -> Result<HashMap<String, String>> {
        let rows = self.run(LAST, [("prefix", self.prefix())].into()).await?;
        let entry = |row: &Arc<[Value]>| Some((row[0].as_text()?.into(), row[1].as_text()?.into()));
        Ok(rows.iter().filter_map(entry).collect())
    }

    /// After a seek back, deletes the letters of the messages that are read again on the way to
    /// these positions.
    pub(super) fn clear_replayed(&self, positions: &Positions) -> Vec<Write> {
        let range = |(partition, to): (&Arc<Partition>, &Position)| {
            let (prefix, from) = self.letter_key(partition, *self.claimed.get(partition)?);
            let range = || Value::from_iter([from.clone(), self.letter_key(partition, *to).1]);
            (*self.last_letters.get(&prefix)? > from).then(range)
        };
        let some = positions.iter().filter(|_| !self.last_letters.is_empty());
        match Vec::from_iter(some.filter_map(range)) {
            ranges if ranges.is_empty() => Vec::new(),
            ranges => vec![self.lock(), self.write(CLEAR, [("ranges", ranges.into())].into())],
        }
    }

    fn lock(&self) -> Write {
        self.write(LOCK, Map::default())
    }

    /// What the keys of a partition's letters start with, and the key of the one just before this
    /// position. They sort as the messages do. A Kafka topic that is made again has new ones.
    pub(super) fn letter_key(&self, partition: &Partition, after: Position) -> (String, String) {
        let (topic, rank) = match partition.kind {
            SourceKind::Kafka => (after.identity.0, after.next as u128),
            SourceKind::Pulsar => (0, after.identity.0 | 1),
            SourceKind::File => (0, after.next as u128),
        };
        let prefix = format!("{}{topic:x}/", self.key(partition));
        let key = format!("{prefix}{rank:032x}");
        (prefix, key)
    }

    fn stored(&self, DeadLetter { message, verdict, .. }: &DeadLetter) -> Map {
        let summary = Summary {
            key: self.letter_key(&message.partition, message.position_after()).1,
            source: message.partition.kind,
            topic: message.partition.topic.to_string(),
            partition: message.partition.number,
            offset: message.offset,
            identity: message.identity,
            stage: verdict.stage,
            cause: verdict.cause.clone(),
            at: format!("{:.0}", jiff::Timestamp::now()),
            bytes: message.weight(),
        };
        [
            ("summary", json(&summary)),
            ("content", json(&Content::of(message))),
            ("key", summary.key.into()),
        ]
        .into()
    }
}

impl Content {
    fn of(message: &Message) -> Self {
        let encode = |bytes: &Vec<u8>| BASE64_STANDARD.encode(bytes);
        let header = |Header { name, value }: &Header| (encode(name), value.as_ref().map(encode));
        Self {
            timestamp: message.timestamp,
            key: message.key.as_ref().map(encode),
            payload: message.payload.as_ref().map(encode),
            headers: message.headers.iter().map(header).collect(),
        }
    }

    fn fill(self, place: Message) -> Result<Message> {
        let decode =
            |text: String| BASE64_STANDARD.decode(text).map_err(|_| damaged("a dead letter"));
        let header = |(name, value): (_, Option<_>)| {
            Ok(Header { name: decode(name)?, value: value.map(decode).transpose()? })
        };
        Ok(Message {
            timestamp: self.timestamp,
            key: self.key.map(decode).transpose()?,
            payload: self.payload.map(decode).transpose()?,
            headers: self.headers.into_iter().map(header).collect::<Result<_>>()?,
            ..place
        })
    }
}

fn json(stored: &impl Serialize) -> Value {
    serde_json::to_string(stored).expect("it has only text and numbers").into()
}

fn parse<T: DeserializeOwned>(stored: &Value) -> Result<T> {
    stored
        .as_text()
        .and_then(|text| serde_json::from_str(text).ok())
        .ok_or_else(|| damaged("a dead letter"))
}

fn summaries(rows: Vec<Arc<[Value]>>) -> Result<Vec<Summary>> {
    let summary = |row: &Arc<[Value]>| {
        Ok(Summary { key: row[0].as_text().unwrap_or_default().into(), ..parse(&row[1])? })
    };
    rows.iter().map(summary).collect()
}
