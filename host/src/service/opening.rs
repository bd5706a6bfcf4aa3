//! From a stream's definition to its source and its graph.

use super::{Broker, Error, Result, ServerKind, StreamSpec, Strings, Tenant};
use crate::decode::Decoder;
use crate::graph::{self, CheckpointStore};
use crate::net::ClientOptions;
use crate::source::{self, Address, AfterWipe};
use crate::stream::{self, Definition, Endpoints, Failure, Graphs, SourceDefinition};
use crate::text::advice::NextStep;

/// The group that Memgraph's streams have by default.
const MEMGRAPH_GROUP: &str = "mg_consumer";

impl Tenant {
    /// With its connections and the service's defaults filled in.
    pub(super) fn definition(&self, name: &str, spec: &StreamSpec) -> Result<Definition> {
        let local_store = spec.dead_letters.is_at_least_once().then(|| self.local_store.clone());
        Ok(Definition {
            tenant: self.name.clone(),
            name: name.into(),
            source: self.source(name, spec)?,
            graphs: Graphs { target: self.graph_of(spec)?, local_store },
            transform: spec.transform.clone().unwrap_or_default(),
            settings: spec.settings.clone().unwrap_or_default(),
            start: spec.start,
            batch_size: spec.limits.batch_size(),
            writing: spec.writing,
            dead_letters: spec.dead_letters.clone(),
            retries: self.host.defaults.retries,
        })
    }

    /// Fails for a stream that still lacks its topics or its transform.
    pub(super) fn whole_definition(&self, name: &str, spec: &StreamSpec) -> Result<Definition> {
        let required = |clause| Error::invalid(format_args!("Config {clause} is required."));
        spec.topics.iter().flatten().next().ok_or_else(|| required("TOPICS"))?;
        spec.transform.as_ref().ok_or_else(|| required("TRANSFORM"))?;
        self.definition(name, spec)
    }

    pub(super) fn source(&self, name: &str, spec: &StreamSpec) -> Result<SourceDefinition> {
        let broker = spec.broker.unwrap_or_default();
        let topics = spec.topics.clone().unwrap_or_default();
        let mut servers = spec.servers.clone();
        let mut settings = Strings::new();
        let mut client_options =
            ClientOptions { egress: self.egress.clone(), ..ClientOptions::default() };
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
                &self.host.defaults.kafka_servers,
                Address::kafka,
                "BOOTSTRAP_SERVERS, or start the service with --kafka-bootstrap-servers",
            ),
            Broker::Pulsar => (
                &self.host.defaults.pulsar_url,
                Address::pulsar,
                "SERVICE_URL, or start the service with --pulsar-service-url",
            ),
        };
        let servers = servers.or(default.clone()).ok_or_else(|| {
            unreachable(broker, name, format_args!("there is no address; give {flag}"))
        })?;
        let group = spec.group.clone().unwrap_or_else(|| stream::default_group(&self.name, name));
        if !self.settings.any_group && !self.is_own_group(&group) {
            return Err(Error::Forbidden(format!(
                "this tenant's groups must start with `{}`. Leave the group out, or ask the operator to give the tenant --any-group",
                stream::default_group(&self.name, "")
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
            data: self.data.clone(),
            forerunner: (spec.group.is_none() && self.settings.any_group).then_some(MEMGRAPH_GROUP),
        })
    }

    pub(super) fn is_own_group(&self, group: &str) -> bool {
        group.starts_with(&stream::default_group(&self.name, ""))
    }

    /// Two streams in one group would each get only part of a topic that both read.
    pub(super) fn check_group(&self, name: &str, own: &SourceDefinition) -> Result<()> {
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
        let others = self.slots().into_iter().filter(|slot| slot.name != name);
        others
            .filter_map(|slot| {
                let spec = Some(slot.spec()).filter(|spec| spec.draft.is_none())?;
                Some((slot.name.clone(), self.source(&slot.name, &spec).ok()?))
            })
            .collect()
    }

    pub(super) fn graph_of(&self, spec: &StreamSpec) -> Result<graph::Address> {
        spec.graph.as_deref().map_or(Ok(self.graph.clone()), |name| {
            self.connection_of(spec, name)?.graph(self.egress.clone())
        })
    }

    pub(super) fn decoder(&self, spec: &StreamSpec) -> Result<Decoder> {
        let registry = spec
            .schema_registry
            .as_deref()
            .map(|name| self.connection_of(spec, name)?.registry(self.egress.clone()));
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

    pub(super) async fn open_store(
        &self,
        name: &str,
        spec: &StreamSpec,
    ) -> Result<CheckpointStore> {
        Ok(self.definition(name, spec)?.store().await?)
    }

    pub(super) async fn open_endpoints(&self, name: &str, spec: &StreamSpec) -> Result<Endpoints> {
        self.whole_definition(name, spec)?.endpoints().await.map_err(|failure| match failure {
            Failure::Source(error) => failed_to_open(name, spec, error),
            Failure::Graph(error) => error.into(),
            other => other.into(),
        })
    }
}

/// In the words that Memgraph's clients look for.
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
