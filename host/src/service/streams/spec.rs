//! What defines a stream. Every interface gives it in this one form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cypher::Rules;
use crate::decode::DecodeOptions;
use crate::service::connections::{Broker, Connection, Strings, mask, tidy_settings, unmask};
use crate::service::error::{Error, Result};
use crate::source::Start;
use crate::stream::{DeadLetterOptions, TransformLimits, WriteOptions};

/// What to do if the stream exists, or does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    Create,
    CreateIfMissing,
    /// Changes only what is given.
    Alter,
    AlterIfPresent,
    /// Creates it, or replaces its whole definition.
    Put,
}

/// A field that is left out has its default or, in a change, stays as it is.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamSpec {
    /// Default: the connection's, or else `kafka`.
    #[serde(rename = "type")]
    pub broker: Option<Broker>,
    /// Kafka's bootstrap servers or Pulsar's service URL. Default: the connection's, or else the service's.
    pub servers: Option<String>,
    /// The name of a connection to a broker.
    pub connection: Option<String>,
    /// Required.
    pub topics: Option<Vec<String>>,
    /// `module.function` or `builtin.NAME`. Required.
    pub transform: Option<String>,
    /// Handed to the transform.
    pub settings: Option<Strings>,
    /// The name of a connection to a graph. Default: the service's graph.
    pub graph: Option<String>,
    /// Kafka's consumer group or Pulsar's subscription. Default: `sluicebox.TENANT.NAME`.
    pub group: Option<String>,
    /// Where to start if there is no position yet.
    pub start: Option<Start>,
    /// The name of a connection to a schema registry.
    pub schema_registry: Option<String>,
    #[serde(flatten)]
    pub decoding: DecodeOptions,
    #[serde(flatten)]
    pub dead_letters: DeadLetterOptions,
    #[serde(flatten)]
    pub limits: TransformLimits,
    #[serde(flatten)]
    pub writing: WriteOptions,
    /// Narrows what its statements may do. Changing them takes an administrator.
    #[serde(default)]
    pub rules: Rules,
    /// Kafka client settings.
    pub configs: Option<Strings>,
    /// Kafka client settings that are never shown again. In a change, the mask keeps one as it is.
    pub credentials: Option<Strings>,
    /// Saves it without checking its broker. Starting it makes it an ordinary stream.
    pub draft: Option<bool>,
    /// Connections to save together with the stream, by their names. If the stream is refused, so
    /// are they. They are not part of its definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_connections: Option<BTreeMap<String, Connection>>,
}

impl StreamSpec {
    pub(in crate::service) fn or(self, old: Self) -> Self {
        macro_rules! merged {
            ($($field:ident),+) => { Self { $($field: self.$field.or(old.$field)),+ } };
        }
        merged!(
            broker,
            servers,
            connection,
            topics,
            transform,
            settings,
            graph,
            group,
            start,
            schema_registry,
            decoding,
            dead_letters,
            limits,
            writing,
            rules,
            configs,
            credentials,
            draft,
            new_connections
        )
    }

    /// Checks what needs no broker, and moves secrets out of sight.
    pub(super) fn tidy(&mut self) -> Result<()> {
        if self.servers.as_ref().is_some_and(|servers| servers.trim().is_empty())
            || self.group.as_deref() == Some("")
        {
            return Err(Error::invalid(
                "the servers and the group cannot be empty; leave them out for their defaults",
            ));
        }
        if self.broker == Some(Broker::Pulsar) && self.kafka_settings().next().is_some() {
            return Err(Error::invalid(
                "CONFIGS and CREDENTIALS are only for Kafka; put Pulsar's token in a connection",
            ));
        }
        if self.rules.allow_procedures.is_some() {
            return Err(Error::invalid(
                "procedures are allowed on a connection to a graph, by the operator, and not on a stream",
            ));
        }
        let mut credentials = self.credentials.clone().unwrap_or_default();
        tidy_settings(self.configs.as_mut().unwrap_or(&mut Strings::new()), &mut credentials)?;
        self.credentials =
            (self.credentials.is_some() || !credentials.is_empty()).then_some(credentials);
        Ok(())
    }

    pub(super) fn kafka_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        [&self.configs, &self.credentials].into_iter().flatten().flatten()
    }

    /// Puts each `old` secret in place of its mask. Whether there was one.
    pub(super) fn unmask(&mut self, old: &Self) -> bool {
        let both = self.credentials.as_mut().zip(old.credentials.as_ref());
        both.is_some_and(|(given, old)| unmask(given, old))
    }

    /// The names of the connections that it uses.
    pub(in crate::service) fn connections(&self) -> impl Iterator<Item = &String> {
        [&self.connection, &self.graph, &self.schema_registry].into_iter().flatten()
    }

    pub(in crate::service) fn masked(mut self) -> Self {
        self.credentials.iter_mut().for_each(mask);
        self
    }
}
