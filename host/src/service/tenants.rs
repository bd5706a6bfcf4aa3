//! The operator's operations: on tenants, and on the key.

use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use serde::Serialize;
use utoipa::ToSchema;

use super::spec::check_plain_name;
use super::{
    Error, Precondition, Result, ServerKind, Service, StreamSpec, Tenant, TenantChange,
    TenantSettings, Usage, logs,
};
use crate::confine;
use crate::data::TENANT;
use crate::graph::Graph;
use crate::net::egress::Egress;
use crate::stream::Definition;
use crate::text::advice::NextStep;
use crate::{limits, stream};

/// Bolt clients give these for "the usual database".
pub const USUAL_DATABASES: [&str; 3] = ["", "neo4j", "memgraph"];

#[derive(Serialize, ToSchema)]
pub struct TenantStatus {
    name: String,
    #[serde(flatten)]
    settings: TenantSettings,
    /// Of its settings, for `If-Match`.
    revision: String,
    usage: Usage,
}

#[derive(Serialize, ToSchema)]
pub struct Removed {
    /// What could not be removed from a broker or a graph server, and why.
    left_behind: Vec<String>,
}

impl Service {
    pub(super) fn tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        let found = if name == TENANT {
            Some(self.own.clone())
        } else {
            self.hosted.lock().unwrap().get(name).cloned()
        };
        found.ok_or_else(|| {
            Error::not_found(format!("there is no tenant {name:.100}"), NextStep::list("tenant"))
        })
    }

    pub(super) fn tenants(&self) -> Result<Vec<TenantStatus>> {
        self.all().iter().skip(1).map(|tenant| tenant.describe()).collect()
    }

    pub(super) async fn create_tenant(
        &self,
        name: &str,
        change: TenantChange,
    ) -> Result<TenantStatus> {
        check_plain_name(name)?;
        let _turn = self.turn.lock().await;
        if name == TENANT
            || self.own.catalog.get::<TenantSettings>(name)?.is_some()
            || USUAL_DATABASES.contains(&name)
        {
            return Err(Error::Conflict(format!("the name {name} is taken; choose another")));
        }
        self.check_confinement()?;
        self.grant(name, TenantSettings::default().changed(change)?)?.describe()
    }

    /// Its streams stop between transactions and go on, and its clients must connect again.
    pub(super) async fn alter_tenant(
        &self,
        name: &str,
        change: TenantChange,
        precondition: &Precondition,
    ) -> Result<TenantStatus> {
        let _turn = self.turn.lock().await;
        self.check_tenant(name, precondition)?;
        let old = self.hosted_tenant(name)?;
        let settings = old.settings.clone().changed(change)?;
        if settings == old.settings && !old.closing.is_cancelled() {
            return old.describe();
        }
        old.close().await;
        self.grant(name, settings)?.describe()
    }

    /// The running streams that could no longer reach a server which their definition names. A
    /// server may name others, such as the rest of its cluster, and those are not known here.
    pub(super) async fn preview_tenant(
        &self,
        name: &str,
        change: TenantChange,
    ) -> Result<Vec<String>> {
        let tenant = self.hosted_tenant(name)?;
        let egress = Egress::only(&tenant.settings.clone().changed(change)?.allow)?;
        let is_cut_off = |tenant: &Tenant, egress: &Egress, spec: StreamSpec| {
            let connections = spec.connections().filter_map(|name| tenant.connection(name).ok());
            let mut urls = Vec::from_iter(connections.map(|connection| connection.url));
            if let Ok(source) = tenant.source("", &spec) {
                urls.extend(source.address.servers().map(String::from));
            }
            urls.iter().any(|url| egress.denies(url))
        };
        Ok(stream::blocking(move || {
            let mut slots = tenant.slots();
            slots.retain(|slot| slot.state().record.running);
            slots.retain(|slot| is_cut_off(&tenant, &egress, slot.spec()));
            slots.iter().map(|slot| slot.name.clone()).collect()
        })
        .await)
    }

    pub(super) async fn remove_tenant(
        &self,
        name: &str,
        precondition: &Precondition,
    ) -> Result<Removed> {
        let _turn = self.turn.lock().await;
        self.check_tenant(name, precondition)?;
        let mut left_behind = vec![
            "all that it has on brokers and graph servers, as its catalog cannot be read".into(),
        ];
        if self.tenant(name).is_ok() || self.own.catalog.get::<TenantSettings>(name)?.is_none() {
            let tenant = self.hosted_tenant(name)?;
            // After a crash from here on, nothing of it runs, and it can be removed again.
            self.own
                .catalog
                .put(name, &TenantSettings { suspended: true, ..tenant.settings.clone() })?;
            self.own.host.grants.revoke(|grant| grant.tenant == name);
            tenant.close().await;
            left_behind = tenant.remove_from_servers().await?;
        }
        let folder = self.own.data.tenant(name).map(|folder| folder.path);
        stream::blocking(move || std::fs::remove_dir_all(folder?))
            .await
            .map_err(anyhow::Error::from)?;
        self.own.catalog.remove::<TenantSettings>(name)?;
        self.hosted.lock().unwrap().remove(name);
        logs::forget(name, None);
        Ok(Removed { left_behind })
    }

    pub(super) async fn rotate_key(&self) -> Result<()> {
        let _turn = self.turn.lock().await;
        let seal = &self.own.host.seal;
        if !self.has_all_open()? {
            return Err(Error::Conflict("a tenant's catalog could not be opened, and would lose its key. Restore or remove it first".into()));
        }
        seal.add_key()?;
        self.reseal()?;
        Ok(seal.drop_old_keys()?)
    }

    pub(super) fn has_all_open(&self) -> anyhow::Result<bool> {
        Ok(self
            .own
            .catalog
            .all::<TenantSettings>()?
            .iter()
            .all(|(name, _)| self.tenant(name).is_ok()))
    }

    pub(super) fn reseal(&self) -> anyhow::Result<()> {
        self.all().iter().try_for_each(|tenant| tenant.catalog.reseal())
    }

    pub(super) fn open_tenant(
        &self,
        name: &str,
        settings: TenantSettings,
    ) -> anyhow::Result<Arc<Tenant>> {
        let tenant =
            Tenant::open(self.own.host.clone(), name, settings, self.own.data.tenant(name)?)?;
        self.hosted.lock().unwrap().insert(name.into(), tenant.clone());
        Ok(tenant)
    }

    pub(super) fn check_confinement(&self) -> Result<()> {
        match confine::check() {
            Err(cause) if !self.own.host.defaults.allows_unconfined => {
                Err(Error::invalid(format_args!(
                    "this machine cannot confine a tenant's graph and compiler: {cause:#}. \
                 Host tenants on one that can or, if you trust them, pass --allow-unconfined to `serve`"
                )))
            }
            _ => Ok(()),
        }
    }

    fn check_tenant(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let catalog = &self.own.catalog;
        let revision =
            catalog.get::<TenantSettings>(name)?.map(|settings| catalog.revision(&settings));
        precondition.check("tenant", name, revision.as_deref())
    }

    fn grant(&self, name: &str, settings: TenantSettings) -> Result<Arc<Tenant>> {
        self.own.catalog.put(name, &settings)?;
        Ok(self.open_tenant(name, settings)?)
    }

    fn hosted_tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        Some(self.tenant(name)?).filter(|tenant| tenant.is_hosted()).ok_or_else(|| {
            Error::invalid(format_args!(
                "the tenant {TENANT} is the operator's own; it has no settings, and stays"
            ))
        })
    }
}

impl Tenant {
    pub(super) fn describe(&self) -> Result<TenantStatus> {
        Ok(TenantStatus {
            name: self.name.clone(),
            settings: self.settings.clone(),
            revision: self.catalog.revision(&self.settings),
            usage: self.usage()?,
        })
    }

    /// Its streams' groups, and its checkpoints and dead letters. Gives what stays.
    async fn remove_from_servers(self: &Arc<Self>) -> Result<Vec<String>> {
        let slots = self.slots();
        let connections = self.connections()?;
        let mut removals = Vec::<(_, BoxFuture<Result<()>>)>::new();
        for slot in &slots {
            // One with another name may have been in use before the tenant was.
            if let Ok(Definition { source, .. }) = self.whole_definition(&slot.name, &slot.spec())
                && self.is_own_group(&source.group)
            {
                let what = format!("group {}", source.group);
                removals.push((
                    what,
                    Box::pin(async move {
                        let source = source.open_alone().await?;
                        stream::blocking(move || source.delete_group())
                            .await
                            .map_err(Error::invalid)
                    }),
                ));
            }
        }
        for (name, _) in
            connections.iter().filter(|(_, connection)| connection.kind() == ServerKind::Graph)
        {
            removals.push((
                format!("checkpoints and dead letters in {name}"),
                Box::pin(async {
                    let mut graph =
                        Graph::open(self.connection(name)?.graph(self.egress.clone())?).await?;
                    Ok(graph.erase_bookkeeping(&self.name).await?)
                }),
            ));
        }
        let mut bounded = Vec::new();
        for (what, removal) in removals {
            bounded.push(async move {
                let outcome = tokio::time::timeout(limits::REMOVAL_TIME, removal).await;
                outcome
                    .unwrap_or_else(|_| Err(Error::invalid("it took too long")))
                    .err()
                    .map(|cause| format!("{what}: {cause}"))
            });
        }
        Ok(join_all(bounded).await.into_iter().flatten().collect())
    }
}
