//! From a stream's definition to its source and its graph.

use std::sync::Arc;

use super::Streams;
use super::spec::StreamSpec;
use crate::cypher::Rules;
use crate::decode::Decoder;
use crate::graph::{self, CheckpointStore, Graph, Size};
use crate::limits;
use crate::net::ClientOptions;
use crate::service::auth::{Grant, Right};
use crate::service::connections::{Broker, Connection, ServerKind, Strings};
use crate::service::error::{Error, Result};
use crate::source::{self, Address, AfterWipe, Source};
use crate::stream::{self, Definition, Endpoints, Failure, Graphs, SourceDefinition};
use crate::text::advice::NextStep;

/// The group that Memgraph's streams have by default.
const MEMGRAPH_GROUP: &str = "mg_consumer";

impl Streams {
    /// Asks the broker without joining a group. The outer error is the definition's, and the
    /// inner one the broker's.
    pub async fn ask_broker<T: Send + 'static>(
        &self,
        name: &str,
        spec: &StreamSpec,
        ask: impl FnOnce(Arc<dyn Source>) -> source::Result<T> + Send + 'static,
    ) -> Result<source::Result<T>> {
        let opened =
            SourceDefinition { until_end: true, ..self.source(name, spec)? }.open_alone().await;
        Ok(stream::blocking(move || ask(opened?)).await)
    }

    /// Opens the stream's checkpoint store, which needs no broker.
    pub async fn store(&self, stream: &str) -> Result<CheckpointStore> {
        self.open_store(stream, &self.get(stream)?.spec()).await
    }

    /// For statements that a user types. A connection's rules and its lock bind a transform, and
    /// a typed statement would get past them, so it takes someone who could lift them.
    pub fn graph_to_query(&self, stream: &str, by: &Grant) -> Result<graph::Address> {
        let spec = self.get(stream)?.spec();
        if let Some(name) = &spec.graph {
            let right = match self.connections.get(name)? {
                Connection { locked: true, .. } => Right::Operator,
                Connection { rules, .. } if rules != Rules::default() => Right::Administer,
                _ => Right::Operate,
            };
            by.require(right, &format!("query the graph of the connection {name}"))?;
        }
        self.graph_of(&spec)
    }

    /// Finds a saved connection, or one that is to be saved with this stream.
    pub(super) fn connection_of(&self, spec: &StreamSpec, name: &str) -> Result<Connection> {
        let new = spec.new_connections.as_ref().and_then(|new| new.get(name));
        new.cloned().map_or_else(|| self.connections.get(name), Ok)
    }

    pub async fn graph_size(&self, stream: &str) -> Result<Size> {
        let address = self.graph_of(&self.get(stream)?.spec())?;
        let limit = self.scope.settings.quotas.query_time(limits::TRANSACTION_TIME);
        Ok(Graph::open(address).await?.size(limit).await?)
    }

    /// The stream's definition, with its connections and the service's defaults filled in.
    pub fn definition(&self, name: &str, spec: &StreamSpec) -> Result<Definition> {
        let local_store =
            spec.dead_letters.is_at_least_once().then(|| self.connections.local_store().clone());
        Ok(Definition {
            tenant: self.scope.name.clone(),
            name: name.into(),
            source: self.source(name, spec)?,
            graphs: Graphs { target: self.graph_of(spec)?, local_store },
            transform: spec.transform.clone().unwrap_or_default(),
            settings: spec.settings.clone().unwrap_or_default(),
            start: spec.start,
            batch_size: spec.limits.batch_size(),
            writing: spec.writing,
            dead_letters: spec.dead_letters.clone(),
            retries: self.scope.defaults.retries,
        })
    }

    /// Fails for a stream that still lacks its topics or its transform.
    pub fn complete_definition(&self, name: &str, spec: &StreamSpec) -> Result<Definition> {
        let required = |clause| Error::invalid(format_args!("Config {clause} is required."));
        spec.topics.iter().flatten().next().ok_or_else(|| required("TOPICS"))?;
        spec.transform.as_ref().ok_or_else(|| required("TRANSFORM"))?;
        self.definition(name, spec)
    }

    pub fn source(&self, name: &str, spec: &StreamSpec) -> Result<SourceDefinition> {
        let broker = spec.broker.unwrap_or_default();
        let topics = spec.topics.clone().unwrap_or_default();
        let mut servers = spec.servers.clone();
        let mut settings = Strings::new();
        let mut client_options =
            ClientOptions { egress: self.connections.egress(), ..ClientOptions::default() };
        if let Some(name) = &spec.connection {
            let connection = self.connection_of(spec, name)?;
            if connection.kind() != ServerKind::Broker(broker) {
                let cause = format!("the connection {name} is not to {broker:?}");
                return Err(Error::advised(
                    Error::Invalid,
                    NextStep::list("connection").after(cause),
                ));
            }
            // Its login must go nowhere else.
            if servers.replace(connection.servers().into()).is_some() {
                return Err(Error::invalid(
                    "give a stream either servers or a connection, not both",
                ));
            }
            match broker {
                Broker::Kafka => {
                    settings.extend(connection.configs.into_iter().chain(connection.credentials))
                }
                Broker::Pulsar => client_options = connection.client_options(client_options.egress),
            }
        }
        settings.extend(
            [spec.configs.clone(), spec.credentials.clone()].into_iter().flatten().flatten(),
        );

        let (default, new, flag): (_, fn(_, _) -> _, _) = match broker {
            Broker::Kafka => (
                &self.scope.defaults.kafka_servers,
                Address::kafka,
                "BOOTSTRAP_SERVERS, or start the service with --kafka-bootstrap-servers",
            ),
            Broker::Pulsar => (
                &self.scope.defaults.pulsar_url,
                Address::pulsar,
                "SERVICE_URL, or start the service with --pulsar-service-url",
            ),
        };
        let servers = servers.or(default.clone()).ok_or_else(|| {
            unreachable(broker, name, format_args!("there is no address; give {flag}"))
        })?;
        let group =
            spec.group.clone().unwrap_or_else(|| stream::default_group(&self.scope.name, name));
        if !self.scope.settings.any_group && !self.is_own_group(&group) {
            return Err(Error::Forbidden(format!(
                "this tenant's groups must start with `{}`. Leave the group out, or ask the operator to give the tenant --any-group",
                stream::default_group(&self.scope.name, "")
            )));
        }
        let address = new(&servers, &topics).map_err(Error::invalid)?;
        let letter_topic = spec.dead_letters.of(name).topic;
        letter_topic
            .iter()
            .try_for_each(|topic| address.check_letter_topic(topic))
            .map_err(Error::invalid)?;
        Ok(SourceDefinition {
            address,
            group,
            kafka_settings: settings,
            client_options,
            after_wipe: AfterWipe::FollowGroup,
            until_end: false,
            spill_bytes: self.scope.settings.quotas.spill_bytes(),
            data: self.scope.data.clone(),
            forerunner: (spec.group.is_none() && self.scope.settings.any_group)
                .then_some(MEMGRAPH_GROUP),
        })
    }

    pub fn is_own_group(&self, group: &str) -> bool {
        group.starts_with(&stream::default_group(&self.scope.name, ""))
    }

    /// Two streams in one group would each get only part of a topic that both read.
    pub fn check_group(&self, name: &str, own: &SourceDefinition) -> Result<()> {
        for (other, source) in self.other_sources(name) {
            if (source.address.kind(), &source.group) == (own.address.kind(), &own.group)
                && let Some(topic) =
                    own.address.topics().iter().find(|it| source.address.topics().contains(it))
            {
                let group = &own.group;
                return Err(Error::Conflict(format!(
                    "stream {other} already reads topic {topic} in group {group}, and each would get only part of it. Use another group"
                )));
            }
        }
        Ok(())
    }

    /// What all streams but this one read, with their names. Drafts read nothing.
    pub(super) fn other_sources(&self, name: &str) -> Vec<(String, SourceDefinition)> {
        let others = self.all().into_iter().filter(|handle| handle.name != name);
        others
            .filter_map(|handle| {
                let spec = Some(handle.spec()).filter(|spec| spec.draft.is_none())?;
                Some((handle.name.clone(), self.source(&handle.name, &spec).ok()?))
            })
            .collect()
    }

    pub fn graph_of(&self, spec: &StreamSpec) -> Result<graph::Address> {
        spec.graph.as_deref().map_or(Ok(self.connections.default_graph().clone()), |name| {
            self.connection_of(spec, name)?.graph(self.connections.egress())
        })
    }

    pub fn decoder(&self, spec: &StreamSpec) -> Result<Decoder> {
        let registry = spec
            .schema_registry
            .as_deref()
            .map(|name| self.connection_of(spec, name)?.registry(self.connections.egress()));
        Ok(spec.decoding.decoder(registry.transpose()?))
    }

    pub(super) async fn with_endpoints<T>(
        &self,
        name: &str,
        spec: &StreamSpec,
        work: impl AsyncFnOnce(&mut Endpoints) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        let mut endpoints = self.open_endpoints(name, spec).await?;
        let result = work(&mut endpoints).await;
        endpoints.close().await;
        Ok(result?)
    }

    pub async fn open_store(&self, name: &str, spec: &StreamSpec) -> Result<CheckpointStore> {
        Ok(self.definition(name, spec)?.store().await?)
    }

    pub(super) async fn open_endpoints(&self, name: &str, spec: &StreamSpec) -> Result<Endpoints> {
        self.complete_definition(name, spec)?.endpoints().await.map_err(|failure| match failure {
            Failure::Source(error) => failed_to_open(name, spec, error),
            Failure::Graph(error) => error.into(),
            other => other.into(),
        })
    }
}

/// A source's error, in the words that Memgraph's clients look for.
pub(super) fn failed_to_open(name: &str, spec: &StreamSpec, error: source::Error) -> Error {
    let broker = spec.broker.unwrap_or_default();
    match error {
        source::Error::NoTopic { ref topic, .. } => Error::Unavailable(format!(
            "{} cannot find topic {topic}: {error}",
            broker.consumer(name)
        )),
        source::Error::Unavailable(cause) | source::Error::Login(cause) => {
            unreachable(broker, name, cause)
        }
        source::Error::Fatal(_) | source::Error::Gap(_) => error.into(),
    }
}

fn unreachable(broker: Broker, name: &str, cause: impl std::fmt::Display) -> Error {
    let memgraphs_words =
        if broker == Broker::Kafka { "Local: Broker transport failure" } else { "ConnectError" };
    Error::Unavailable(format!(
        "Failed to initialize {} : {memgraphs_words}: {cause}",
        broker.consumer(name)
    ))
}
