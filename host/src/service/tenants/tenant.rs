//! One tenant, with one set of settings. A change to those closes it and opens it anew.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa::ToSchema;

use crate::catalog::{Catalog, Definition, Seal};
use crate::data::Folder;
use crate::quota::allowance::{Allowance, Spent};
use crate::quota::throttle::Throttle;
use crate::sandbox::Sandbox;
use crate::service::auth::{Grants, Tokens};
use crate::service::connections::Connections;
use crate::service::error::{Error, Result};
use crate::service::modules::Modules;
use crate::service::preview::Previewer;
use crate::service::scope::{Defaults, Scope};
use crate::service::settings::{Quotas, TenantSettings, finite};
use crate::service::streams::Streams;

/// A crash loses no more of the usage than this.
const USAGE_INTERVAL: Duration = Duration::from_secs(60);
const USAGE: &str = "total";

#[derive(Serialize, ToSchema)]
pub struct Usage {
    tenant: String,
    /// Since the tenant was created.
    #[serde(flatten)]
    spent: Spent,
    /// Of all its files now.
    storage_bytes: u64,
    streams: usize,
    modules: usize,
    /// The default tenant has none.
    quotas: Option<Quotas>,
    /// Where it may connect. The default tenant may connect anywhere.
    allow: Option<Vec<String>>,
}

impl Definition for Spent {
    const KIND: &str = "usage";
}

#[derive(Serialize, ToSchema)]
pub struct TenantStatus {
    name: String,
    #[serde(flatten)]
    settings: TenantSettings,
    /// Of its settings, for `If-Match`.
    revision: String,
    usage: Usage,
}

/// What all tenants share.
pub(super) struct Host {
    pub defaults: Arc<Defaults>,
    pub seal: Arc<Seal>,
    pub grants: Arc<Grants>,
    pub sandbox: Arc<Sandbox>,
}

pub struct Tenant {
    scope: Arc<Scope>,
    tokens: Arc<Tokens>,
    modules: Arc<Modules>,
    connections: Arc<Connections>,
    streams: Arc<Streams>,
    previewer: Previewer,
    requests: Throttle,
    clients: Arc<Semaphore>,
    operations: TaskTracker,
}

impl Tenant {
    pub(super) fn open(
        host: &Host,
        name: &str,
        settings: TenantSettings,
        data: Folder,
    ) -> anyhow::Result<Arc<Self>> {
        let catalog = Catalog::open(&data, name, host.seal.clone())?;
        let quotas = settings.quotas;
        let spent = catalog.get(USAGE)?.unwrap_or_default();
        let scope = Arc::new(Scope {
            name: name.into(),
            settings,
            defaults: host.defaults.clone(),
            data: data.into(),
            catalog,
            allowance: Allowance::new(finite(quotas.cores), finite(quotas.message_rate), spent)
                .into(),
            closing: CancellationToken::new(),
            change_lock: Default::default(),
        });
        let connections = Arc::new(Connections::open(scope.clone())?);
        let modules = Arc::new(Modules::new(scope.clone(), host.sandbox.clone()));
        let tokens = Arc::new(Tokens::open(scope.clone(), host.grants.clone())?);
        let streams =
            Streams::open(scope.clone(), tokens.clone(), modules.clone(), connections.clone())?;
        let tenant = Arc::new(Self {
            previewer: Previewer::new(scope.clone(), modules.clone(), streams.clone()),
            requests: Throttle::new(finite(quotas.request_rate)),
            clients: Semaphore::new(quotas.connections as usize).into(),
            operations: TaskTracker::new(),
            scope,
            tokens,
            modules,
            connections,
            streams,
        });
        tenant.operations.spawn(tenant.clone().keep_usage(spent));
        Ok(tenant)
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn tokens(&self) -> &Tokens {
        &self.tokens
    }

    pub fn modules(&self) -> &Modules {
        &self.modules
    }

    pub fn connections(&self) -> &Connections {
        &self.connections
    }

    pub fn streams(&self) -> &Arc<Streams> {
        &self.streams
    }

    pub fn previewer(&self) -> &Previewer {
        &self.previewer
    }

    /// Counts a client against the quota `connections`, until the permit is dropped.
    pub fn admit_client(&self) -> Result<OwnedSemaphorePermit> {
        self.clients.clone().try_acquire_owned().map_err(|_| {
            Error::quota(
                "connections",
                self.scope.settings.quotas.connections,
                "Close a connection",
            )
        })
    }

    pub fn count_request(&self) -> Result<()> {
        if !self.requests.try_admit() {
            return Err(Error::quota(
                "request_rate",
                self.scope.settings.quotas.request_rate,
                "Wait a moment",
            ));
        }
        self.scope.allowance.spend(|spent| spent.requests += 1);
        Ok(())
    }

    /// Runs an operation, which is cancelled if the tenant closes.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let _counted = self.operations.token();
        self.scope.closing.run_until_cancelled(work).await.unwrap_or_else(|| Err(Error::closing()))
    }

    pub fn describe(&self) -> Result<TenantStatus> {
        Ok(TenantStatus {
            name: self.scope.name.clone(),
            settings: self.scope.settings.clone(),
            revision: self.scope.catalog.revision(&self.scope.settings),
            usage: self.usage()?,
        })
    }

    /// Lets every stream finish its open transaction. Other operations end as in a crash.
    pub async fn close(&self) {
        self.scope.closing.cancel();
        self.operations.close();
        self.operations.wait().await;
        for handle in self.streams.all() {
            handle.stop().await;
        }
        self.save_usage(self.spent());
        self.connections.default_graph().close().await;
        self.connections.local_store().close().await;
    }

    pub fn usage(&self) -> Result<Usage> {
        Ok(Usage {
            tenant: self.scope.name.clone(),
            spent: self.spent(),
            storage_bytes: tokio::task::block_in_place(|| self.scope.data.bytes()),
            streams: self.streams.all().len(),
            modules: self.modules.list()?.len(),
            quotas: self.scope.is_hosted().then_some(self.scope.settings.quotas),
            allow: self.scope.is_hosted().then(|| self.scope.settings.allow.clone()),
        })
    }

    fn spent(&self) -> Spent {
        let seconds = self.connections.default_graph().take_cpu_seconds()
            + self.connections.local_store().take_cpu_seconds();
        self.scope.allowance.spend(|spent| spent.graph_cpu_seconds += seconds);
        self.scope.allowance.spent()
    }

    async fn keep_usage(self: Arc<Self>, mut saved: Spent) {
        while self
            .scope
            .closing
            .run_until_cancelled(tokio::time::sleep(USAGE_INTERVAL))
            .await
            .is_some()
        {
            if std::mem::replace(&mut saved, self.spent()) != saved {
                self.save_usage(saved);
            }
        }
    }

    fn save_usage(&self, spent: Spent) {
        if let Err(error) = self.scope.catalog.put(USAGE, &spent) {
            tracing::warn!("cannot save the usage of tenant {}: {error:#}", self.scope.name);
        }
    }
}
