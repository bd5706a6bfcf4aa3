//! Reads this host's partitions, from given positions and in timestamp order, until the next
//! rebalance.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::fetch::{FetchQueue, Fetched};
use super::gaps::{check_range, truncated};
use super::group::Consumer;
use super::{Error, Kafka, Result, list, native, offset_list};
use crate::limits::{CONNECT_TIME, MERGE_BYTES, MIB};
use crate::message::{Continuity, Message, Partition, Position, Positions};
use crate::source::merge::{ARRIVAL_TIME, Merge, Next};
use crate::source::{Event, Reader, Start};

/// How much is taken from the client at a time.
const FILL_BYTES: usize = MIB / 4;
/// How often the client's own events are served, and how many each time.
const GROUP_INTERVAL: Duration = Duration::from_millis(20);
const EVENTS_AT_ONCE: usize = 32;

pub struct KafkaReader {
    kafka: Arc<Kafka>,
    consumer: Arc<Consumer>,
    queue: FetchQueue,
    rebalances: u64,
    polled: Instant,
    /// Sorted by partition.
    cursors: Vec<Cursor>,
    merge: Merge,
    /// The cursors that ran too far ahead of the others, and are not fetched. The one that is
    /// needed first comes last.
    paused: Vec<usize>,
    /// How many of those to resume together.
    resumed_at_once: usize,
    /// The cursor that was resumed last, until its messages arrive.
    resuming: Option<usize>,
}

struct Cursor {
    partition: Arc<Partition>,
    /// After the latest message or gap that was fetched.
    fetched: Position,
    /// Whether a gap has moved `fetched` since the latest message.
    has_gap: bool,
    /// Nothing from here on is delivered.
    end: i64,
    /// The broker has said that the partition can be read up to here.
    readable: i64,
    /// The high watermark at which the broker was last asked that.
    asked_at: i64,
    /// The client has reported the partition's end, and no message has come since.
    is_at_end: bool,
    is_paused: bool,
}

impl KafkaReader {
    pub fn start(kafka: Arc<Kafka>, from: &Positions) -> Result<Self> {
        let partitions: Vec<_> = from.keys().cloned().collect();
        let beginnings = kafka.edge(&partitions, Start::Beginning)?;
        let ends = kafka.edge(&partitions, Start::End)?;
        let mut cursors = Vec::new();
        let mut in_earlier_epochs = Vec::new();
        for (partition, stored) in from {
            let now = ends[partition];
            check_range(partition, *stored, beginnings[partition], now)?;
            if ![Continuity::Unknown, now.continuity].contains(&stored.continuity) {
                in_earlier_epochs.push(cursors.len());
            }
            let end = |ends: &Positions| ends.get(partition).map_or(0, |end| end.next);
            cursors.push(Cursor {
                partition: partition.clone(),
                fetched: Position { identity: now.identity, ..*stored },
                has_gap: false,
                end: kafka.ends.as_ref().map_or(i64::MAX, end),
                readable: now.next,
                asked_at: now.next,
                is_at_end: false,
                is_paused: false,
            });
        }
        let consumer = kafka.consumer();
        let reader = Self {
            queue: FetchQueue::new(consumer.clone(), &partitions),
            rebalances: consumer.context().membership.rebalances(),
            polled: Instant::now(),
            merge: Merge::new(cursors.len()),
            paused: Vec::new(),
            resumed_at_once: 1,
            resuming: None,
            cursors,
            consumer,
            kafka,
        };
        let assigned = reader.consumer.assign(&offset_list(from));
        assigned.map_err(|error| reader.kafka.unavailable(error))?;
        reader.seek(&in_earlier_epochs)?;
        Ok(reader)
    }

    /// Fetches these cursors from where they stand. Unlike an assignment, a seek makes the client
    /// check the leader epoch.
    fn seek(&self, indexes: &[usize]) -> Result<()> {
        let cursors = || indexes.iter().map(|index| &self.cursors[*index]);
        let began = Instant::now();
        while !indexes.is_empty() {
            let mut wanted = self.list(indexes);
            for (index, cursor) in cursors().enumerate() {
                if let Continuity::LeaderEpoch(epoch) = cursor.fetched.continuity {
                    native::set_leader_epoch(&mut wanted, index, epoch);
                }
            }
            let sought = self.consumer.seek_partitions(wanted, CONNECT_TIME);
            match sought.and_then(|all| all.elements().iter().try_for_each(|one| one.error())) {
                Ok(()) => break,
                // The client refuses a seek until it has begun to fetch.
                Err(_) if began.elapsed() < CONNECT_TIME => std::thread::sleep(ARRIVAL_TIME),
                Err(error) => return Err(self.kafka.unavailable(error)),
            }
        }
        Ok(())
    }

    fn list(&self, indexes: &[usize]) -> rdkafka::TopicPartitionList {
        let cursors = indexes.iter().map(|index| &self.cursors[*index]);
        list(cursors.map(|cursor| (&cursor.partition, Offset::Offset(cursor.fetched.next))))
    }

    /// Where the broker's log ended at the latest fetch, if that may hide a message.
    fn news(&self, cursor: &Cursor) -> Option<i64> {
        let Cursor { partition, fetched, end, .. } = cursor;
        let high = native::known_end(&self.consumer, &partition.topic, partition.number)?;
        let seen = if cursor.is_at_end { cursor.asked_at } else { 0 };
        (fetched.next < *end && high > fetched.next.max(seen)).then_some(high)
    }

    /// Whether a message, or else the client's notice of the end, is sure to come.
    fn has_more(&mut self, index: usize) -> Result<bool> {
        let cursor = &self.cursors[index];
        if cursor.fetched.next < cursor.readable.min(cursor.end) {
            return Ok(true);
        }
        let Some(high) = self.news(cursor) else { return Ok(false) };
        if !cursor.is_at_end {
            return Ok(true);
        }
        // What is new may all be in an open transaction, which must not hold up other partitions.
        let ends = self.kafka.edge(std::slice::from_ref(&cursor.partition), Start::End)?;
        let cursor = &mut self.cursors[index];
        cursor.asked_at = high;
        cursor.readable = ends[&cursor.partition].next;
        Ok(cursor.fetched.next < cursor.readable)
    }

    /// Takes what the client has fetched into the merge.
    fn fill(&mut self, wait: Duration) -> Result<Event> {
        let has_others = self.cursors.len() > 1;
        let most = self.merge.weight() + FILL_BYTES;
        let mut next = self.queue.poll(wait);
        let began = Instant::now();
        while let Some(fetched) = next {
            self.take(&fetched)?;
            if self.merge.weight() > most {
                break;
            }
            next = self.queue.poll(Duration::ZERO).or_else(|| {
                let left = ARRIVAL_TIME.checked_sub(began.elapsed()).filter(|_| has_others)?;
                self.queue.poll(left)
            });
        }
        for (index, cursor) in self.cursors.iter().enumerate() {
            if has_others && self.merge.is_idle(index) && self.news(cursor).is_some() {
                self.merge.expect(index);
            }
        }
        if self.merge.weight() > MERGE_BYTES {
            self.pause_latest()?;
        }
        Ok(Event::Idle)
    }

    /// Serves the client's own events. Whether one was a rebalance.
    fn poll_group(&mut self) -> Result<bool> {
        self.polled = Instant::now();
        let consumer = &self.consumer;
        // A poll ends at each commit's answer, too.
        let error = (0..EVENTS_AT_ONCE).find_map(|_| consumer.poll(Duration::ZERO)?.err());
        if consumer.context().membership.rebalances() != self.rebalances {
            return Ok(true);
        }
        error.map_or(Ok(()), |error| self.kafka.tolerate(error)).map(|()| false)
    }

    fn take(&mut self, fetched: &Fetched) -> Result<()> {
        let found = self.cursors.binary_search_by_key(&fetched.partition(), |cursor| {
            (cursor.partition.topic.as_bytes(), cursor.partition.number)
        });
        let Ok(index) = found else { return Ok(()) };
        let cursor = &mut self.cursors[index];
        let offset = fetched.offset();
        self.resuming.take_if(|resuming| *resuming == index);
        match fetched.error() {
            None if offset < cursor.fetched.next => {}
            None if offset < cursor.end => {
                let place = Message::at(cursor.partition.clone(), offset, cursor.fetched.identity);
                let message = fetched.fill(place).ok_or_else(|| {
                    let partition = &cursor.partition;
                    Error::Fatal(format!(
                        "{partition}, offset {offset}: its headers cannot be read"
                    ))
                })?;
                cursor.fetched = message.position_after();
                cursor.has_gap = false;
                cursor.is_at_end = false;
                self.merge.push(index, message);
            }
            None | Some(Code::PartitionEOF) => self.pass_gap(index, offset),
            Some(Code::AutoOffsetReset) => {
                return Err(truncated(&self.kafka, &cursor.partition, cursor.fetched));
            }
            Some(code) => self.kafka.tolerate(KafkaError::MessageConsumption(code))?,
        }
        Ok(())
    }

    /// Transaction markers and aborted messages have offsets but are never delivered. The
    /// checkpoint must pass them too, or their deletion would look like a loss.
    fn pass_gap(&mut self, index: usize, offset: i64) {
        let cursor = &mut self.cursors[index];
        let next = offset.min(cursor.end);
        cursor.is_at_end = true;
        if next > cursor.fetched.next {
            let Partition { topic, number, .. } = &*cursor.partition;
            let continuity = native::leader_epoch_at(&self.consumer, topic, *number, next);
            cursor.fetched = Position { next, continuity, ..cursor.fetched };
            cursor.has_gap = true;
            self.merge.expect(index);
        }
    }

    /// Keeps memory bounded: the messages that are needed last are dropped, to be fetched again.
    fn pause_latest(&mut self) -> Result<()> {
        let mut rewound = Vec::new();
        for (index, offset) in self.merge.truncate(MERGE_BYTES * 3 / 4) {
            let cursor = &mut self.cursors[index];
            cursor.readable = cursor.readable.max(cursor.fetched.next);
            cursor.fetched.next = offset;
            cursor.has_gap = false;
            cursor.is_at_end = false;
            if !std::mem::replace(&mut cursor.is_paused, true) {
                self.paused.push(index);
            }
            rewound.push(index);
        }
        self.paused.sort_by_key(|index| std::cmp::Reverse((self.merge.floor(*index), *index)));
        self.resuming.take_if(|index| self.cursors[*index].is_paused);
        // As many as fit now will fit again.
        let kept = (0..self.cursors.len()).filter(|index| self.merge.weight_of(*index) > 0);
        self.resumed_at_once = kept.count().div_ceil(2);
        self.consumer.pause(&self.list(&rewound)).map_err(|error| self.kafka.unavailable(error))?;
        self.seek(&rewound)
    }

    fn resume_earliest(&mut self) -> Result<()> {
        let resumed = self.paused.split_off(self.paused.len().saturating_sub(self.resumed_at_once));
        resumed.iter().for_each(|index| self.cursors[*index].is_paused = false);
        self.resuming = resumed.last().copied();
        self.resumed_at_once = (2 * self.resumed_at_once).clamp(1, self.cursors.len());
        self.consumer.resume(&self.list(&resumed)).map_err(|error| self.kafka.unavailable(error))
    }
}

impl Reader for KafkaReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        if self.polled.elapsed() > GROUP_INTERVAL && self.poll_group()? {
            return Ok(Event::Changed);
        }
        if !self.paused.is_empty()
            && self.resuming.is_none()
            && self.merge.weight() < MERGE_BYTES / 2
        {
            self.resume_earliest()?;
        }
        loop {
            let index = match self.merge.next() {
                Next::Message(message) => return Ok(Event::Message(message)),
                Next::Idle if self.kafka.ends.is_some() => return Ok(Event::End),
                Next::Idle => return self.fill(wait),
                Next::Awaits(index) => index,
            };
            let cursor = &mut self.cursors[index];
            if std::mem::take(&mut cursor.has_gap) {
                return Ok(Event::Passed([(cursor.partition.clone(), cursor.fetched)].into()));
            } else if cursor.is_paused {
                self.resume_earliest()?;
            } else if self.has_more(index)? {
                return self.fill(wait);
            } else {
                self.merge.pass_over();
            }
        }
    }

    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let end = |Cursor { partition, end, .. }: &Cursor| {
            let known = native::known_end(&self.consumer, &partition.topic, partition.number)?;
            Some((partition.clone(), known.min(*end)))
        };
        self.cursors.iter().filter_map(end).collect()
    }
}

impl Drop for KafkaReader {
    /// Stops fetching, and discards what was fetched ahead. A pause would outlast the assignment.
    fn drop(&mut self) {
        let resumed = self.consumer.resume(&self.list(&self.paused));
        if let Err(error) = resumed.and(self.consumer.unassign()) {
            tracing::debug!("the Kafka client did not stop fetching: {error}");
        }
    }
}
