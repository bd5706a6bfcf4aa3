//! `builtin.by_topic`: another strategy for each topic.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Strategy, Writer};
use crate::cypher::Rules;
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::text::advice::NextStep;
use crate::transform::Settings;

const EXAMPLE: [(&str, &str); 2] =
    [("bikes.strategy", "pattern"), ("bikes.pattern", "(:Bike{!serial})")];

pub struct ByTopic(BTreeMap<String, Arc<dyn Strategy>>);

impl ByTopic {
    pub fn new(settings: &Settings, rules: &Rules) -> Result<Self> {
        let lacking = |cause: String| NextStep::give_settings(&EXAMPLE).after(cause);
        let mut topics = BTreeMap::<_, Settings>::new();
        for (key, value) in settings {
            let (topic, key) = key
                .rsplit_once('.')
                .ok_or_else(|| lacking(format!("the setting {key} needs its topic before it")))?;
            topics.entry(topic).or_default().insert(key.into(), value.clone());
        }
        ensure!(
            !topics.is_empty(),
            lacking("builtin.by_topic needs settings for each topic".into())
        );
        let load = |(topic, mut settings): (&str, Settings)| {
            let name = settings.remove("strategy").filter(|name| name != "by_topic");
            let name = name.ok_or_else(|| lacking(format!("topic {topic} needs a strategy")))?;
            let strategy = super::strategy(name.trim_start_matches("builtin."), &settings, rules);
            Ok((topic.into(), strategy.with_context(|| format!("for topic {topic}"))?))
        };
        topics.into_iter().map(load).collect::<Result<_>>().map(Self)
    }
}

impl Strategy for ByTopic {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        // Pulsar's names have a namespace before them, which users may leave out.
        let topic = message.partition.topic.as_str();
        let strategy = self.0.get(topic).or_else(|| self.0.get(topic.rsplit('/').next()?));
        strategy
            .ok_or_else(|| format!("its topic has no strategy; add the setting {topic}.strategy"))?
            .write(message, decoder, writer)
    }
}
