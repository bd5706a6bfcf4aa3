//! Reads partitions from given positions, in the order in which their messages were published.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pulsar::Payload;
use pulsar::proto::MessageIdData;

use super::connection::{Consumer, Notice};
use super::consumers::View;
use super::{Pulsar, entry, gaps};
use crate::limits::MERGE_BYTES;
use crate::message::{Continuity, Identity, Message, Partition, Position, Positions, PulsarId};
use crate::source::merge::{ARRIVAL_TIME, Merge, Next};
use crate::source::{Error, Event, Reader, Result, Source};
use crate::text::advice::NextStep;

/// How often a reader asks the broker about its partitions.
const WATCH_INTERVAL: Duration = Duration::from_secs(5);
/// The most entries that one partition has on their way.
const MOST_PERMITS: usize = 4000;

/// From the cursor with this index, in this view.
type Delivery = (usize, View, Notice);

pub struct PulsarReader {
    pulsar: Arc<Pulsar>,
    cursors: Vec<Cursor>,
    merge: Merge,
    sender: mpsc::Sender<Delivery>,
    deliveries: mpsc::Receiver<Delivery>,
    watched: Instant,
    /// Of all hosts together, when the reader began.
    partition_count: usize,
}

struct Cursor {
    partition: Arc<Partition>,
    consumer: Consumer,
    /// While set, it reads the compacted view, for what came before this ledger. The view would
    /// hide tombstones from a stream that lags, so all that the topic still has is read whole.
    whole_from: Option<u64>,
    /// After the latest message or entry that was fetched.
    fetched: Position,
    /// Whether `fetched` has changed since the latest message.
    has_gap: bool,
    /// The partition's last entry, as of the latest look.
    last: PulsarId,
    /// Whether entries have come since that look.
    is_last_stale: bool,
    /// Nothing is fetched after it.
    end: Option<PulsarId>,
    /// The broker sends whole entries and counts their messages, so this can be negative.
    permits: i64,
    entry_weight: usize,
}

impl Cursor {
    fn id(&self) -> PulsarId {
        self.fetched.identity.pulsar_id()
    }

    fn view(&self) -> View {
        self.whole_from.map_or(View::Whole, |_| View::Compacted)
    }

    fn is_finished(&self) -> bool {
        self.end.is_some_and(|end| self.id().has_reached(end))
    }
}

impl PulsarReader {
    pub fn start(pulsar: Arc<Pulsar>, from: &Positions) -> Result<Self> {
        let (sender, deliveries) = mpsc::channel();
        let mut reader = Self {
            partition_count: pulsar.joined_partitions().unwrap_or(usize::MAX),
            cursors: Vec::new(),
            merge: Merge::new(from.len()),
            watched: Instant::now(),
            pulsar,
            sender,
            deliveries,
        };
        for (index, (partition, position)) in from.iter().enumerate() {
            let whole_from = reader.pulsar.check_gap(partition, *position)?;
            let cursor = reader.open(index, partition, *position, whole_from)?;
            if cursor.last.0 > 0 && cursor.last < cursor.id() && whole_from.is_none() {
                let place = partition.place(*position);
                let cause = format!("{place}: the topic ends before that, so it is another one");
                return Err(Error::Gap(NextStep::seek("beginning").after(cause)));
            }
            reader.cursors.push(cursor);
        }
        Ok(reader)
    }

    fn open(
        &self,
        index: usize,
        partition: &Arc<Partition>,
        fetched: Position,
        whole_from: Option<u64>,
    ) -> Result<Cursor> {
        let view = whole_from.map_or(View::Whole, |_| View::Compacted);
        let sender = self.sender.clone();
        let listener = Arc::new(move |notice| _ = sender.send((index, view, notice)));
        let consumer =
            self.pulsar.cursor(partition, fetched.identity.pulsar_id(), view, listener)?;
        let end = |ends: &Positions| {
            ends.get(partition).map_or(Identity::NONE, |end| end.identity).pulsar_id()
        };
        Ok(Cursor {
            partition: partition.clone(),
            last: self.pulsar.client.wait(consumer.marks())?.last,
            end: self.pulsar.ends.as_ref().map(end),
            consumer,
            whole_from,
            fetched,
            has_gap: false,
            is_last_stale: false,
            permits: 0,
            entry_weight: usize::MAX,
        })
    }

    fn leave_compacted_view(&mut self, index: usize) -> Result<()> {
        let Cursor { partition, fetched, has_gap, .. } = &self.cursors[index];
        let whole = Cursor { has_gap: *has_gap, ..self.open(index, partition, *fetched, None)? };
        self.cursors[index] = whole;
        self.merge.expect(index);
        Ok(())
    }

    fn has_more(&mut self, index: usize) -> Result<bool> {
        let cursor = &mut self.cursors[index];
        if cursor.is_finished() {
            return Ok(false);
        }
        // Its next entry may only be waiting for a permit, and be earlier than the others' messages.
        if cursor.id().has_reached(cursor.last) && cursor.is_last_stale && self.merge.weight() > 0 {
            cursor.last = self.pulsar.client.wait(cursor.consumer.marks())?.last;
            cursor.is_last_stale = false;
        }
        if cursor.id().has_reached(cursor.last) && cursor.whole_from.is_some() {
            self.leave_compacted_view(index)?;
        }
        let cursor = &self.cursors[index];
        Ok(!cursor.id().has_reached(cursor.last))
    }

    /// Takes what has arrived into the merge.
    fn fill(&mut self, wait: Duration) -> Result<Event> {
        self.grant_permits();
        let mut next = self.deliveries.recv_timeout(wait).ok();
        let began = Instant::now();
        while let Some((index, view, notice)) = next {
            let cursor = &self.cursors[index];
            match notice {
                _ if view != cursor.view() => {}
                Notice::Entry(id, payload) => self.take(index, &id, *payload)?,
                Notice::Active(_) => {}
                Notice::Closed(cause) => {
                    let cause = format!("reading {} was interrupted: {cause}", cursor.partition);
                    return Err(Error::Unavailable(cause));
                }
            }
            let left = ARRIVAL_TIME.saturating_sub(began.elapsed());
            let left = if self.cursors.len() > 1 { left } else { Duration::ZERO };
            next = self.deliveries.recv_timeout(left).ok();
        }
        self.grant_permits();
        Ok(Event::Idle)
    }

    /// The partitions that have messages share the memory. One permit can bring a whole entry.
    fn grant_permits(&mut self) {
        let share = MERGE_BYTES / 2 / self.merge.active().max(1);
        for (index, cursor) in self.cursors.iter_mut().enumerate() {
            let wanted = (share / cursor.entry_weight).clamp(1, MOST_PERMITS) as i64;
            let has_room = self.merge.weight_of(index) < share && !cursor.is_finished();
            if has_room && cursor.permits <= wanted / 2 {
                cursor.consumer.grant((wanted - cursor.permits) as u32);
                cursor.permits = wanted;
            }
        }
    }

    fn take(&mut self, index: usize, id: &MessageIdData, payload: Payload) -> Result<()> {
        let cursor = &mut self.cursors[index];
        let ledger = id.ledger_id;
        let entry = id.entry_id as i64;
        let after = PulsarId::after(ledger, entry);
        cursor.permits -= i64::from(payload.metadata.num_messages_in_batch.unwrap_or(1));
        match cursor.whole_from {
            _ if cursor.is_finished() || cursor.id().has_reached(after) => return Ok(()),
            Some(first) if ledger >= first => return self.leave_compacted_view(index),
            // The broker steps over ledgers that expire under a cursor.
            None if ledger != cursor.id().ledger() => {
                self.pulsar.check_gap(&cursor.partition, cursor.fetched)?;
            }
            _ => {}
        }
        let continuity = cursor.whole_from.map_or(Continuity::Held, |_| Continuity::Unknown);
        let blank =
            Message { continuity, ..Message::at(cursor.partition.clone(), 0, Identity::NONE) };
        let messages = entry::unpack(payload, &blank).map_err(|cause| {
            Error::Fatal(format!("{}, message {after} cannot be read: {cause}", cursor.partition))
        })?;
        cursor.is_last_stale = true;
        cursor.entry_weight =
            messages.iter().map(|(_, message)| message.weight()).sum::<usize>() + 1;
        let last = messages.last().map(|(number, _)| *number);
        for (number, message) in messages {
            let identity: Identity =
                PulsarId::new(ledger, entry, number, Some(number) == last).into();
            // A seek cannot tell whether the message before its place is the last of an entry.
            if identity.0 > cursor.fetched.identity.0 | 1 {
                let message = Message { offset: cursor.fetched.next, identity, ..message };
                cursor.fetched = message.position_after();
                cursor.has_gap = false;
                self.merge.push(index, message);
            }
        }
        if !cursor.id().has_reached(after) {
            cursor.fetched = Position { identity: after.into(), continuity, ..cursor.fetched };
            cursor.has_gap = true;
            self.merge.expect(index);
        }
        Ok(())
    }

    /// Learns where the partitions end. Where the held entry of an idle one has expired, the
    /// checkpoint must say so, or its deletion would look like a loss.
    fn watch(&mut self) -> Result<()> {
        self.watched = Instant::now();
        for (index, cursor) in self.cursors.iter_mut().enumerate() {
            let subscription =
                self.pulsar.subscribed.lock().unwrap().get(&cursor.partition).cloned();
            let (Some(subscription), None) = (subscription, cursor.whole_from) else { continue };
            let marks = self.pulsar.client.wait(subscription.marks())?;
            cursor.last = marks.last;
            let is_held = gaps::is_held(cursor.id(), marks.passed);
            let continuity = if is_held { Continuity::Held } else { Continuity::Unknown };
            if cursor.id().has_reached(marks.last) && continuity != cursor.fetched.continuity {
                cursor.fetched.continuity = continuity;
                cursor.has_gap = true;
                self.merge.expect(index);
            }
        }
        Ok(())
    }
}

impl Reader for PulsarReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        if self.pulsar.is_reassigned() {
            return Ok(Event::Changed);
        }
        if self.watched.elapsed() > WATCH_INTERVAL {
            if self.pulsar.partitions()?.len() > self.partition_count {
                return Ok(Event::Changed);
            }
            self.watch()?;
        }
        loop {
            let index = match self.merge.next() {
                Next::Message(message) => return Ok(Event::Message(message)),
                Next::Idle if self.pulsar.ends.is_some() => return Ok(Event::End),
                Next::Idle => return self.fill(wait),
                Next::Awaits(index) => index,
            };
            let cursor = &mut self.cursors[index];
            if std::mem::take(&mut cursor.has_gap) {
                return Ok(Event::Passed([(cursor.partition.clone(), cursor.fetched)].into()));
            } else if self.has_more(index)? {
                return self.fill(wait);
            }
            self.merge.pass_over();
        }
    }

    /// Counts a producer's batch as one message, and only within one ledger.
    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let end = |cursor: &Cursor| {
            let id = cursor.id();
            let behind = if id.has_reached(cursor.last) {
                Some(0)
            } else {
                (id.ledger() == cursor.last.ledger())
                    .then(|| cursor.last.entry() - id.whole_entry())
            };
            Some((cursor.partition.clone(), cursor.fetched.next + behind?))
        };
        self.cursors.iter().filter_map(end).collect()
    }
}
