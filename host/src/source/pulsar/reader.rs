//! Reads all partitions from given positions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::StreamExt;

use super::{Consumer, Pulsar};
use crate::message::{Header, Message, Partition, Position, Positions, PulsarId};
use crate::source::{Error, Event, Reader, Result, Source};

/// How often a reader asks the broker about its partitions. The crate's consumer can hang
/// in silence, and this notices.
const WATCH: Duration = Duration::from_secs(5);

type Delivery = pulsar::consumer::Message<Vec<u8>>;

pub struct PulsarReader {
    pulsar: Arc<Pulsar>,
    cursors: Vec<Cursor>,
    /// The cursor to try first, so that none starves the others.
    turn: usize,
    watched: Instant,
    /// Of all hosts together, when the reader began.
    partition_count: usize,
}

struct Cursor {
    partition: Arc<Partition>,
    consumer: Consumer,
    position: Position,
    /// The partition's last message, as of the latest look.
    last: PulsarId,
    /// Nothing after it is delivered.
    end: Option<PulsarId>,
}

pub(super) fn id_of(delivery: &Delivery) -> PulsarId {
    let (id, count) =
        (delivery.message_id(), delivery.metadata().num_messages_in_batch.unwrap_or(1));
    let index = id.batch_index.unwrap_or(0).max(0);
    PulsarId::new(id.ledger_id, id.entry_id as i64, index as u32, index + 1 >= count)
}

impl Cursor {
    fn has_reached(&self, end: PulsarId) -> bool {
        PulsarId(self.position.identity).has_reached(end)
    }

    fn is_finished(&self) -> bool {
        self.end.is_some_and(|end| self.has_reached(end))
    }

    fn deliver(&mut self, delivery: Delivery) -> Result<Event> {
        // A reconnect, or a start inside a producer's batch, brings messages again.
        let id = id_of(&delivery);
        if id.0 <= self.position.identity {
            return Ok(Event::Idle);
        }
        // A seek cannot tell that the message before its place is the last of a batch.
        if id.0 == self.position.identity | 1 {
            self.position.identity = id.0;
            return Ok(Event::Passed([(self.partition.clone(), self.position)].into()));
        }
        let (key, pulsar::Payload { metadata, data }) = (delivery.key_bytes(), delivery.payload);
        let refuse =
            |cause: &str| Error::Fatal(format!("{}, message {id}: {cause}", self.partition));
        if metadata.num_chunks_from_msg.is_some_and(|chunks| chunks > 1)
            || !metadata.encryption_keys.is_empty()
        {
            return Err(refuse(
                "it is chunked or encrypted, and cannot be read. Turn that off in the producer, and seek past it",
            ));
        }
        let key = key.map_err(|error| refuse(&format!("its key cannot be read: {error}")))?;
        let header = |property: pulsar::proto::KeyValue| Header {
            name: property.key.into(),
            value: Some(property.value.into()),
        };
        let offset = self.position.next;
        self.position = Position { next: offset + 1, identity: id.0 };
        Ok(Event::Message(Message {
            partition: self.partition.clone(),
            offset,
            identity: id.0,
            timestamp: Some(metadata.publish_time as i64),
            key,
            payload: (metadata.null_value != Some(true)).then_some(data),
            headers: metadata.properties.into_iter().map(header).collect(),
        }))
    }
}

impl PulsarReader {
    pub fn start(pulsar: Arc<Pulsar>, from: &Positions) -> Result<Self> {
        let mut cursors = Vec::new();
        for (partition, position) in from {
            let stored = PulsarId(position.identity);
            let (consumer, last) = (pulsar.cursor(partition, stored)?, pulsar.last_id(partition)?);
            if last.0 > 0 && last < stored {
                let place = partition.place(*position);
                return Err(Error::Fatal(format!(
                    "{place}: the topic ends before that, so it is another one. To read it, use `sluicebox stream seek NAME --beginning`"
                )));
            }
            let end = pulsar
                .ends
                .as_ref()
                .map(|ends| PulsarId(ends.get(partition).map_or(0, |end| end.identity)));
            cursors.push(Cursor {
                partition: partition.clone(),
                consumer,
                position: *position,
                last,
                end,
            });
        }
        let partition_count = pulsar
            .membership
            .lock()
            .unwrap()
            .as_ref()
            .map_or(usize::MAX, |(member, _)| member.state.size());
        Ok(Self { pulsar, cursors, partition_count, turn: 0, watched: Instant::now() })
    }

    /// Whether messages that were there at the last look have still not come.
    fn watch(&mut self) -> Result<bool> {
        self.watched = Instant::now();
        let stalled = self
            .cursors
            .iter()
            .any(|cursor| !cursor.is_finished() && !cursor.has_reached(cursor.last));
        for cursor in &mut self.cursors {
            cursor.last = self.pulsar.last_id(&cursor.partition)?;
        }
        Ok(stalled)
    }
}

impl Reader for PulsarReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        if self.pulsar.ends.is_some() && self.cursors.iter().all(Cursor::is_finished) {
            return Ok(Event::End);
        }
        if self.pulsar.is_reassigned() {
            return Ok(Event::Changed);
        }
        let (cursors, turn, due) =
            (&mut self.cursors, &mut self.turn, self.watched.elapsed() > WATCH);
        if due && self.pulsar.partitions()?.len() > self.partition_count {
            return Ok(Event::Changed);
        }
        let any = std::future::poll_fn(|context| {
            for _ in 0..cursors.len() {
                *turn = (*turn + 1) % cursors.len();
                if !cursors[*turn].is_finished()
                    && let Poll::Ready(next) = cursors[*turn].consumer.poll_next_unpin(context)
                {
                    return Poll::Ready(next);
                }
            }
            Poll::Pending
        });
        let next = self.pulsar.runtime.block_on(async { tokio::time::timeout(wait, any).await });
        let stalled = due && self.watch()?;
        let Some(cursor) = self.cursors.get_mut(self.turn) else { return Ok(Event::Idle) };
        match next {
            Ok(Some(Ok(delivery))) => cursor.deliver(delivery),
            // The crate would go on past a message that it cannot read, so any error ends the reader.
            Ok(Some(Err(pulsar::Error::Consumer(pulsar::error::ConsumerError::Io(error))))) => {
                Err(Error::Fatal(format!(
                    "{}: the next message cannot be unpacked ({error})",
                    cursor.partition.place(cursor.position)
                )))
            }
            Ok(Some(Err(error))) => Err(Error::Unavailable(format!(
                "reading {} was interrupted: {error}",
                cursor.partition
            ))),
            Ok(None) => Err(Error::Unavailable(format!(
                "Pulsar closed the connection for {}",
                cursor.partition
            ))),
            Err(_) if stalled => Ok(Event::Changed),
            Err(_) => Ok(Event::Idle),
        }
    }

    /// Counts a producer's batch as one message, and only within one ledger.
    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let end = |cursor: &Cursor| {
            let id = PulsarId(cursor.position.identity);
            let behind = if cursor.has_reached(cursor.last) {
                Some(0)
            } else {
                (id.ledger() == cursor.last.ledger())
                    .then(|| cursor.last.entry() - id.whole_entry())
            };
            Some((cursor.partition.clone(), cursor.position.next + behind?))
        };
        self.cursors.iter().filter_map(end).collect()
    }
}
