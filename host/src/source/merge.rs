//! Puts the messages of several partitions in timestamp order.
//!
//! A message is given out only when no other partition can still bring an earlier one. So the merge
//! waits for a partition that has more on the broker, and never for one that is idle. Partitions
//! are known here by their indexes.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use crate::message::Message;

/// How long a reader goes on taking what arrives before it counts a partition as idle. Messages
/// that a broker sends together reach their partitions a moment apart.
pub const ARRIVAL_TIME: Duration = Duration::from_millis(2);

pub struct Merge {
    buffers: Vec<Buffer>,
    /// Each partition that is not idle, under a time that is at most that of its next message.
    earliest: BinaryHeap<Reverse<(i64, usize)>>,
    weight: usize,
}

struct Buffer {
    /// Each with the greatest timestamp of the partition so far, as its own order comes first.
    messages: VecDeque<(i64, Message)>,
    /// No message that is still to come counts as earlier than this.
    floor: i64,
    weight: usize,
    is_idle: bool,
}

#[derive(Debug)]
pub enum Next {
    Message(Message),
    /// This partition may have the next message. Push it, or call [`Merge::pass_over`].
    Awaits(usize),
    /// All partitions are idle.
    Idle,
}

impl Merge {
    pub fn new(partitions: usize) -> Self {
        let buffer =
            |_| Buffer { messages: VecDeque::new(), floor: i64::MIN, weight: 0, is_idle: false };
        Self {
            buffers: (0..partitions).map(buffer).collect(),
            earliest: (0..partitions).map(|partition| Reverse((i64::MIN, partition))).collect(),
            weight: 0,
        }
    }

    pub fn push(&mut self, partition: usize, message: Message) {
        self.expect(partition);
        let buffer = &mut self.buffers[partition];
        let weight = message.weight();
        buffer.floor = buffer.floor.max(message.timestamp.unwrap_or(i64::MIN));
        buffer.messages.push_back((buffer.floor, message));
        buffer.weight += weight;
        self.weight += weight;
    }

    /// Makes the merge ask about this partition again before it goes on.
    pub fn expect(&mut self, partition: usize) {
        let buffer = &mut self.buffers[partition];
        if std::mem::take(&mut buffer.is_idle) {
            self.earliest.push(Reverse((buffer.floor, partition)));
        }
    }

    /// Counts the partition that is awaited as idle.
    pub fn pass_over(&mut self) {
        if let Some(Reverse((_, partition))) = self.earliest.pop() {
            self.buffers[partition].is_idle = true;
            self.buffers[partition].messages.shrink_to(16);
        }
    }

    pub fn next(&mut self) -> Next {
        while let Some(mut top) = self.earliest.peek_mut() {
            let Reverse((listed, partition)) = *top;
            let buffer = &mut self.buffers[partition];
            let time = buffer.messages.front().map_or(buffer.floor, |(time, _)| *time);
            if time > listed {
                *top = Reverse((time, partition));
                continue;
            }
            let Some((_, message)) = buffer.messages.pop_front() else {
                return Next::Awaits(partition);
            };
            let weight = message.weight();
            buffer.weight -= weight;
            self.weight -= weight;
            return Next::Message(message);
        }
        Next::Idle
    }

    /// Drops the latest messages until the rest weigh no more than `weight`. Gives each partition
    /// that lost some, with the offset from which it must be pushed again.
    pub fn truncate(&mut self, weight: usize) -> Vec<(usize, i64)> {
        let last = |buffer: &Buffer, partition| Some((buffer.messages.back()?.0, partition));
        let mut latest: BinaryHeap<_> = self
            .buffers
            .iter()
            .zip(0..)
            .filter_map(|(buffer, index)| last(buffer, index))
            .collect();
        let mut offsets = vec![None; self.buffers.len()];
        // The earliest message stays, however large it is, so that the merge gets on.
        while self.weight > weight
            && let Some((_, partition)) = latest.pop()
            && let buffer = &mut self.buffers[partition]
            && (buffer.messages.len() > 1 || !latest.is_empty())
            && let Some((time, message)) = buffer.messages.pop_back()
        {
            buffer.floor = time;
            buffer.weight -= message.weight();
            self.weight -= message.weight();
            offsets[partition] = Some(message.offset);
            latest.extend(last(buffer, partition));
        }
        self.buffers.iter_mut().for_each(|buffer| buffer.messages.shrink_to_fit());
        offsets.into_iter().zip(0..).filter_map(|(offset, index)| Some((index, offset?))).collect()
    }

    /// Roughly the bytes that all waiting messages take.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn weight_of(&self, partition: usize) -> usize {
        self.buffers[partition].weight
    }

    /// How many partitions are not idle.
    pub fn active(&self) -> usize {
        self.earliest.len()
    }

    pub fn is_idle(&self, partition: usize) -> bool {
        self.buffers[partition].is_idle
    }

    /// The earliest time that the partition's next pushed message can have.
    pub fn floor(&self, partition: usize) -> i64 {
        self.buffers[partition].floor
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::message::{Identity, Partition, SourceKind};

    fn message(number: usize, offset: usize, time: i64) -> Message {
        let partition =
            Partition { kind: SourceKind::Kafka, topic: "t".into(), number: number as i32 };
        Message {
            timestamp: Some(time),
            ..Message::at(partition.into(), offset as i64, Identity::NONE)
        }
    }

    #[test]
    fn a_partition_with_more_is_awaited_and_an_idle_one_is_not() {
        let mut merge = Merge::new(2);
        merge.push(1, message(1, 0, 20));
        assert!(matches!(merge.next(), Next::Awaits(0)));
        merge.pass_over();
        assert!(matches!(merge.next(), Next::Message(_)));
        assert!(matches!(merge.next(), Next::Awaits(1)));
        merge.pass_over();
        assert!(matches!(merge.next(), Next::Idle));
    }

    #[test]
    fn the_order_is_the_same_however_messages_arrive_and_are_dropped() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let mut log = |_| Vec::from_iter((0..20).map(|n| n * 3 + random.random_range(0..9)));
            let logs: Vec<Vec<i64>> = (0..4).map(&mut log).collect();
            let mut expected = Vec::new();
            for (partition, log) in logs.iter().enumerate() {
                let time = |offset: usize| log[..=offset].iter().max().copied();
                expected.extend((0..log.len()).map(|offset| (time(offset), partition, offset)));
            }
            expected.sort();

            let mut merge = Merge::new(logs.len());
            let mut fetched = vec![0; logs.len()];
            let mut merged = Vec::new();
            loop {
                match merge.next() {
                    Next::Message(next) => {
                        merged.push((next.partition.number as usize, next.offset as usize))
                    }
                    Next::Awaits(partition) if fetched[partition] == 20 => merge.pass_over(),
                    Next::Awaits(_) => {
                        let partition = random.random_range(0..logs.len());
                        let offset = fetched[partition];
                        if let Some(time) = logs[partition].get(offset) {
                            merge.push(partition, message(partition, offset, *time));
                            fetched[partition] += 1;
                        }
                        for (partition, offset) in merge.truncate(6 * size_of::<Message>()) {
                            fetched[partition] = offset as usize;
                        }
                    }
                    Next::Idle => break,
                }
            }
            let expected = expected.into_iter().map(|(_, partition, offset)| (partition, offset));
            assert_eq!(merged, Vec::from_iter(expected));
        }
    }
}
