//! A file whose lines describe whole Kafka messages, in the form that `kcat -J` prints.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::file::FileReader;
use super::{Error, Event, Reader, Result};
use crate::message::{Header, Identity, Message, Partition, SourceKind};

const FORM: &str = r#"Write each line as {"payload": ..., "key": ..., "headers": ["name", "value"], "topic": "...", "partition": 0, "offset": 0, "ts": 0}; all but the payload are optional"#;

pub struct Envelopes(pub FileReader);

/// Text stands for its bytes, and any other JSON for itself.
type Content<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    payload: Content<'a>,
    key: Content<'a>,
    /// Names and values, in turn.
    #[serde(default)]
    headers: Vec<Content<'a>>,
    topic: Option<String>,
    #[serde(default)]
    partition: i32,
    offset: Option<i64>,
    #[serde(alias = "timestamp")]
    ts: Option<i64>,
    #[serde(rename = "tstype")]
    _kind_of_time: Content<'a>,
    #[serde(rename = "broker")]
    _broker: Content<'a>,
}

impl Reader for Envelopes {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        match self.0.next(wait)? {
            Event::Message(line) => open(&line)
                .map(Event::Message)
                .map_err(|cause| Error::Fatal(format!("{}: {cause}. {FORM}", line.place()))),
            other => Ok(other),
        }
    }

    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        BTreeMap::new()
    }
}

fn open(line: &Message) -> anyhow::Result<Message> {
    let envelope: Envelope = serde_json::from_slice(line.payload.as_deref().unwrap_or_default())?;
    let bytes = |content: Content| {
        content.map(|json| {
            serde_json::from_str::<String>(json.get()).unwrap_or(json.get().into()).into_bytes()
        })
    };
    let (headers, []) = envelope.headers.as_chunks() else {
        anyhow::bail!("a header has no value")
    };
    let header = |&[name, value]: &[Content; 2]| Header {
        name: bytes(name).unwrap_or_default(),
        value: bytes(value),
    };
    let partition = Partition {
        kind: SourceKind::Kafka,
        topic: envelope.topic.map_or(line.partition.topic.clone(), Into::into),
        number: envelope.partition,
    };
    Ok(Message {
        timestamp: envelope.ts.filter(|millis| *millis != -1),
        key: bytes(envelope.key),
        payload: bytes(envelope.payload),
        headers: headers.iter().map(header).collect(),
        ..Message::at(partition.into(), envelope.offset.unwrap_or(line.offset), Identity::NONE)
    })
}
