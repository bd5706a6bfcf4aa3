//! Messages into the contract's columns.

use std::sync::Arc;

use super::bindings::wit::{Batch, Column, Partition};
use crate::message::Message;

pub fn pack(messages: &[Message]) -> Batch {
    let (mut partitions, mut partition_indexes) = (Vec::new(), Vec::with_capacity(messages.len()));
    for run in messages.chunk_by(|a, b| Arc::ptr_eq(&a.partition, &b.partition)) {
        let partition = &run[0].partition;
        partition_indexes.extend(run.iter().map(|_| partitions.len() as u32));
        partitions.push(Partition {
            source: partition.kind.name().into(),
            topic: partition.topic.to_string(),
            number: partition.number,
        });
    }
    let ids: Vec<_> = messages.iter().map(Message::id).collect();
    let headers = || messages.iter().flat_map(|message| &message.headers);
    Batch {
        partitions,
        partition_indexes,
        offsets: messages.iter().map(|message| message.offset).collect(),
        ids: column(ids.iter().map(|id| id.as_ref().map(String::as_bytes))),
        timestamps: messages.iter().map(|message| message.timestamp.unwrap_or(-1)).collect(),
        keys: column(messages.iter().map(|message| message.key.as_deref())),
        payloads: column(messages.iter().map(|message| message.payload.as_deref())),
        header_counts: messages.iter().map(|message| message.headers.len() as u32).collect(),
        header_names: column(headers().map(|header| Some(&header.name[..]))),
        header_values: column(headers().map(|header| header.value.as_deref())),
        decoded_keys: column([]),
        decoded_values: column([]),
    }
}

fn column<'a>(entries: impl IntoIterator<Item = Option<&'a [u8]>>) -> Column {
    let mut column = Column { bytes: Vec::new(), lengths: Vec::new() };
    for entry in entries {
        column.lengths.push(entry.map_or(-1, |bytes| bytes.len() as i32));
        column.bytes.extend_from_slice(entry.unwrap_or_default());
    }
    column
}
