//! A dead letter and its message, as the interfaces show it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use utoipa::ToSchema;

use super::Streams;
use crate::graph::{self, CheckpointStore, Summary};
use crate::message::Message;
use crate::message::dead_letter::Stage;
use crate::service::error::{Error, Result};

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

#[derive(Serialize, ToSchema)]
pub struct Letter {
    id: String,
    /// In words.
    place: String,
    stage: Stage,
    cause: String,
    /// When it became a dead letter.
    at: String,
    /// A list leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Content>,
}

impl Letter {
    pub fn new(summary: Summary) -> Self {
        let message = summary.message();
        let Summary { stage, cause, at, .. } = summary;
        Self { id: message.address(), place: message.place(), stage, cause, at, message: None }
    }
}

/// Reads these dead letters with their messages.
pub async fn with_messages(
    store: &mut CheckpointStore,
    summaries: Vec<Summary>,
) -> graph::Result<Vec<Letter>> {
    let mut shown = Vec::new();
    for summary in summaries {
        let message = store.open_letters(std::slice::from_ref(&summary)).await?;
        shown.push(Letter { message: message.first().map(Content::from), ..Letter::new(summary) });
    }
    Ok(shown)
}

/// What `stream skip` answers.
pub fn skipped(halts: Vec<Summary>) -> Result<Vec<Letter>> {
    if halts.is_empty() {
        return Err(Error::Conflict(
            "no message has stopped the stream, so there is none to skip".into(),
        ));
    }
    Ok(halts.into_iter().map(Letter::new).collect())
}

impl Streams {
    /// The stream stays stopped.
    pub async fn skip_message(&self, stream: &str) -> Result<Vec<Letter>> {
        let handle = self.get(stream)?;
        let _guard = handle.lock().await?;
        handle.require_idle()?;
        let letters = skipped(
            self.with_endpoints(stream, &handle.spec(), async |endpoints| endpoints.skip().await)
                .await?,
        )?;
        self.update(&handle, |record| record.set_error(None))?;
        Ok(letters)
    }
}
