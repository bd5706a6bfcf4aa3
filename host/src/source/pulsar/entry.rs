//! An entry, which is what a producer has sent at once, into its messages.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use prost::Message as _;
use pulsar::Payload;
use pulsar::proto::{CompressionType, KeyValue, MessageMetadata, SingleMessageMetadata};

use crate::limits::{MIB, PULSAR_ENTRY_BYTES};
use crate::message::{Header, Message};

/// How producers that use the `pulsar` crate begin Snappy. The official clients write it unframed.
const SNAPPY_FRAME: &[u8] = b"\xff\x06\0\0sNaPpY";

/// Each message with its index in the entry, and with the place that `blank` has. Those that
/// compaction has removed are left out.
pub fn unpack(Payload { metadata, data }: Payload, blank: &Message) -> Result<Vec<(u32, Message)>> {
    ensure!(
        metadata.num_chunks_from_msg.is_none_or(|chunks| chunks <= 1)
            && metadata.encryption_keys.is_empty(),
        "it is chunked or encrypted. Turn that off in the producer, and seek past it"
    );
    let data = decompress(&metadata, data)?;
    let blank = Message { timestamp: Some(metadata.publish_time as i64), ..blank.clone() };
    let Some(count) = metadata.num_messages_in_batch else {
        let own = SingleMessageMetadata {
            properties: metadata.properties,
            partition_key: metadata.partition_key,
            partition_key_b64_encoded: metadata.partition_key_b64_encoded,
            null_value: metadata.null_value,
            null_partition_key: metadata.null_partition_key,
            ..Default::default()
        };
        return Ok(vec![(0, fill(blank, own, data)?)]);
    };
    let mut rest = &data[..];
    let mut take = |size: usize| rest.split_off(..size).context("its batch ends too soon");
    let mut messages = Vec::new();
    for index in 0..count as u32 {
        let size = u32::from_be_bytes(take(4)?.try_into()?);
        let own = SingleMessageMetadata::decode(take(size as usize)?)?;
        let payload = take(own.payload_size as usize)?;
        if !own.compacted_out() {
            messages.push((index, fill(blank.clone(), own, payload.into())?));
        }
    }
    Ok(messages)
}

fn fill(blank: Message, own: SingleMessageMetadata, payload: Vec<u8>) -> Result<Message> {
    let key = match own.partition_key.as_ref().filter(|_| !own.null_partition_key()) {
        Some(key) if own.partition_key_b64_encoded() => {
            Some(BASE64_STANDARD.decode(key).context("its key is not in base64")?)
        }
        key => key.map(|key| key.as_bytes().into()),
    };
    let payload = (!own.null_value()).then_some(payload);
    let header = |KeyValue { key, value }| Header { name: key.into(), value: Some(value.into()) };
    Ok(Message { key, payload, headers: own.properties.into_iter().map(header).collect(), ..blank })
}

fn decompress(metadata: &MessageMetadata, data: Vec<u8>) -> Result<Vec<u8>> {
    let size = metadata.uncompressed_size() as usize;
    let most = PULSAR_ENTRY_BYTES / MIB;
    ensure!(size <= PULSAR_ENTRY_BYTES, "it unpacks to more than {most} MiB. Seek past it");
    let read = |decoder: &mut dyn Read| {
        let mut plain = Vec::with_capacity(size);
        decoder.take(PULSAR_ENTRY_BYTES as u64 + 1).read_to_end(&mut plain)?;
        ensure!(plain.len() <= PULSAR_ENTRY_BYTES, "it unpacks to more than {most} MiB");
        Ok(plain)
    };
    match CompressionType::try_from(metadata.compression.unwrap_or_default())? {
        CompressionType::None => Ok(data),
        CompressionType::Lz4 => Ok(lz4_flex::block::decompress(&data, size)?),
        CompressionType::Zlib => {
            // The official clients flush zlib's stream and do not end it.
            let mut plain = vec![0; size];
            flate2::read::ZlibDecoder::new(&data[..]).read_exact(&mut plain)?;
            Ok(plain)
        }
        CompressionType::Zstd => read(&mut zstd::Decoder::with_buffer(&data[..])?),
        CompressionType::Snappy if data.starts_with(SNAPPY_FRAME) => {
            read(&mut snap::read::FrameDecoder::new(&data[..]))
        }
        CompressionType::Snappy => {
            let mut plain = vec![0; size];
            let length = snap::raw::Decoder::new().decompress(&data, &mut plain)?;
            plain.truncate(length);
            Ok(plain)
        }
    }
}
