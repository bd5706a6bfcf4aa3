//! The operator's operations: on tenants, and on the key.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use serde::Serialize;
use utoipa::ToSchema;

use super::cleanup::remove_from_servers;
use super::tenant::{Host, Tenant, TenantStatus};
use crate::catalog::{Catalog, IfMissing, Seal};
use crate::data::{Folder, KEY_FILE, TENANT, TOKEN_FILE};
use crate::net::egress::Egress;
use crate::sandbox::Sandbox;
use crate::service::auth::{Grant, new_secret};
use crate::service::error::{Error, Result};
use crate::service::logs;
use crate::service::names::check_plain_name;
use crate::service::precondition::Precondition;
use crate::service::scope::Defaults;
use crate::service::settings::{Quotas, TenantChange, TenantSettings};
use crate::service::streams::StreamSpec;
use crate::text::advice::NextStep;
use crate::{confine, stream};

/// Bolt clients give these for "the usual database".
pub const USUAL_DATABASES: [&str; 3] = ["", "neo4j", "memgraph"];

#[derive(Serialize, ToSchema)]
pub struct Removed {
    /// What could not be removed from a broker or a graph server, and why.
    left_behind: Vec<String>,
}

pub struct Tenants {
    host: Host,
    /// The default tenant, which is the operator's. Its catalog lists the others.
    own: Arc<Tenant>,
    hosted: Mutex<BTreeMap<String, Arc<Tenant>>>,
    /// Serializes the operator's changes.
    change_lock: tokio::sync::Mutex<()>,
}

impl Tenants {
    pub fn open(data: Folder, defaults: Defaults) -> anyhow::Result<Self> {
        let secret = data.secret(TOKEN_FILE, new_secret)?;
        ensure!(
            secret.len() >= 16,
            "the token in {TOKEN_FILE} is shorter than 16 characters; delete the file to get a new one"
        );
        let key_file = defaults.key_file.clone().unwrap_or_else(|| data.path.join(KEY_FILE));
        let if_missing = if Catalog::exists(&data) { IfMissing::Fail } else { IfMissing::Create };
        let seal = Arc::new(Seal::open(&key_file, if_missing)?);
        let host = Host {
            defaults: defaults.into(),
            seal: seal.clone(),
            grants: Arc::default(),
            sandbox: Sandbox::new()?.into(),
        };
        host.grants.add_admin(&secret);
        let settings =
            TenantSettings { any_group: true, quotas: Quotas::none(), ..TenantSettings::default() };
        let own = Tenant::open(&host, TENANT, settings, data)?;
        let hosted = own.scope().catalog.all::<TenantSettings>()?;
        let tenants = Self { host, own, hosted: Mutex::default(), change_lock: Default::default() };
        if !hosted.is_empty() {
            tenants.check_confinement()?;
        }
        for (name, settings) in hosted {
            if let Err(error) = tenants.open_tenant(&name, settings) {
                tracing::error!(
                    "tenant {name} is left out: {error:#}. Restore tenants/{name} in the data folder and restart, or remove the tenant"
                );
            }
        }
        if seal.has_old_keys() && tenants.has_all_open()? {
            tenants.reseal()?;
            tracing::info!(
                "All is encrypted with the first key in {}. Its other lines can go.",
                key_file.display()
            );
        }
        Ok(tenants)
    }

    pub async fn close(&self) {
        let _guard = self.change_lock.lock().await;
        futures_util::future::join_all(self.all().iter().map(|tenant| tenant.close())).await;
    }

    /// The default tenant comes first.
    pub fn all(&self) -> Vec<Arc<Tenant>> {
        [&self.own].into_iter().chain(self.hosted.lock().unwrap().values()).cloned().collect()
    }

    pub fn find_grant(&self, secret: &str) -> Option<Arc<Grant>> {
        self.host.grants.find(secret)
    }

    pub fn get(&self, name: &str) -> Result<Arc<Tenant>> {
        let found = if name == TENANT {
            Some(self.own.clone())
        } else {
            self.hosted.lock().unwrap().get(name).cloned()
        };
        found.ok_or_else(|| {
            Error::not_found(format!("there is no tenant {name:.100}"), NextStep::list("tenant"))
        })
    }

    pub fn list(&self) -> Result<Vec<TenantStatus>> {
        self.all().iter().skip(1).map(|tenant| tenant.describe()).collect()
    }

    pub async fn create(&self, name: &str, change: TenantChange) -> Result<TenantStatus> {
        check_plain_name(name)?;
        let _guard = self.change_lock.lock().await;
        if name == TENANT
            || self.own.scope().catalog.get::<TenantSettings>(name)?.is_some()
            || USUAL_DATABASES.contains(&name)
        {
            return Err(Error::Conflict(format!("the name {name} is taken; choose another")));
        }
        self.check_confinement()?;
        self.save_and_open(name, TenantSettings::default().changed(change)?)?.describe()
    }

    /// The tenant's streams restart between transactions, and its clients must connect again.
    pub async fn alter(
        &self,
        name: &str,
        change: TenantChange,
        precondition: &Precondition,
    ) -> Result<TenantStatus> {
        let _guard = self.change_lock.lock().await;
        self.check_tenant(name, precondition)?;
        let old = self.hosted_tenant(name)?;
        let settings = old.scope().settings.clone().changed(change)?;
        if settings == old.scope().settings && !old.scope().closing.is_cancelled() {
            return old.describe();
        }
        old.close().await;
        self.save_and_open(name, settings)?.describe()
    }

    /// The running streams that could no longer reach a server which their definition names. A
    /// server may name others, such as the rest of its cluster, and those are not known here.
    pub async fn preview(&self, name: &str, change: TenantChange) -> Result<Vec<String>> {
        let tenant = self.hosted_tenant(name)?;
        let egress = Egress::only(&tenant.scope().settings.clone().changed(change)?.allow)?;
        let is_cut_off = |tenant: &Tenant, egress: &Egress, spec: StreamSpec| {
            let connections =
                spec.connections().filter_map(|name| tenant.connections().get(name).ok());
            let mut urls = Vec::from_iter(connections.map(|connection| connection.url));
            if let Ok(source) = tenant.streams().source("", &spec) {
                urls.extend(source.address.servers().map(String::from));
            }
            urls.iter().any(|url| egress.denies(url))
        };
        Ok(stream::blocking(move || {
            let mut handles = tenant.streams().all();
            handles.retain(|handle| handle.state().record.running);
            handles.retain(|handle| is_cut_off(&tenant, &egress, handle.spec()));
            handles.iter().map(|handle| handle.name.clone()).collect()
        })
        .await)
    }

    pub async fn remove(&self, name: &str, precondition: &Precondition) -> Result<Removed> {
        let _guard = self.change_lock.lock().await;
        self.check_tenant(name, precondition)?;
        let mut left_behind = vec![
            "all that it has on brokers and graph servers, as its catalog cannot be read".into(),
        ];
        if self.get(name).is_ok() || self.own.scope().catalog.get::<TenantSettings>(name)?.is_none()
        {
            let tenant = self.hosted_tenant(name)?;
            // After a crash from here on, nothing of it runs, and it can be removed again.
            self.own.scope().catalog.put(
                name,
                &TenantSettings { suspended: true, ..tenant.scope().settings.clone() },
            )?;
            self.host.grants.revoke(|grant| grant.tenant == name);
            tenant.close().await;
            left_behind = remove_from_servers(&tenant).await?;
        }
        let folder = self.own.scope().data.tenant(name).map(|folder| folder.path);
        stream::blocking(move || std::fs::remove_dir_all(folder?))
            .await
            .map_err(anyhow::Error::from)?;
        self.own.scope().catalog.remove::<TenantSettings>(name)?;
        self.hosted.lock().unwrap().remove(name);
        logs::forget(name, None);
        Ok(Removed { left_behind })
    }

    pub async fn rotate_key(&self) -> Result<()> {
        let _guard = self.change_lock.lock().await;
        let seal = &self.host.seal;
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
            .scope()
            .catalog
            .all::<TenantSettings>()?
            .iter()
            .all(|(name, _)| self.get(name).is_ok()))
    }

    pub(super) fn reseal(&self) -> anyhow::Result<()> {
        self.all().iter().try_for_each(|tenant| tenant.scope().catalog.reseal())
    }

    pub(super) fn open_tenant(
        &self,
        name: &str,
        settings: TenantSettings,
    ) -> anyhow::Result<Arc<Tenant>> {
        let tenant = Tenant::open(&self.host, name, settings, self.own.scope().data.tenant(name)?)?;
        self.hosted.lock().unwrap().insert(name.into(), tenant.clone());
        Ok(tenant)
    }

    pub(super) fn check_confinement(&self) -> Result<()> {
        match confine::check() {
            Err(cause) if !self.host.defaults.allows_unconfined => {
                Err(Error::invalid(format_args!(
                    "this machine cannot confine a tenant's graph and compiler: {cause:#}. \
                 Host tenants on one that can or, if you trust them, pass --allow-unconfined to `serve`"
                )))
            }
            _ => Ok(()),
        }
    }

    fn check_tenant(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let catalog = &self.own.scope().catalog;
        let revision =
            catalog.get::<TenantSettings>(name)?.map(|settings| catalog.revision(&settings));
        precondition.check("tenant", name, revision.as_deref())
    }

    fn save_and_open(&self, name: &str, settings: TenantSettings) -> Result<Arc<Tenant>> {
        self.own.scope().catalog.put(name, &settings)?;
        Ok(self.open_tenant(name, settings)?)
    }

    fn hosted_tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        Some(self.get(name)?).filter(|tenant| tenant.scope().is_hosted()).ok_or_else(|| {
            Error::invalid(format_args!(
                "the tenant {TENANT} is the operator's own; it has no settings, and stays"
            ))
        })
    }
}
