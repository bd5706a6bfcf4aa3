//! Named brokers, graphs and schema registries, so that streams share an address and a login.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::credentials::{Strings, refuse_mask, tidy_settings};
use crate::catalog::Definition;
use crate::cypher::Rules;
use crate::decode::Registry;
use crate::graph;
use crate::net::ClientOptions;
use crate::net::egress::Egress;
use crate::service::auth::{Grant, Right};
use crate::service::error::{Error, Result};
use crate::source::Address;

/// For all but Kafka, the credential, which has either name, and the setting for the CA.
const SECRETS: [&str; 2] = ["password", "token"];
pub const CA: &str = "ca";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// `kafka://host:9092`, `pulsar://host:6650`, a graph's, as `neo4j://user@host:7687/database`,
    /// or a schema registry's, as `https://user@host:8081`.
    pub url: String,
    /// Kafka client settings or, for the others, `ca`: the certificates to trust, in PEM.
    #[serde(default)]
    pub configs: Strings,
    /// Never shown again: Kafka client settings, or a `password` or a `token`. In a change, the
    /// mask keeps one as it is.
    #[serde(default)]
    pub credentials: Strings,
    /// For all streams that write to this graph. Those that are left out stay as they were.
    #[serde(default)]
    pub rules: Rules,
    /// The operator made it for this tenant, so only they can change it. The service sets this.
    #[serde(default)]
    pub locked: bool,
    /// For `If-Match`. The service gives it in a list, and does not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ServerKind {
    Broker(Broker),
    Graph,
    Registry,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Broker {
    #[default]
    Kafka,
    Pulsar,
}

impl Broker {
    /// The stream's name in Memgraph's errors, such as `Kafka consumer orders`.
    pub(in crate::service) fn consumer(self, stream: &str) -> String {
        format!("{self:?} consumer {stream}")
    }
}

impl Definition for Connection {
    const KIND: &str = "connection";
}

impl Connection {
    pub fn kind(&self) -> ServerKind {
        match self.url.split_once("://").map_or("", |(scheme, _)| scheme) {
            "kafka" => ServerKind::Broker(Broker::Kafka),
            "pulsar" | "pulsar+ssl" => ServerKind::Broker(Broker::Pulsar),
            "http" | "https" => ServerKind::Registry,
            _ => ServerKind::Graph,
        }
    }

    /// A broker's servers, in the form that a stream's definition has.
    pub(in crate::service) fn servers(&self) -> &str {
        self.url.strip_prefix("kafka://").map_or(&self.url, |list| list.trim_end_matches('/'))
    }

    pub(in crate::service) fn graph(&self, egress: Egress) -> Result<graph::Address> {
        graph::Address::server(&self.url, self.client_options(egress)).map_err(Error::invalid)
    }

    pub(in crate::service) fn registry(&self, egress: Egress) -> Result<Registry> {
        Registry::new(&self.url, self.client_options(egress)).map_err(Error::invalid)
    }

    pub(in crate::service) fn client_options(&self, egress: Egress) -> ClientOptions {
        let secret = self.credentials.values().find(|secret| !secret.is_empty()).cloned();
        ClientOptions { egress, secret, variable: None, authorities: self.configs.get(CA).cloned() }
    }

    pub(super) fn check_lock(&self, by: &Grant) -> Result<()> {
        if self.locked {
            by.require(Right::Operator, "change a connection that the operator made")
        } else {
            Ok(())
        }
    }

    pub(super) fn tidy(&mut self) -> Result<()> {
        self.credentials.iter().try_for_each(refuse_mask)?;
        let client_options = self.client_options(Egress::default());
        let has_own_keys = self.configs.keys().all(|key| key == CA)
            && self.credentials.len() <= 1
            && self.credentials.keys().all(|key| SECRETS.contains(&key.as_str()));
        match self.kind() {
            kind if kind != ServerKind::Graph && self.rules != Rules::default() => {
                Err(Error::invalid("rules are for a connection to a graph"))
            }
            ServerKind::Broker(Broker::Kafka) if self.servers().contains('/') => {
                Err(Error::invalid("a connection names no topic; its streams do"))
            }
            ServerKind::Broker(Broker::Kafka) => {
                Address::kafka(self.servers(), &[]).map_err(Error::invalid)?;
                tidy_settings(&mut self.configs, &mut self.credentials)
            }
            _ if !has_own_keys => Err(Error::invalid(
                "all but Kafka take only the setting `ca`, and a `password` or a `token` as their credential",
            )),
            _ if client_options.authorities.is_some() && client_options.roots().is_empty() => {
                Err(Error::invalid("the CA's file has no certificate in PEM"))
            }
            ServerKind::Broker(Broker::Pulsar) => {
                Address::pulsar(&self.url, &[]).map(drop).map_err(Error::invalid)
            }
            ServerKind::Graph => self.graph(client_options.egress).map(drop),
            ServerKind::Registry => self.registry(client_options.egress).map(drop),
        }
    }
}
