//! Keeps the messages that do not fit into the merge in a temporary file, until their turn.
//!
//! Timestamp order needs the next messages of every partition at once, and a broker gives no less
//! than a producer's whole batch. Fetching those again would multiply the work of reading.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::message::{Continuity, Header, Identity, Message, Partition};

/// Each partition has about two blocks in memory: the one that is read and the one that is filled.
const BLOCK_BYTES: usize = 4096;

/// A queue for each partition. Partitions are known here by their indexes.
pub struct Spill {
    queues: Vec<Queue>,
    blocks: Blocks,
    weight: usize,
}

#[derive(Default)]
struct Queue {
    chunks: VecDeque<Chunk>,
    /// The content of the last chunk, until that is full.
    unwritten: Vec<u8>,
    weight: usize,
}

/// As many messages as fit into a block, or a larger one alone.
struct Chunk {
    first_timestamp: Option<i64>,
    length: usize,
    blocks: Vec<u32>,
}

/// A message, without what all of its partition's have in common.
#[derive(Serialize, Deserialize)]
struct Record<'a> {
    offset: i64,
    continuity: Continuity,
    timestamp: Option<i64>,
    #[serde(borrow)]
    key: Option<&'a Bytes>,
    payload: Option<&'a Bytes>,
    headers: Vec<(&'a Bytes, Option<&'a Bytes>)>,
}

impl Spill {
    /// The file is made in `folder` when it is first needed, and has no name.
    pub fn new(folder: PathBuf, partitions: usize) -> Self {
        Self {
            queues: std::iter::repeat_with(Queue::default).take(partitions).collect(),
            blocks: Blocks { folder, file: None, count: 0, free: Vec::new() },
            weight: 0,
        }
    }

    pub fn push(&mut self, index: usize, message: &Message) -> io::Result<()> {
        let queue = &mut self.queues[index];
        let before = queue.unwritten.len();
        postcard::to_io(&Record::of(message), &mut queue.unwritten).map_err(io::Error::other)?;
        let length = queue.unwritten.len() - before;
        match queue.chunks.back_mut().filter(|_| before > 0) {
            Some(last) if before + length <= BLOCK_BYTES => last.length += length,
            full => {
                if let Some(full) = full {
                    full.blocks = self.blocks.write(&queue.unwritten[..before])?;
                    queue.unwritten.drain(..before);
                }
                let mut blocks = Vec::new();
                if length > BLOCK_BYTES {
                    blocks = self.blocks.write(&std::mem::take(&mut queue.unwritten))?;
                }
                queue.chunks.push_back(Chunk {
                    first_timestamp: message.timestamp,
                    length,
                    blocks,
                });
            }
        }
        queue.weight += message.weight();
        self.weight += message.weight();
        Ok(())
    }

    /// The next few messages of this partition.
    pub fn pop(
        &mut self,
        index: usize,
        partition: &Arc<Partition>,
        identity: Identity,
    ) -> io::Result<Vec<Message>> {
        let queue = &mut self.queues[index];
        let bytes = match queue.chunks.pop_front() {
            Some(chunk) if !chunk.blocks.is_empty() => self.blocks.take(chunk)?,
            _ => std::mem::take(&mut queue.unwritten),
        };
        let mut messages = Vec::new();
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let record: Record;
            (record, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            let message = record.into_message(partition, identity);
            queue.weight -= message.weight();
            self.weight -= message.weight();
            messages.push(message);
        }
        if self.weight == 0 {
            self.blocks.clear();
        }
        Ok(messages)
    }

    /// That of the partition's next message, if it has one here.
    pub fn next_timestamp(&self, index: usize) -> Option<Option<i64>> {
        self.queues[index].chunks.front().map(|chunk| chunk.first_timestamp)
    }

    /// What the messages would take in memory, which is more than they take in the file.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn weight_of(&self, index: usize) -> usize {
        self.queues[index].weight
    }
}

impl<'a> Record<'a> {
    fn of(message: &'a Message) -> Self {
        let bytes = |content: &'a Option<Vec<u8>>| content.as_deref().map(Bytes::new);
        let header = |header: &'a Header| (Bytes::new(&header.name), bytes(&header.value));
        Self {
            offset: message.offset,
            continuity: message.continuity,
            timestamp: message.timestamp,
            key: bytes(&message.key),
            payload: bytes(&message.payload),
            headers: message.headers.iter().map(header).collect(),
        }
    }

    fn into_message(self, partition: &Arc<Partition>, identity: Identity) -> Message {
        let owned = |content: Option<&Bytes>| content.map(|bytes| bytes.to_vec());
        let header =
            |(name, value): (&Bytes, _)| Header { name: name.to_vec(), value: owned(value) };
        Message {
            partition: partition.clone(),
            offset: self.offset,
            identity,
            continuity: self.continuity,
            timestamp: self.timestamp,
            key: owned(self.key),
            payload: owned(self.payload),
            headers: self.headers.into_iter().map(header).collect(),
        }
    }
}

/// The file. A block that has been read is used again, so the file grows only with what waits.
struct Blocks {
    folder: PathBuf,
    file: Option<File>,
    count: u32,
    free: Vec<u32>,
}

impl Blocks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<Vec<u32>> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        let write = |part| {
            let block = self.free.pop().unwrap_or_else(|| {
                self.count += 1;
                self.count - 1
            });
            file.write_all_at(part, start_of(block)).map(|()| block)
        };
        bytes.chunks(BLOCK_BYTES).map(write).collect()
    }

    fn take(&mut self, chunk: Chunk) -> io::Result<Vec<u8>> {
        let file = self.file.as_ref().expect("the chunk was written to it");
        let mut bytes = vec![0; chunk.length];
        for (part, block) in bytes.chunks_mut(BLOCK_BYTES).zip(&chunk.blocks) {
            file.read_exact_at(part, start_of(*block))?;
        }
        self.free.extend(chunk.blocks);
        Ok(bytes)
    }

    /// Gives the space back to the disk. No chunk may be left.
    fn clear(&mut self) {
        self.file = None;
        self.count = 0;
        self.free = Vec::new();
    }
}

fn start_of(block: u32) -> u64 {
    u64::from(block) * BLOCK_BYTES as u64
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::source::kafka::partition;

    #[test]
    fn each_partitions_messages_come_back_whole_and_in_order_from_a_file_that_stays_small() {
        let mut random = StdRng::seed_from_u64(1);
        let folder = tempfile::tempdir().unwrap();
        let mut spill = Spill::new(folder.path().into(), 3);
        let mut waiting = vec![VecDeque::new(); 3];
        for offset in 0..5000 {
            let index = random.random_range(0..3);
            let own = partition("t", index as i32);
            let mut content = || {
                let most = [1, 100, 100, 100, 3 * BLOCK_BYTES][random.random_range(0..5)];
                let length = random.random_range(0..most);
                random.random_bool(0.8).then(|| vec![offset as u8; length])
            };
            let message = Message {
                continuity: Continuity::LeaderEpoch(offset as i32),
                timestamp: (offset % 7 > 0).then_some(offset),
                key: content(),
                payload: content(),
                headers: vec![Header { name: b"h".into(), value: content() }],
                ..Message::at(own.clone(), offset, Identity(9))
            };
            spill.push(index, &message).unwrap();
            waiting[index].push_back(message);
            let kept = if offset < 4990 { random.random_range(0..40) } else { 0 };
            while waiting[index].len() > kept {
                assert_eq!(spill.next_timestamp(index), Some(waiting[index][0].timestamp));
                for message in spill.pop(index, &own, Identity(9)).unwrap() {
                    let expected = waiting[index].pop_front().unwrap();
                    assert_eq!(format!("{message:?}"), format!("{expected:?}"));
                }
            }
            assert_eq!(
                spill.weight_of(index),
                waiting[index].iter().map(Message::weight).sum::<usize>()
            );
            assert!(spill.blocks.count < 200);
        }
        assert!(spill.weight() == 0 && spill.blocks.file.is_none());
    }
}
