//! A message, as the interfaces show it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use utoipa::ToSchema;

use crate::message::Message;

#[derive(Serialize, ToSchema)]
pub struct Content {
    timestamp: Option<i64>,
    key: Option<Bytes>,
    payload: Option<Bytes>,
    headers: Vec<(String, Option<Bytes>)>,
}

#[derive(Serialize, ToSchema)]
struct Bytes {
    /// With U+FFFD for what is not UTF-8.
    text: String,
    base64: String,
}

impl From<&Message> for Content {
    fn from(Message { timestamp, key, payload, headers, .. }: &Message) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let shown = |bytes: &Option<Vec<u8>>| {
            bytes
                .as_ref()
                .map(|bytes| Bytes { text: text(bytes), base64: BASE64_STANDARD.encode(bytes) })
        };
        let headers = headers.iter().map(|header| (text(&header.name), shown(&header.value)));
        Self {
            timestamp: *timestamp,
            key: shown(key),
            payload: shown(payload),
            headers: headers.collect(),
        }
    }
}
