//! What defines a stream. Every interface gives it in this one form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::Right;
use super::tokens::Grant;
use super::{Connection, Error, Result};
use crate::cypher::Rules;
use crate::decode::DecodeOptions;
use crate::source::{Start, kafka};
use crate::stream::{DeadLetterOptions, TransformLimits, WriteOptions};

pub type Strings = BTreeMap<String, String>;

/// Spelled as Memgraph spells it.
const MASK: &str = "<REDUCTED>";
/// Memgraph accepts these and overrides them, so scripts that set them keep working.
const OVERRIDDEN: [&str; 4] =
    ["group.id", "bootstrap.servers", "enable.auto.commit", "enable.partition.eof"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Broker {
    #[default]
    Kafka,
    Pulsar,
}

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

impl Broker {
    /// As Memgraph's errors have it.
    pub(super) fn consumer(self, stream: &str) -> String {
        format!("{self:?} consumer {stream}")
    }
}

impl StreamSpec {
    pub(super) fn or(self, old: Self) -> Self {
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
    pub(super) fn connections(&self) -> impl Iterator<Item = &String> {
        [&self.connection, &self.graph, &self.schema_registry].into_iter().flatten()
    }

    pub(super) fn masked(mut self) -> Self {
        self.credentials.iter_mut().for_each(mask);
        self
    }
}

pub(super) fn mask(secrets: &mut Strings) {
    secrets.values_mut().for_each(|value| *value = MASK.into());
}

/// Puts each `old` secret in place of its mask. Whether there was one.
pub(super) fn unmask(given: &mut Strings, old: &Strings) -> bool {
    let mut found = false;
    for (key, value) in given {
        if let Some(secret) = old.get(key).filter(|_| value == MASK) {
            value.clone_from(secret);
            found = true;
        }
    }
    found
}

pub(super) fn refuse_mask((key, value): (&String, &String)) -> Result<()> {
    if value == MASK {
        return Err(Error::invalid(format_args!(
            "{key} is the mask that stands for a secret; give the secret itself, or leave it out"
        )));
    }
    Ok(())
}

pub(super) fn check_operator_settings<'a>(
    mut settings: impl Iterator<Item = (&'a String, &'a String)>,
    by: &Grant,
) -> Result<()> {
    let found = settings.find(|setting| kafka::Settings::is_for_operator(*setting));
    found.map_or(Ok(()), |(key, _)| {
        by.require(
            Right::Host,
            &format!("set {key}, which uses the host's files, network or identity"),
        )
    })
}

/// Applies the allow-list to Kafka settings.
pub(super) fn tidy_settings(configs: &mut Strings, credentials: &mut Strings) -> Result<()> {
    let is_secret = |key: &String, _: &mut String| {
        ["password", "secret", ".key"].iter().any(|part| key.contains(part))
    };
    for (key, value) in configs.extract_if(.., is_secret) {
        credentials.entry(key).or_insert(value);
    }
    for settings in [configs, credentials] {
        settings.retain(|key, _| !OVERRIDDEN.contains(&key.as_str()));
        for (key, value) in &*settings {
            refuse_mask((key, value))?;
            // Any value may hold a secret, such as that of a misspelt key.
            kafka::Settings::new([(key, value)])
                .map_err(|cause| Error::invalid(format_args!("cannot set {key}: {cause}")))?;
        }
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<()> {
    // Clients take the dots out of an address.
    let is_reserved = [".", "..", super::logs::TRIAL].contains(&name);
    if (1..=200).contains(&name.len()) && !name.contains(char::is_control) && !is_reserved {
        return Ok(());
    }
    Err(Error::invalid(
        "a name must have 1 to 200 bytes and no control character, and cannot be `.`, `..` or `(test)`",
    ))
}

/// For names that also go into paths, groups and the audit log.
pub(super) fn check_plain_name(name: &str) -> Result<()> {
    let is_plain =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte);
    if (1..=63).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::invalid(
        "the name of a tenant or a token has 1 to 63 lower-case letters, digits, `_` and `-`",
    ))
}
