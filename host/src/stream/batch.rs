//! The first stage: gathers what a reader gives into batches.

use std::time::{Duration, Instant};

use super::POLL;
use crate::limits;
use crate::message::{Message, Positions, positions_after};
use crate::source::{self, Event, Reader};

#[derive(Clone, Copy)]
pub struct Batching {
    pub size: usize,
    pub interval: Duration,
}

/// It may have no message, and only move positions.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    /// Where its partitions stand after it.
    pub positions: Positions,
    pub weight: usize,
    /// About how many messages are known to follow it in its partitions.
    pub lag: usize,
}

pub enum Ending {
    SourceEnd,
    /// The stream has read as many batches as it was to.
    Limit,
    Changed,
}

impl Batching {
    /// The next `count` batches, or fewer if `deadline` comes first. Blocks.
    pub fn sample(
        self,
        reader: &mut dyn Reader,
        count: u64,
        deadline: Instant,
    ) -> source::Result<Vec<Vec<Message>>> {
        let mut batches = Vec::new();
        while (batches.len() as u64) < count && Instant::now() < deadline {
            let (batch, ending) = self.gather(reader, || Instant::now() < deadline);
            batches.extend(Some(batch.messages).filter(|messages| !messages.is_empty()));
            if ending.transpose()?.is_some() {
                break;
            }
        }
        Ok(batches)
    }

    /// One batch, and why it is the last, if it is. `wanted` is asked while there is nothing to read.
    pub fn gather(
        self,
        reader: &mut dyn Reader,
        wanted: impl Fn() -> bool,
    ) -> (Batch, Option<source::Result<Ending>>) {
        let mut batch = Batch::default();
        let began = Instant::now();
        let mut left = self.interval;
        let ending = loop {
            match reader.next(left.min(POLL)) {
                Ok(Event::Message(message)) => {
                    batch.weight += message.weight();
                    batch.messages.push(message);
                    if batch.messages.len() == self.size || batch.weight >= limits::BATCH_BYTES {
                        break None;
                    }
                    if !batch.messages.len().is_multiple_of(source::MESSAGES_PER_CLOCK_READING) {
                        continue;
                    }
                }
                Ok(Event::Passed(positions)) => batch.positions.extend(positions),
                Ok(Event::Idle) if wanted() => {}
                Ok(Event::Idle | Event::Changed) => break Some(Ok(Ending::Changed)),
                Ok(Event::End) => break Some(Ok(Ending::SourceEnd)),
                Err(error) => break Some(Err(error)),
            }
            left = self.interval.saturating_sub(began.elapsed());
            if left.is_zero() {
                break None;
            }
        };
        for (partition, after) in positions_after(&batch.messages) {
            let position = batch.positions.entry(partition).or_insert(after);
            if (after.next, after.identity) > (position.next, position.identity) {
                *position = after;
            }
        }

        (batch, ending)
    }
}
