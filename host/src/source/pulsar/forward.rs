//! Sends dead letters to a topic.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Pulsar, Result, full_name};
use crate::message::Message;

impl Pulsar {
    pub(super) fn produce(&self, topic: &str, messages: &[Message]) -> Result<()> {
        let mut producer = self.client.wait(async {
            self.client.get().await?.producer().with_topic(full_name(topic)).build().await
        })?;
        for some in messages.chunks(50) {
            let sent = some
                .iter()
                .map(|message| self.client.wait(producer.send_non_blocking(record(message))));
            sent.collect::<Result<Vec<_>>>()?
                .into_iter()
                .try_for_each(|receipt| self.client.wait(receipt).map(drop))?;
        }
        self.client.wait(producer.close())
    }
}

/// Pulsar's properties are text, and each name has one value.
fn record(message: &Message) -> pulsar::producer::Message {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let key = message
        .key
        .as_ref()
        .map(|key| String::from_utf8(key.clone()).map_err(|_| BASE64_STANDARD.encode(key)));
    let headers = message.headers.iter();
    pulsar::producer::Message {
        payload: message.payload.clone().unwrap_or_default(),
        properties: headers
            .map(|header| (text(&header.name), text(header.value.as_deref().unwrap_or_default())))
            .collect(),
        partition_key_b64_encoded: key.as_ref().map(std::result::Result::is_err),
        partition_key: key.map(|(Ok(key) | Err(key))| key),
        ..Default::default()
    }
}
