//! The options of `stream create` and `stream alter`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use clap::Args;
use serde::Deserialize;
use serde_json::Value as Json;

use super::connection;
use crate::cli::common::client::{Client, path};
use crate::cli::common::options::{StreamOptions, TransformOptions, kafka_settings};
use crate::service::{Broker, StreamSpec, StreamState, Strings};
use crate::source::Address;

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
    /// A connection to a graph, or an address, which is saved as the connection NAME-graph [default: the service's graph]
    #[arg(long, value_name = "GRAPH")]
    to: Option<String>,
    /// Save it without checking its broker
    #[arg(long)]
    draft: bool,
    #[command(flatten)]
    options: StreamOptions,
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
        let StreamOptions { group, start, kafka, writing, dead_letters, transform } = self.options;
        let TransformOptions { settings, limits, schema_registry, decoding, rules } = transform;
        let mut new_connections = BTreeMap::new();
        let mut named = |given: String, kind| {
            if !given.contains("://") {
                return given;
            }
            new_connections.insert(format!("{name}-{kind}"), connection::to(given));
            format!("{name}-{kind}")
        };
        let spec = StreamSpec {
            broker,
            servers,
            topics,
            connection: self.connection,
            transform: self.transform,
            settings: settings.map(Strings::from_iter),
            graph: self.to.map(|given| named(given, "graph")),
            group,
            start,
            schema_registry: schema_registry.map(|given| named(given, "registry")),
            decoding,
            dead_letters,
            limits,
            writing,
            rules,
            configs: kafka.as_deref().map(kafka_settings),
            credentials: None,
            draft: self.draft.then_some(true),
            new_connections: (!new_connections.is_empty()).then_some(new_connections),
        };
        let status: Json = client.call(method, &path("streams", name), &spec)?;
        if let Ok(StreamState::Stopped) = StreamState::deserialize(&status["state"])
            && let Some(advice) = status["error"].as_str()
        {
            tracing::warn!("{advice}");
        }
        Ok(status)
    }
}
