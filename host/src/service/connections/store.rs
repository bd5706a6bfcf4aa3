//! One tenant's named connections, and the graphs that it has without one.

use std::sync::Arc;

use super::connection::{Connection, ServerKind};
use super::credentials::{check_operator_settings, mask, unmask};
use crate::embedded::Caps;
use crate::graph;
use crate::net::egress::Egress;
use crate::service::auth::{Grant, Right};
use crate::service::error::{Error, Result};
use crate::service::names::check_name;
use crate::service::precondition::Precondition;
use crate::service::scope::Scope;
use crate::text::advice::NextStep;

/// Says which streams depend on a connection.
pub trait ConnectionUsers {
    fn users_of(&self, connection: &str) -> Vec<String>;
}

pub struct Connections {
    scope: Arc<Scope>,
    egress: Egress,
    default_graph: graph::Address,
    local_store: graph::Address,
}

impl Connections {
    pub fn open(scope: Arc<Scope>) -> anyhow::Result<Self> {
        let quotas = scope.settings.quotas;
        let caps = scope.is_hosted().then_some(Caps {
            memory_mib: quotas.graph_memory_mib,
            storage_mib: quotas.storage_mib,
        });
        let (default_graph, egress) = match caps {
            Some(_) => (
                graph::Address::embedded(scope.data.graph()?, caps),
                Egress::only(&scope.settings.allow)?,
            ),
            None => (scope.defaults.graph.clone(), Egress::default()),
        };
        let local_store = graph::Address::embedded(scope.data.local_store()?, caps);
        Ok(Self { scope, egress, default_graph, local_store })
    }

    /// Where the tenant may connect.
    pub fn egress(&self) -> Egress {
        self.egress.clone()
    }

    /// For queries, and for streams that name no graph. An embedded graph starts on demand.
    pub fn default_graph(&self) -> &graph::Address {
        &self.default_graph
    }

    /// Holds the checkpoints of at-least-once streams.
    pub fn local_store(&self) -> &graph::Address {
        &self.local_store
    }

    /// Saves a connection that [`Self::vet`] has returned.
    pub fn save_vetted(&self, name: &str, connection: &Connection) -> Result<()> {
        Ok(self.scope.catalog.put(name, connection)?)
    }

    /// All connections, with their secrets masked.
    pub fn list(&self) -> Result<Vec<(String, Connection)>> {
        let mut all = self.scope.catalog.all::<Connection>()?;
        for (_, connection) in &mut all {
            connection.revision = Some(self.scope.catalog.revision(connection));
            mask(&mut connection.credentials);
        }
        Ok(all)
    }

    /// A stream that uses the connection gets the change at its next start.
    pub async fn put(
        &self,
        name: &str,
        connection: Connection,
        by: &Grant,
        users: &impl ConnectionUsers,
        precondition: &Precondition,
    ) -> Result<()> {
        let _guard = self.scope.change_lock.lock().await;
        self.check_revision(name, precondition)?;
        self.save_vetted(name, &self.vet(name, connection, by, users)?)
    }

    /// Checks a connection, and returns it as it would be saved.
    pub fn vet(
        &self,
        name: &str,
        mut connection: Connection,
        by: &Grant,
        users: &impl ConnectionUsers,
    ) -> Result<Connection> {
        by.require(Right::Administer, "save connection")?;
        check_name(name)?;
        let old = self.scope.catalog.get::<Connection>(name)?;
        if let Some(old) = &old {
            old.check_lock(by)?;
            self.check_replacement(name, old, &mut connection, users)?;
        }
        connection.revision = None;
        connection.tidy()?;
        check_operator_settings(connection.configs.iter().chain(&connection.credentials), by)?;
        if connection.rules.allow_procedures.is_some() {
            by.require(Right::Operator, "allow procedures")?;
        }
        match old {
            // A new password must not lift its rules.
            Some(old) if connection.kind() == ServerKind::Graph => {
                connection.rules = connection.rules.or(old.rules)
            }
            Some(_) => {}
            None => self.scope.check_count(self.list()?.len(), "connections")?,
        }
        self.scope.check_size(&connection)?;
        connection.locked = by.tenant != self.scope.name;
        Ok(connection)
    }

    /// Checks that `new` may replace `old`, and puts each old secret in place of its mask.
    fn check_replacement(
        &self,
        name: &str,
        old: &Connection,
        new: &mut Connection,
        users: &impl ConnectionUsers,
    ) -> Result<()> {
        if let Some(stream) = users.users_of(name).first().filter(|_| old.kind() != new.kind()) {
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

    fn check_revision(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let revision = self
            .scope
            .catalog
            .get::<Connection>(name)?
            .map(|old| self.scope.catalog.revision(&old));
        precondition.check("connection", name, revision.as_deref())
    }

    pub async fn remove(
        &self,
        name: &str,
        by: &Grant,
        users: &impl ConnectionUsers,
        precondition: &Precondition,
    ) -> Result<()> {
        let _guard = self.scope.change_lock.lock().await;
        self.check_revision(name, precondition)?;
        self.get(name)?.check_lock(by)?;
        if let Some(stream) = users.users_of(name).first() {
            return Err(Error::Conflict(format!(
                "stream {stream} uses the connection {name}. Alter or drop it first"
            )));
        }
        Ok(self.scope.catalog.remove::<Connection>(name).map(drop)?)
    }

    pub fn get(&self, name: &str) -> Result<Connection> {
        self.scope.catalog.get(name)?.ok_or_else(|| {
            Error::not_found(format!("there is no connection {name}"), NextStep::CreateConnection)
        })
    }
}
