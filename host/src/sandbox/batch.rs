//! Messages into the contract's columns.

use std::ops::Range;
use std::sync::Arc;

use super::bindings::wit::{Batch, Column, Encoding, Partition};
use crate::decode::Decoder;
use crate::message::Message;
use crate::quota::allowance::in_parts;
use crate::transform::{Fault, each_decoded};
use crate::value::Value;

/// Fewer messages than this are not worth a thread.
const DECODED_BY_A_THREAD: usize = 250;

pub fn pack(messages: &[Message]) -> Batch {
    let mut partitions = Vec::new();
    let mut indexes = foldhash::HashMap::default();
    let index = |Message { partition, .. }: &Message| {
        *indexes.entry(Arc::as_ptr(partition)).or_insert_with(|| {
            partitions.push(Partition {
                source: partition.kind.name().into(),
                topic: partition.topic.to_string(),
                number: partition.number,
            });
            partitions.len() as u32 - 1
        })
    };
    let partition_indexes = messages.iter().map(index).collect();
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
    let decode = |part: Range<usize>| {
        let mut keys = column([]);
        let mut values = column([]);
        let mut rejections = each_decoded(&messages[part.clone()], |_, message| {
            let value = decoder.decodes_values().then(|| decoder.typed_value(message, None));
            append(&mut keys, decoder.key_for_guest(message)?);
            append(&mut values, value.transpose()?.flatten());
            Ok(())
        })?;
        rejections.iter_mut().for_each(|(index, _)| *index += part.start);
        Ok((keys, values, rejections))
    };
    let mut rejections = Vec::new();
    for part in in_parts(messages.len(), DECODED_BY_A_THREAD, decode) {
        let (keys, values, rejected) = part?;
        for (all, part) in [(&mut batch.decoded_keys, keys), (&mut batch.decoded_values, values)] {
            all.bytes.extend(part.bytes);
            all.lengths.extend(part.lengths);
        }
        rejections.extend(rejected);
    }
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
