//! Named brokers, graphs and schema registries, so that streams share an address and a login.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::Right;
use super::spec::{check_name, check_operator_settings, mask, refuse_mask, tidy_settings, unmask};
use super::tokens::Grant;
use super::{Broker, Error, Precondition, Result, StreamSpec, Strings, Tenant};
use crate::catalog::Definition;
use crate::cypher::Rules;
use crate::decode::Registry;
use crate::graph;
use crate::net::ClientOptions;
use crate::net::egress::Egress;
use crate::source::Address;
use crate::text::advice::NextStep;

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

    /// For a broker, as a stream gives them.
    pub(super) fn servers(&self) -> &str {
        self.url.strip_prefix("kafka://").map_or(&self.url, |list| list.trim_end_matches('/'))
    }

    pub(super) fn graph(&self, egress: Egress) -> Result<graph::Address> {
        graph::Address::server(&self.url, self.client_options(egress)).map_err(Error::invalid)
    }

    pub(super) fn registry(&self, egress: Egress) -> Result<Registry> {
        Registry::new(&self.url, self.client_options(egress)).map_err(Error::invalid)
    }

    pub(super) fn client_options(&self, egress: Egress) -> ClientOptions {
        let secret = self.credentials.values().find(|secret| !secret.is_empty()).cloned();
        ClientOptions { egress, secret, variable: None, authorities: self.configs.get(CA).cloned() }
    }

    fn check_lock(&self, by: &Grant) -> Result<()> {
        if self.locked {
            by.require(Right::Host, "change a connection that the operator made")
        } else {
            Ok(())
        }
    }

    fn tidy(&mut self) -> Result<()> {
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

impl Tenant {
    /// With their secrets masked.
    pub(super) fn connections(&self) -> Result<Vec<(String, Connection)>> {
        let mut all = self.catalog.all::<Connection>()?;
        for (_, connection) in &mut all {
            connection.revision = Some(self.catalog.revision(connection));
            mask(&mut connection.credentials);
        }
        Ok(all)
    }

    /// A stream that uses it gets the change at its next start.
    pub(super) async fn put_connection(
        &self,
        name: &str,
        connection: Connection,
        by: &Grant,
        precondition: &Precondition,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.check_connection(name, precondition)?;
        Ok(self.catalog.put(name, &self.vet_connection(name, connection, by)?)?)
    }

    /// As it would be saved.
    pub(super) fn vet_connection(
        &self,
        name: &str,
        mut connection: Connection,
        by: &Grant,
    ) -> Result<Connection> {
        by.require(Right::Administer, "save connection")?;
        check_name(name)?;
        let old = self.catalog.get::<Connection>(name)?;
        if let Some(old) = &old {
            old.check_lock(by)?;
            self.check_replacement(name, old, &mut connection)?;
        }
        connection.revision = None;
        connection.tidy()?;
        check_operator_settings(connection.configs.iter().chain(&connection.credentials), by)?;
        if connection.rules.allow_procedures.is_some() {
            by.require(Right::Host, "allow procedures")?;
        }
        match old {
            // A new password must not lift its rules.
            Some(old) if connection.kind() == ServerKind::Graph => {
                connection.rules = connection.rules.or(old.rules)
            }
            Some(_) => {}
            None => self.check_count(self.connections()?.len(), "connections")?,
        }
        self.check_size(&connection)?;
        connection.locked = by.tenant != self.name;
        Ok(connection)
    }

    /// Also puts each old secret in place of its mask.
    fn check_replacement(&self, name: &str, old: &Connection, new: &mut Connection) -> Result<()> {
        if let Some(stream) = self.users_of(name).first().filter(|_| old.kind() != new.kind()) {
            return Err(Error::Conflict(format!(
                "stream {stream} uses the connection {name}, so it cannot lead to another kind of server. Add a connection under another name"
            )));
        }
        if unmask(&mut new.credentials, &old.credentials) && new.url != old.url {
            return Err(Error::invalid(
                "a connection's secrets go only to the address that they were given for. Give them again with the new one",
            ));
        }
        Ok(())
    }

    fn check_connection(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let revision = self.catalog.get::<Connection>(name)?.map(|old| self.catalog.revision(&old));
        precondition.check("connection", name, revision.as_deref())
    }

    pub(super) async fn remove_connection(
        &self,
        name: &str,
        by: &Grant,
        precondition: &Precondition,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.check_connection(name, precondition)?;
        self.connection(name)?.check_lock(by)?;
        if let Some(stream) = self.users_of(name).first() {
            return Err(Error::Conflict(format!(
                "stream {stream} uses the connection {name}. Alter or drop it first"
            )));
        }
        Ok(self.catalog.remove::<Connection>(name).map(drop)?)
    }

    /// For statements that a user types. A connection's rules and its lock bind a transform, and
    /// a typed statement would get past them, so it takes someone who could lift them.
    pub(super) fn graph_to_query(&self, stream: &str, by: &Grant) -> Result<graph::Address> {
        let spec = self.slot(stream)?.spec();
        if let Some(name) = &spec.graph {
            let right = match self.connection(name)? {
                Connection { locked: true, .. } => Right::Host,
                Connection { rules, .. } if rules != Rules::default() => Right::Administer,
                _ => Right::Operate,
            };
            by.require(right, &format!("query the graph of the connection {name}"))?;
        }
        self.graph_of(&spec)
    }

    /// The names of the streams that use a connection.
    pub(super) fn users_of(&self, connection: &str) -> Vec<String> {
        let mut slots = self.slots();
        slots.retain(|slot| slot.spec().connections().any(|used| used == connection));
        slots.iter().map(|slot| slot.name.clone()).collect()
    }

    /// Also finds one that is to be saved with this stream.
    pub(super) fn connection_of(&self, spec: &StreamSpec, name: &str) -> Result<Connection> {
        let new = spec.new_connections.as_ref().and_then(|new| new.get(name));
        new.cloned().map_or_else(|| self.connection(name), Ok)
    }

    pub(super) fn connection(&self, name: &str) -> Result<Connection> {
        self.catalog.get(name)?.ok_or_else(|| {
            Error::not_found(format!("there is no connection {name}"), NextStep::CreateConnection)
        })
    }
}
