//! Named brokers and graphs, so that streams share an address and a login.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::Right;
use super::spec::{check_name, mask, tidy_settings};
use super::tokens::Grant;
use super::{Broker, Error, Result, Strings, Tenant};
use crate::catalog::Definition;
use crate::cypher::Rules;
use crate::egress::Egress;
use crate::graph;
use crate::source::Address;

/// The one credential that a graph has.
const PASSWORD: &str = "password";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// `kafka://host:9092`, `pulsar://host:6650`, or a graph's, as `neo4j://user@host:7687/database`.
    pub url: String,
    /// Kafka client settings.
    #[serde(default)]
    pub configs: Strings,
    /// Never shown again: Kafka client settings, or a graph's `password`.
    #[serde(default)]
    pub credentials: Strings,
    /// For all streams that write to this graph.
    #[serde(default)]
    pub rules: Rules,
    /// The operator made it for this tenant, so only they can change it. The service sets this.
    #[serde(default)]
    pub locked: bool,
}

impl Definition for Connection {
    const KIND: &str = "connection";
}

impl Connection {
    /// Its kind and its servers, if it is to a broker.
    pub(super) fn broker(&self) -> Option<(Broker, String)> {
        match self.url.trim_end_matches('/').split_once("://")? {
            ("kafka", servers) => Some((Broker::Kafka, servers.into())),
            ("pulsar", _) => Some((Broker::Pulsar, self.url.clone())),
            _ => None,
        }
    }

    pub(super) fn graph(&self, egress: Egress) -> Result<graph::Address> {
        graph::Address::server(&self.url, self.credentials.get(PASSWORD).cloned(), egress)
            .map_err(Error::invalid)
    }

    fn check_lock(&self, by: &Grant) -> Result<()> {
        if self.locked {
            by.require(Right::Host, "change a connection that the operator made")
        } else {
            Ok(())
        }
    }

    fn tidy(&mut self) -> Result<()> {
        let (any_topic, mut keys) =
            (["topic".to_owned()], self.configs.keys().chain(self.credentials.keys()));
        match self.broker() {
            Some(_) if self.rules != Rules::default() => {
                Err(Error::invalid("rules are for a connection to a graph"))
            }
            Some((Broker::Kafka, servers)) if servers.contains('/') => {
                Err(Error::invalid("a connection names no topic; its streams do"))
            }
            Some((Broker::Kafka, servers)) => {
                Address::kafka(&servers, &any_topic).map_err(Error::invalid)?;
                tidy_settings(&mut self.configs, &mut self.credentials)
            }
            Some((Broker::Pulsar, url)) if keys.next().is_none() => {
                Address::pulsar(&url, &any_topic).map(drop).map_err(Error::invalid)
            }
            None if self.configs.is_empty() && keys.all(|key| key == PASSWORD) => {
                self.graph(Egress::default()).map(drop)
            }
            _ => Err(Error::invalid(
                "a graph takes only the credential `password`, and Pulsar takes no settings",
            )),
        }
    }
}

impl Tenant {
    /// With their secrets masked.
    pub(super) fn connections(&self) -> Result<Vec<(String, Connection)>> {
        let mut all = self.catalog.all::<Connection>()?;
        all.iter_mut().for_each(|(_, connection)| mask(&mut connection.credentials));
        Ok(all)
    }

    /// A stream that uses it gets the change at its next start.
    pub(super) async fn put_connection(
        &self,
        name: &str,
        mut connection: Connection,
        by: &Grant,
    ) -> Result<()> {
        check_name(name)?;
        connection.tidy()?;
        let _turn = self.turn.lock().await;
        match self.catalog.get::<Connection>(name)? {
            Some(old) => old.check_lock(by)?,
            None => super::check_definitions(self.connections()?.len(), "connections")?,
        }
        if connection.rules.allow_procedures.is_some() {
            by.require(Right::Host, "allow procedures")?;
        }
        connection.locked = by.tenant != self.name;
        Ok(self.catalog.put(name, &connection)?)
    }

    pub(super) async fn remove_connection(&self, name: &str, by: &Grant) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.connection(name)?.check_lock(by)?;
        let uses = |used: &Option<String>| used.as_deref() == Some(name);
        if let Some(stream) = self
            .streams()
            .iter()
            .find(|stream| uses(&stream.definition.connection) || uses(&stream.definition.graph))
        {
            return Err(Error::Conflict(format!(
                "stream {} uses the connection {name}. Alter or drop it first",
                stream.name
            )));
        }
        Ok(self.catalog.remove::<Connection>(name).map(drop)?)
    }

    pub(super) fn connection(&self, name: &str) -> Result<Connection> {
        self.catalog.get(name)?.ok_or_else(|| {
            Error::NotFound(format!(
                "there is no connection {name}; add it with `sluicebox connection create`"
            ))
        })
    }
}
