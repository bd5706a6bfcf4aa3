//! The options of `stream create` and `stream alter`.

use std::num::NonZeroU32;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::Value as Json;

use super::client::{Client, path};
use super::connection;
use super::options::{kafka_settings, key_and_value};
use crate::cypher::Rules;
use crate::decode::DecodeOptions;
use crate::service::{Broker, StreamSpec, Strings};
use crate::source::{Address, Start};
use crate::stream::AsideOptions;

#[derive(Args)]
pub struct Definition {
    /// The stream's name
    pub name: String,
    /// kafka://host:9092/topic[,topic] or pulsar://host:6650/topic[,topic]
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["connection", "topics"])]
    from: Option<String>,
    /// In place of --from: topics on --connection, or on the service's Kafka
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    topics: Option<Vec<String>>,
    /// A connection to a broker
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    /// module.function, or a built-in such as builtin.cypher
    #[arg(long, value_name = "T")]
    transform: Option<String>,
    /// A setting for the transform; may be repeated, and replaces all earlier ones
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    settings: Option<Vec<(String, String)>>,
    /// A connection to a graph, or an address, which is saved as the connection NAME-graph [default: the service's graph]
    #[arg(long, value_name = "GRAPH")]
    to: Option<String>,
    /// The consumer group or subscription, which owns the position [default: sluicebox.TENANT.NAME]
    #[arg(long, value_name = "G")]
    group: Option<String>,
    /// Where to start if there is no position yet [default: end]
    #[arg(long)]
    start: Option<Start>,
    /// A connection to a schema registry, or an address, which is saved as the connection NAME-registry
    #[arg(long, value_name = "URL")]
    schema_registry: Option<String>,
    #[command(flatten)]
    decoding: DecodeOptions,
    #[command(flatten)]
    aside: AsideOptions,
    /// The most messages that the transform gets at once [default: 1000]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroU32>,
    /// The longest that a batch waits to fill [default: 100]
    #[arg(long, value_name = "MS")]
    batch_interval: Option<NonZeroU32>,
    /// Write at most this many messages a second; 0 for no limit [default: 0]
    #[arg(long, value_name = "N")]
    max_rate: Option<u32>,
    /// Make the indexes that statements lack, where otherwise they are only named
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    create_indexes: Option<bool>,
    #[command(flatten)]
    rules: Rules,
    /// A Kafka client setting; may be repeated. The password comes from SLUICEBOX_KAFKA_SASL_PASSWORD
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Option<Vec<(String, String)>>,
    /// Save it without checking its broker
    #[arg(long)]
    draft: bool,
}

impl Definition {
    pub fn save(self, client: &Client, method: &str) -> Result<Json> {
        let name = &self.name;
        let (broker, servers, topics) = match self
            .from
            .as_deref()
            .map(Address::parse)
            .transpose()?
        {
            Some(Address::Kafka { brokers, topics }) => {
                (Some(Broker::Kafka), Some(brokers), Some(topics))
            }
            Some(Address::Pulsar { url, topics }) => {
                (Some(Broker::Pulsar), Some(url), Some(topics))
            }
            Some(Address::File(_)) => bail!(
                "the service reads only kafka:// and pulsar:// addresses; for a file, use `sluicebox run`"
            ),
            None => (None, None, self.topics),
        };
        let spec = StreamSpec {
            broker,
            servers,
            topics,
            connection: self.connection,
            transform: self.transform,
            settings: self.settings.map(Strings::from_iter),
            graph: connection::named(client, self.to, format!("{name}-graph"))?,
            group: self.group,
            start: self.start,
            schema_registry: connection::named(
                client,
                self.schema_registry,
                format!("{name}-registry"),
            )?,
            decoding: self.decoding,
            aside: self.aside,
            batch_size: self.batch_size,
            batch_interval: self.batch_interval,
            max_rate: self.max_rate,
            create_indexes: self.create_indexes,
            rules: self.rules,
            configs: self.kafka.as_deref().map(kafka_settings),
            credentials: None,
            draft: self.draft.then_some(true),
        };
        let status: Json = client.call(method, &path("streams", name), &spec)?;
        if let (Some("stopped"), Some(advice)) =
            (status["state"].as_str(), status["error"].as_str())
        {
            tracing::warn!("{advice}");
        }
        Ok(status)
    }
}
