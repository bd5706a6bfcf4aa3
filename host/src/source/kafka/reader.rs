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
use super::spill::Spill;
use super::{Error, Kafka, Result, list, native, offset_list};
use crate::limits::{CONNECT_TIME, MERGE_BYTES, MIB, READ_AHEAD_BYTES};
use crate::message::{Continuity, Message, Partition, Position, Positions};
use crate::source::merge::{ARRIVAL_TIME, Merge, Next};
use crate::source::{Event, MESSAGES_PER_CLOCK_READING, Reader, Start};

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
    calls: usize,
    /// Sorted by partition.
    cursors: Vec<Cursor>,
    /// The cursor of the latest message, which most likely has the next one too.
    latest: usize,
    merge: Merge,
    spill: Spill,
    /// A partition that has this much waiting is paused, until half of that is left.
    most_waiting: usize,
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

impl Cursor {
    fn key(&self) -> (&[u8], i32) {
        (self.partition.topic.as_bytes(), self.partition.number)
    }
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
        let read_ahead = (kafka.spill_bytes / 2).clamp(MERGE_BYTES, READ_AHEAD_BYTES);
        let consumer = kafka.consumer();
        let reader = Self {
            queue: FetchQueue::new(consumer.clone(), &partitions),
            rebalances: consumer.context().membership.rebalances(),
            polled: Instant::now(),
            calls: 0,
            latest: 0,
            merge: Merge::new(cursors.len()),
            spill: Spill::new(kafka.spill_folder.clone(), cursors.len()),
            most_waiting: (read_ahead / cursors.len().max(1)).min(MERGE_BYTES / 2),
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
        if self.serve_client()? {
            return Ok(Event::Changed);
        }
        self.pause_and_resume()?;
        let has_others = self.cursors.len() > 1;
        let most = self.merge.weight() + self.spill.weight() + FILL_BYTES;
        let mut next = self.queue.poll(wait);
        let began = Instant::now();
        while let Some(fetched) = next {
            self.take(&fetched)?;
            let is_ahead = self.waiting(self.latest) > self.most_waiting;
            if is_ahead || self.merge.weight() + self.spill.weight() > most {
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
        Ok(Event::Idle)
    }

    /// Serves the client's own events, if that is due. Whether one was a rebalance.
    fn serve_client(&mut self) -> Result<bool> {
        if self.polled.elapsed() <= GROUP_INTERVAL {
            return Ok(false);
        }
        self.polled = Instant::now();
        self.pause_and_resume()?;
        let consumer = &self.consumer;
        // A poll ends at each commit's answer, too.
        let error = (0..EVENTS_AT_ONCE).find_map(|_| consumer.poll(Duration::ZERO)?.err());
        if consumer.context().membership.rebalances() != self.rebalances {
            return Ok(true);
        }
        error.map_or(Ok(()), |error| self.kafka.tolerate(error)).map(|()| false)
    }

    fn index_of(&mut self, partition: (&[u8], i32)) -> Option<usize> {
        if self.cursors.get(self.latest)?.key() != partition {
            self.latest = self.cursors.binary_search_by_key(&partition, Cursor::key).ok()?;
        }
        Some(self.latest)
    }

    fn take(&mut self, fetched: &Fetched) -> Result<()> {
        let Some(index) = self.index_of(fetched.partition()) else { return Ok(()) };
        let cursor = &mut self.cursors[index];
        let offset = fetched.offset();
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
                self.keep(index, message)?;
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

    /// Until its turn: in memory while there is room, and else in the spill file.
    fn keep(&mut self, index: usize, message: Message) -> Result<()> {
        if self.spill.weight_of(index) == 0 && self.merge.weight() < MERGE_BYTES {
            self.merge.push(index, message);
            return Ok(());
        }
        if self.spill.weight() > self.kafka.spill_bytes {
            return Err(Error::Fatal(format!(
                "the next messages of {} partitions take over {} MiB, and must all wait for their turn. \
                 Share the partitions among more hosts, or the topics among more streams. \
                 For a tenant, the operator can raise the quota storage_mib",
                self.cursors.len(),
                self.kafka.spill_bytes / MIB
            )));
        }
        self.merge.expect(index);
        self.spill.push(index, &message).map_err(|error| self.spill_failure(error))
    }

    /// Brings the partition's next messages back into the merge, once no other can come first.
    fn unspill(&mut self, index: usize, timestamp: Option<i64>) -> Result<()> {
        if !self.merge.raise_floor(index, timestamp) {
            let Cursor { partition, fetched, .. } = &self.cursors[index];
            let messages = self.spill.pop(index, partition, fetched.identity);
            for message in messages.map_err(|error| self.spill_failure(error))? {
                self.merge.push(index, message);
            }
        }
        Ok(())
    }

    fn spill_failure(&self, error: std::io::Error) -> Error {
        Error::Unavailable(format!(
            "messages that wait for their turn cannot be kept in {}: {error}. Make room on its disk",
            self.kafka.spill_folder.display()
        ))
    }

    /// The weight of the partition's messages that are fetched and not given out.
    fn waiting(&self, index: usize) -> usize {
        self.merge.weight_of(index) + self.spill.weight_of(index)
    }

    /// Stops fetching the partitions that are far ahead of the others. The client discards what it
    /// has fetched of them, and later goes on after the last message that was taken from it.
    fn pause_and_resume(&mut self) -> Result<()> {
        let mut paused = Vec::new();
        let mut resumed = Vec::new();
        for index in 0..self.cursors.len() {
            let waiting = self.waiting(index);
            let cursor = &mut self.cursors[index];
            match cursor.is_paused {
                false if waiting > self.most_waiting => paused.push(index),
                true if waiting <= self.most_waiting / 2 => resumed.push(index),
                _ => continue,
            }
            cursor.is_paused = !cursor.is_paused;
        }
        if paused.is_empty() && resumed.is_empty() {
            return Ok(());
        }
        let done = self.consumer.pause(&self.list(&paused));
        let done = done.and_then(|()| self.consumer.resume(&self.list(&resumed)));
        done.map_err(|error| self.kafka.unavailable(error))
    }
}

impl Reader for KafkaReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        self.calls += 1;
        if self.calls.is_multiple_of(MESSAGES_PER_CLOCK_READING) && self.serve_client()? {
            return Ok(Event::Changed);
        }
        loop {
            let index = match self.merge.next() {
                Next::Message(message) => return Ok(Event::Message(message)),
                Next::Idle if self.kafka.ends.is_some() => return Ok(Event::End),
                Next::Idle => return self.fill(wait),
                Next::Awaits(index) => index,
            };
            let cursor = &mut self.cursors[index];
            if let Some(timestamp) = self.spill.next_timestamp(index) {
                self.unspill(index, timestamp)?;
            } else if std::mem::take(&mut cursor.has_gap) {
                return Ok(Event::Passed([(cursor.partition.clone(), cursor.fetched)].into()));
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
        let is_paused = |index: &usize| self.cursors[*index].is_paused;
        let paused = Vec::from_iter((0..self.cursors.len()).filter(is_paused));
        let resumed = self.consumer.resume(&self.list(&paused));
        if let Err(error) = resumed.and(self.consumer.unassign()) {
            tracing::debug!("the Kafka client did not stop fetching: {error}");
        }
    }
}
