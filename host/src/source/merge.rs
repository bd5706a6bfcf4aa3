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

/// The messages that an emptied buffer keeps room for.
const KEPT_CAPACITY: usize = 64;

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
        self.raise_floor(partition, message.timestamp);
        let buffer = &mut self.buffers[partition];
        let weight = message.weight();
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
                buffer.messages.shrink_to(KEPT_CAPACITY);
                return Next::Awaits(partition);
            };
            let weight = message.weight();
            buffer.weight -= weight;
            self.weight -= weight;
            return Next::Message(message);
        }
        Next::Idle
    }

    /// Tells the merge when the partition's next pushed message will be. Whether that is later than
    /// it had supposed.
    pub fn raise_floor(&mut self, partition: usize, timestamp: Option<i64>) -> bool {
        let floor = &mut self.buffers[partition].floor;
        let later = timestamp.filter(|time| time > floor);
        later.map(|time| *floor = time).is_some()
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
    fn the_order_is_the_same_however_messages_arrive_or_are_announced() {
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
                        match logs[partition].get(offset) {
                            Some(time) if random.random() => {
                                merge.raise_floor(partition, Some(*time));
                            }
                            Some(time) => {
                                merge.push(partition, message(partition, offset, *time));
                                fetched[partition] += 1;
                            }
                            None => {}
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
