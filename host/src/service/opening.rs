//! From a stream's definition to its source and its graph.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use super::{Broker, Error, Result, ServerKind, StreamSpec, Strings, Tenant};
use crate::decode::Decoder;
use crate::graph::{self, Graph, Ledger};
use crate::reach::Reach;
use crate::source::{self, Address, Source, kafka};
use crate::stream::{self, Batching, Ends, Failure, Writing};

/// The group that Memgraph's streams have by default.
const MEMGRAPH_GROUP: &str = "mg_consumer";

/// A definition with its connection and the service's defaults filled in.
pub struct Resolved {
    pub broker: Broker,
    pub servers: String,
    pub group: String,
    address: Address,
    topics: Vec<String>,
    /// Holds secrets.
    settings: Strings,
    reach: Reach,
    forerunner: Option<&'static str>,
    at_least_once: bool,
}

impl Resolved {
    pub(super) fn source(self, stream_id: String) -> Result<(Address, source::Options)> {
        let Self { group, address, settings, reach, forerunner, at_least_once, .. } = self;
        let (settings, until_end) =
            (kafka::Settings::new(&settings).map_err(Error::invalid)?, false);
        let options = source::Options {
            group,
            forerunner,
            stream_id,
            settings,
            until_end,
            at_least_once,
            reach,
        };
        Ok((address, options))
    }
}

impl StreamSpec {
    pub(super) fn writing(&self) -> Writing {
        Writing {
            most_rate: self.max_rate.and_then(NonZeroU32::new),
            creates_indexes: self.create_indexes == Some(true),
            ..Writing::DEFAULT
        }
    }

    pub(super) fn batching(&self) -> Batching {
        let interval = self.batch_interval.map_or(Self::BATCH_INTERVAL_MS, u32::from);
        Batching {
            size: self.batch_size.map_or(Self::BATCH_SIZE, u32::from) as usize,
            interval: Duration::from_millis(interval.into()),
        }
    }
}

impl Tenant {
    pub(super) fn resolve(&self, name: &str, spec: &StreamSpec) -> Result<Resolved> {
        let required = |clause| Error::invalid(format_args!("Config {clause} is required."));
        spec.topics.iter().flatten().next().ok_or_else(|| required("TOPICS"))?;
        spec.transform.as_ref().ok_or_else(|| required("TRANSFORM"))?;
        self.fill_in(name, spec)
    }

    /// The same for a definition that may still lack its topics or its transform.
    pub(super) fn fill_in(&self, name: &str, spec: &StreamSpec) -> Result<Resolved> {
        let (broker, topics) =
            (spec.broker.unwrap_or_default(), spec.topics.clone().unwrap_or_default());
        let (mut servers, mut settings) = (spec.servers.clone(), Strings::new());
        let mut reach = Reach { egress: self.egress.clone(), ..Reach::default() };
        if let Some(name) = &spec.connection {
            let connection = self.connection(name)?;
            if connection.kind() != ServerKind::Broker(broker) {
                return Err(Error::invalid(format_args!(
                    "the connection {name} is not to {broker:?}; `sluicebox connection list` shows the others"
                )));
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
                Broker::Pulsar => reach = connection.reach(reach.egress),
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
        if !self.terms.any_group && !self.is_own_group(&group) {
            return Err(Error::Forbidden(format!(
                "this tenant's groups must start with `{}`. Leave the group out, or ask the operator for --any-group",
                stream::default_group(&self.name, "")
            )));
        }
        let address = new(&servers, &topics).map_err(Error::invalid)?;
        let letter_topic = spec.aside.of(name).topic;
        letter_topic
            .iter()
            .try_for_each(|topic| address.check_letter_topic(topic))
            .map_err(Error::invalid)?;
        Ok(Resolved {
            at_least_once: spec.aside.is_at_least_once(),
            broker,
            servers,
            group,
            address,
            topics,
            settings,
            reach,
            forerunner: (spec.group.is_none() && self.terms.any_group).then_some(MEMGRAPH_GROUP),
        })
    }

    pub(super) fn is_own_group(&self, group: &str) -> bool {
        group.starts_with(&stream::default_group(&self.name, ""))
    }

    /// Two streams in one group would each get only part of a topic that both read.
    pub(super) fn check_group(&self, name: &str, own: &Resolved) -> Result<()> {
        for slot in self.slots().iter().filter(|slot| slot.name != name) {
            let spec = slot.spec();
            if let Ok(other) = self.resolve(&slot.name, &spec)
                && (spec.draft, other.broker, &other.group) == (None, own.broker, &own.group)
                && let Some(topic) = own.topics.iter().find(|topic| other.topics.contains(topic))
            {
                let (other, group) = (&slot.name, &own.group);
                return Err(Error::Conflict(format!(
                    "stream {other} already reads topic {topic} in group {group}, and each would get only part of it. Use another group"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn graph_address(&self, connection: Option<&str>) -> Result<graph::Address> {
        connection.map_or(Ok(self.graph.clone()), |name| {
            self.connection(name)?.graph(self.egress.clone())
        })
    }

    pub(super) fn decoder(&self, spec: &StreamSpec) -> Result<Decoder> {
        let registry = spec
            .schema_registry
            .as_deref()
            .map(|name| self.connection(name)?.registry(self.egress.clone()));
        Ok(spec.decoding.decoder(registry.transpose()?))
    }

    pub(super) async fn open_source(
        self: &Arc<Self>,
        name: &str,
        resolved: Resolved,
        stream_id: String,
    ) -> Result<Arc<dyn Source>> {
        let (broker, tenant) = (resolved.broker, self.clone());
        let (address, options) = resolved.source(stream_id)?;
        stream::blocking(move || address.open(options, &tenant.data)).await.map_err(|error| {
            match error {
                source::Error::NoTopic { ref topic, .. } => Error::Unavailable(format!(
                    "{} cannot find topic {topic}: {error}",
                    broker.consumer(name)
                )),
                source::Error::Unavailable(cause) | source::Error::Login(cause) => {
                    unreachable(broker, name, cause)
                }
                source::Error::Fatal(cause) => Error::Invalid(cause),
            }
        })
    }

    pub(super) async fn with_ends<T>(
        self: &Arc<Self>,
        name: &str,
        spec: &StreamSpec,
        work: impl AsyncFnOnce(&mut Ends) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        let mut ends = self.open_ends(name, spec).await?;
        let result = work(&mut ends).await;
        ends.close().await;
        Ok(result?)
    }

    pub(super) async fn open_ledger(&self, name: &str, spec: &StreamSpec) -> Result<Ledger> {
        let resolved = self.fill_in(name, spec)?;
        let books = Graph::open_if(resolved.at_least_once.then(|| self.books.clone())).await?;
        let graph = Graph::open(self.graph_address(spec.graph.as_deref())?).await?;
        Ok(Ledger::new(graph, books, &self.name, &resolved.group, resolved.address.to_string()))
    }

    pub(super) async fn open_ends(self: &Arc<Self>, name: &str, spec: &StreamSpec) -> Result<Ends> {
        let (resolved, mut ledger) =
            (self.resolve(name, spec)?, self.open_ledger(name, spec).await?);
        let (transform, settings) =
            (spec.transform.clone().unwrap_or_default(), spec.settings.clone().unwrap_or_default());
        let stream_id = stream::id(name, &transform, &settings, &ledger.identify().await?);
        Ok(Ends { source: self.open_source(name, resolved, stream_id).await?, ledger })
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
