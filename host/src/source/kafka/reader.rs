//! Reads this host's partitions, from given positions, until the next rebalance.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message as _, Offset};

use super::{Error, Kafka, Result, native, offset_list};
use crate::message::{Message, Partition, Position, Positions};
use crate::source::{Event, Reader, Start};

const WAY_ON: &str =
    "To go on with what the topic holds now, use `sluicebox stream seek NAME --beginning`";

pub struct KafkaReader {
    kafka: Arc<Kafka>,
    rebalances: u64,
    cursors: Cursors,
}

/// Sorted by partition.
struct Cursors {
    all: Vec<Cursor>,
    /// How many have not reached their end.
    unfinished: usize,
}

struct Cursor {
    partition: Arc<Partition>,
    position: Position,
    /// Nothing from here on is delivered.
    end: i64,
}

impl KafkaReader {
    pub fn start(kafka: Arc<Kafka>, from: &Positions) -> Result<Self> {
        let partitions: Vec<_> = from.keys().cloned().collect();
        let (beginnings, ends) =
            (kafka.edge(&partitions, Start::Beginning)?, kafka.edge(&partitions, Start::End)?);
        let mut all = Vec::new();
        for (partition, stored) in from {
            check_range(partition, *stored, beginnings[partition], ends[partition])?;
            let end = kafka
                .ends
                .as_ref()
                .map_or(i64::MAX, |ends| ends.get(partition).map_or(0, |end| end.next));
            all.push(Cursor {
                partition: partition.clone(),
                position: Position { next: stored.next, ..ends[partition] },
                end,
            });
        }
        let unfinished = all.iter().filter(|cursor| cursor.position.next < cursor.end).count();
        kafka.consumer().assign(&offset_list(from)).map_err(|error| kafka.unavailable(error))?;
        let rebalances = kafka.consumer().context().membership.rebalances();
        Ok(Self { kafka, rebalances, cursors: Cursors { all, unfinished } })
    }
}

fn check_range(
    partition: &Partition,
    stored: Position,
    beginning: Position,
    end: Position,
) -> Result<()> {
    let cause = if stored.identity != 0 && stored.identity != end.identity {
        "this is not the topic that the checkpoint is for: it was created again, or is in another cluster".into()
    } else if stored.next < beginning.next {
        format!(
            "the broker has deleted offsets {} to {} before they were read",
            stored.next,
            beginning.next - 1
        )
    } else if stored.next > end.next {
        format!(
            "the partition ends before that, at offset {}, so the broker has lost messages",
            end.next
        )
    } else {
        return Ok(());
    };
    Err(Error::Fatal(format!("{}: {cause}. {WAY_ON}", partition.place(stored))))
}

impl Cursors {
    /// Moves a cursor forward, at most to its end. Nothing if it did not move.
    fn advance(&mut self, topic: &str, number: i32, next: i64) -> Option<&Cursor> {
        let found = self.all.binary_search_by_key(&(topic, number), |cursor| {
            (&cursor.partition.topic, cursor.partition.number)
        });
        let cursor = &mut self.all[found.ok()?];
        let next = next.min(cursor.end);
        if next <= cursor.position.next {
            return None;
        }
        cursor.position.next = next;
        self.unfinished -= usize::from(next == cursor.end);
        Some(cursor)
    }

    fn deliver(&mut self, message: &BorrowedMessage) -> Result<Event> {
        let offset = message.offset();
        let Some(cursor) = self.advance(message.topic(), message.partition(), offset + 1) else {
            return Ok(Event::Idle);
        };
        if offset >= cursor.end {
            return Ok(Event::Passed([(cursor.partition.clone(), cursor.position)].into()));
        }
        let broken = || {
            Error::Fatal(format!(
                "{}, offset {offset}: its headers cannot be read",
                cursor.partition
            ))
        };
        Ok(Event::Message(Message {
            partition: cursor.partition.clone(),
            offset,
            identity: cursor.position.identity,
            timestamp: message.timestamp().to_millis(),
            key: message.key().map(Vec::from),
            payload: message.payload().map(Vec::from),
            headers: native::headers(message).ok_or_else(broken)?,
        }))
    }

    /// Transaction markers and aborted messages have offsets but are never delivered. The
    /// checkpoint must pass them too, or their deletion would look like a loss.
    fn pass_gaps(&mut self, kafka: &Kafka, at_end: i32) -> Event {
        let mut passed = Positions::new();
        let mut pass = |cursors: &mut Self, topic: &str, number, next| {
            passed.extend(
                cursors
                    .advance(topic, number, next)
                    .map(|cursor| (cursor.partition.clone(), cursor.position)),
            );
        };
        for entry in kafka.consumer().position().unwrap_or_default().elements() {
            if let Offset::Offset(next) = entry.offset() {
                pass(self, entry.topic(), entry.partition(), next);
            }
        }
        // Compaction can leave a tail that the client's position never passes. The event names no
        // topic, so this helps only where one topic has such a partition.
        let ended: Vec<_> =
            self.all.iter().filter(|cursor| cursor.partition.number == at_end).collect();
        if let ([cursor], true) = (&ended[..], kafka.ends.is_some()) {
            let (topic, end) = (cursor.partition.topic.clone(), cursor.end);
            pass(self, &topic, at_end, end);
        }
        if passed.is_empty() { Event::Idle } else { Event::Passed(passed) }
    }
}

impl Reader for KafkaReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        let kafka = &*self.kafka;
        if kafka.ends.is_some() && self.cursors.unfinished == 0 {
            return Ok(Event::End);
        }
        let consumer = kafka.consumer();
        match consumer.poll(wait) {
            _ if consumer.context().membership.rebalances() != self.rebalances => {
                Ok(Event::Changed)
            }
            None => Ok(Event::Idle),
            Some(Ok(message)) => self.cursors.deliver(&message),
            Some(Err(KafkaError::PartitionEOF(number))) => {
                Ok(self.cursors.pass_gaps(kafka, number))
            }
            // The error names no partition. The next reader's range check does.
            Some(Err(error)) if error.rdkafka_error_code() == Some(Code::AutoOffsetReset) => {
                Ok(Event::Changed)
            }
            Some(Err(error)) => kafka.tolerate(error).map(|()| Event::Idle),
        }
    }

    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let end = |Cursor { partition, end, .. }: &Cursor| {
            let known =
                native::known_end(&self.kafka.consumer(), &partition.topic, partition.number)?;
            Some((partition.clone(), known.min(*end)))
        };
        self.cursors.all.iter().filter_map(end).collect()
    }
}

impl Drop for KafkaReader {
    /// Stops fetching, and discards what was fetched ahead.
    fn drop(&mut self) {
        if let Err(error) = self.kafka.consumer().unassign() {
            tracing::debug!("the Kafka client did not stop fetching: {error}");
        }
    }
}
