//! Messages into the contract's columns.

use std::sync::Arc;

use super::bindings::wit::{Batch, Column, Encoding, Partition};
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::transform::{Fault, each_decoded};
use crate::value::Value;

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

/// For the keys and values that come with a schema.
pub fn add_decoded(
    batch: &mut Batch,
    messages: &[Message],
    decoder: &Decoder,
    encoding: Encoding,
) -> Result<(), Fault> {
    let append = |column: &mut Column, value: Option<Value>| {
        let start = column.bytes.len();
        match (&value, encoding) {
            (Some(value), Encoding::Json) => {
                serde_json::to_writer(&mut column.bytes, value).expect("a vector can grow")
            }
            (Some(value), Encoding::Postcard) => column.bytes.extend(value.to_postcard()),
            (None, _) => {}
        }
        column.lengths.push(value.map_or(-1, |_| (column.bytes.len() - start) as i32));
    };
    let rejections = each_decoded(messages, |_, message| {
        // A key may only look as if it had a schema, and the transform may never read it.
        let key = match decoder.typed_key(message) {
            Err(decode::Error::Message(_)) => None,
            key => key?,
        };
        append(&mut batch.decoded_keys, key);
        append(&mut batch.decoded_values, decoder.typed_value(message, None)?);
        Ok(())
    })?;
    if rejections.is_empty() { Ok(()) } else { Err(Fault::Rejected(rejections)) }
}

fn column<'a>(entries: impl IntoIterator<Item = Option<&'a [u8]>>) -> Column {
    let mut column = Column { bytes: Vec::new(), lengths: Vec::new() };
    for entry in entries {
        column.lengths.push(entry.map_or(-1, |bytes| bytes.len() as i32));
        column.bytes.extend_from_slice(entry.unwrap_or_default());
    }
    column
}
