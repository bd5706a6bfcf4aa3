//! One tenant, with one set of settings. A change to those closes it and opens it anew.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa::ToSchema;

use super::settings::finite;
use super::slot::{Record, Slot};
use super::{Error, Host, Quotas, Result, TenantSettings, modules};
use crate::catalog::{Catalog, Definition};
use crate::data::{Folder, TENANT};
use crate::embedded::Caps;
use crate::net::egress::Egress;
use crate::quota::allowance::{Allowance, Spent};
use crate::quota::throttle::Throttle;
use crate::{graph, limits};

/// A crash loses no more of the usage than this.
const USAGE_INTERVAL: Duration = Duration::from_secs(60);
const USAGE: &str = "total";

pub struct Tenant {
    pub name: String,
    pub settings: TenantSettings,
    pub host: Arc<Host>,
    pub data: Arc<Folder>,
    pub catalog: Catalog,
    /// For queries, and for streams that name none. An embedded one's process starts on demand.
    pub graph: graph::Address,
    /// For at-least-once streams.
    pub local_store: graph::Address,
    pub egress: Egress,
    pub allowance: Arc<Allowance>,
    pub requests: Throttle,
    pub clients: Arc<Semaphore>,
    pub modules: modules::Loaded,
    pub streams: Mutex<BTreeMap<String, Arc<Slot>>>,
    /// Puts changes to tokens and connections in order.
    pub turn: tokio::sync::Mutex<()>,
    /// A tenant has one at a time.
    pub trials: tokio::sync::Mutex<()>,
    /// Streams that stop because of this start again when the tenant is next opened.
    pub closing: CancellationToken,
    pub operations: TaskTracker,
}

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

impl Tenant {
    /// Starts the streams that were running, without waiting for their brokers or graphs.
    pub fn open(
        host: Arc<Host>,
        name: &str,
        settings: TenantSettings,
        data: Folder,
    ) -> anyhow::Result<Arc<Self>> {
        let catalog = Catalog::open(&data, name, host.seal.clone())?;
        let quotas = settings.quotas;
        let caps = Caps { memory_mib: quotas.graph_memory_mib, storage_mib: quotas.storage_mib };
        let (graph, caps, egress) = match name {
            TENANT => (host.defaults.graph.clone(), None, Egress::default()),
            _ => (
                graph::Address::embedded(data.graph()?, Some(caps)),
                Some(caps),
                Egress::only(&settings.allow)?,
            ),
        };
        let slot =
            |(stream, record): (String, Record)| (stream.clone(), Slot::new(name, stream, record));
        let spent = catalog.get(USAGE)?.unwrap_or_default();
        let tenant = Arc::new(Self {
            name: name.into(),
            streams: Mutex::new(catalog.all()?.into_iter().map(slot).collect()),
            local_store: graph::Address::embedded(data.local_store()?, caps),
            allowance: Allowance::new(finite(quotas.cores), finite(quotas.message_rate), spent)
                .into(),
            requests: Throttle::new(finite(quotas.request_rate)),
            clients: Semaphore::new(quotas.connections as usize).into(),
            modules: Default::default(),
            turn: Default::default(),
            trials: Default::default(),
            closing: CancellationToken::new(),
            operations: TaskTracker::new(),
            settings,
            host,
            data: data.into(),
            catalog,
            graph,
            egress,
        });
        tenant.load_tokens()?;
        for slot in tenant.slots() {
            if slot.state().record.running && !tenant.settings.suspended {
                tenant.launch(&slot, None);
            }
        }
        tenant.operations.spawn(tenant.clone().keep_usage(spent));
        Ok(tenant)
    }

    /// Lets every stream finish its open transaction. Other operations end as in a crash.
    pub async fn close(&self) {
        self.closing.cancel();
        self.operations.close();
        self.operations.wait().await;
        for slot in self.slots() {
            slot.stop().await;
        }
        self.save_usage(self.spent());
        self.graph.close().await;
        self.local_store.close().await;
    }

    pub fn is_hosted(&self) -> bool {
        self.name != TENANT
    }

    pub fn usage(&self) -> Result<Usage> {
        Ok(Usage {
            tenant: self.name.clone(),
            spent: self.spent(),
            storage_bytes: tokio::task::block_in_place(|| self.data.bytes()),
            streams: self.slots().len(),
            modules: self.modules()?.len(),
            quotas: self.is_hosted().then_some(self.settings.quotas),
            allow: self.is_hosted().then(|| self.settings.allow.clone()),
        })
    }

    /// Before it gets one more of these.
    pub fn check_count(&self, count: usize, kind: &str) -> Result<()> {
        if self.is_hosted() && count >= limits::DEFINITIONS {
            return Err(Error::Conflict(format!(
                "a tenant may have {count} {kind}, and no more. Remove one"
            )));
        }
        Ok(())
    }

    pub fn check_size(&self, definition: &impl Serialize) -> Result<()> {
        if self.is_hosted()
            && serde_json::json!(definition).to_string().len() > limits::DEFINITION_BYTES
        {
            let kib = limits::DEFINITION_BYTES / 1024;
            return Err(Error::invalid(format_args!(
                "a tenant's stream or connection may take {kib} KiB to define. Shorten it"
            )));
        }
        Ok(())
    }

    pub fn slots(&self) -> Vec<Arc<Slot>> {
        self.streams.lock().unwrap().values().cloned().collect()
    }

    pub fn slot(&self, name: &str) -> Result<Arc<Slot>> {
        self.streams.lock().unwrap().get(name).cloned().ok_or_else(|| Error::no_stream(name))
    }

    fn spent(&self) -> Spent {
        let seconds = self.graph.take_cpu_seconds() + self.local_store.take_cpu_seconds();
        self.allowance.spend(|spent| spent.graph_cpu_seconds += seconds);
        self.allowance.spent()
    }

    async fn keep_usage(self: Arc<Self>, mut saved: Spent) {
        while self.closing.run_until_cancelled(tokio::time::sleep(USAGE_INTERVAL)).await.is_some() {
            if std::mem::replace(&mut saved, self.spent()) != saved {
                self.save_usage(saved);
            }
        }
    }

    fn save_usage(&self, spent: Spent) {
        if let Err(error) = self.catalog.put(USAGE, &spent) {
            tracing::warn!("cannot save the usage of tenant {}: {error:#}", self.name);
        }
    }
}
