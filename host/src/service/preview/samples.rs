//! A look at what a stream's broker holds. It joins no group and moves no position, so it works
//! on a draft and beside a running stream.

use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use utoipa::ToSchema;

use super::Previewer;
use crate::decode::Decoder;
use crate::limits;
use crate::message::Message;
use crate::service::error::{Error, Result};
use crate::service::streams::{Content, StreamSpec};
use crate::source::{self, Source, Start, Target};
use crate::stream::{self, Batching};

#[derive(Serialize, ToSchema)]
pub struct Sample {
    /// In words.
    pub(super) place: String,
    message: Content,
    /// Its value, where that has a schema.
    decoded: Option<String>,
}

impl Sample {
    /// May block, as decoding may ask a schema registry.
    pub fn new(message: &Message, decoder: &Decoder) -> Self {
        let decoded = decoder.typed_value(message, None).ok().flatten();
        Self {
            place: message.place(),
            message: message.into(),
            decoded: decoded.map(|value| serde_json::json!(value).to_string()),
        }
    }
}

impl Previewer {
    pub async fn offered_topics(&self, name: &str) -> Result<Vec<String>> {
        let spec = StreamSpec { topics: None, ..self.streams.get(name)?.spec() };
        self.streams
            .ask_broker(name, &spec, |source| source.offered_topics())
            .await?
            .map_err(Error::from)
    }

    pub async fn samples(&self, name: &str, topics: Option<Vec<String>>) -> Result<Vec<Sample>> {
        let spec =
            StreamSpec { topics, ..StreamSpec::default() }.or(self.streams.get(name)?.spec());
        let messages = self.latest_messages(name, &spec).await?;
        let decoder = self.streams.decoder(&spec)?;
        let show = move || messages.iter().map(|message| Sample::new(message, &decoder)).collect();
        Ok(stream::blocking(show).await)
    }

    /// The oldest comes first.
    pub(super) async fn latest_messages(
        &self,
        name: &str,
        spec: &StreamSpec,
    ) -> Result<Vec<Message>> {
        if spec.topics.as_ref().is_none_or(Vec::is_empty) {
            return Err(Error::invalid("the stream has no topic yet; give it one"));
        }
        Ok(self.streams.ask_broker(name, spec, latest).await??)
    }
}

fn latest(source: Arc<dyn Source>) -> source::Result<Vec<Message>> {
    let beginnings = source.locate(&Target::Edge(Start::Beginning))?;
    let mut from = source.shared_ends();
    for (partition, position) in &mut from {
        let earlier = partition.step_back(*position, limits::SAMPLES as i64);
        *position = beginnings.get(partition).map_or(earlier, |first| earlier.max(*first));
    }
    let batching = Batching { size: usize::MAX, interval: limits::SAMPLING_TIME };
    let deadline = Instant::now() + limits::SAMPLING_TIME;
    let mut messages = batching.sample(&mut *source.read(&from)?, 1, deadline)?.concat();
    messages.sort_by_key(|message| message.timestamp);
    Ok(messages.split_off(messages.len().saturating_sub(limits::SAMPLES)))
}
