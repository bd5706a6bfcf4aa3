//! The service's operations. They do not know through which interface a request came.
//!
//! An interface gets a [`Caller`] for a token, and can reach a tenant only through that. An operation
//! must run to its end: interfaces never drop one that has begun.

mod access;
mod backlog;
pub mod backup;
mod check;
mod connect;
mod connections;
mod content;
mod control;
mod definitions;
mod error;
mod following;
mod history;
mod job;
pub mod letters;
pub mod logs;
mod modules;
mod opening;
mod operations;
mod precondition;
mod readings;
mod samples;
pub mod seek;
mod session;
mod settings;
mod slot;
mod spec;
mod status;
mod target;
mod tenant;
mod tenants;
mod tokens;
mod trial;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::ensure;

pub use access::{Caller, Identity};
pub use backlog::Backlogs;
pub use check::{Check, Checked};
pub use connect::Connected;
pub use connections::{CA, Connection, ServerKind};
pub use control::Limit;
pub use error::{Error, Result};
pub use history::{Rollback, StreamVersion};
pub use precondition::Precondition;
pub use readings::Reading;
pub use samples::Sample;
pub use seek::{Move, Seek};
pub use session::Session;
pub use settings::{Quotas, TenantChange, TenantSettings, bytes};
pub use spec::{Broker, Saving, StreamSpec, Strings};
pub use status::{PartitionStatus, StreamStatus, Watched};
pub use tenant::Usage;
pub use tenants::{Removed, TenantStatus, USUAL_DATABASES};
pub use tokens::{IssuedToken, NewToken, Role, Token, TokenStatus};
pub use trial::{Trial, Tried};

use self::tenant::Tenant;
use self::tokens::Grants;
use crate::catalog::{Catalog, Seal};
use crate::data::{Folder, KEY_FILE, TENANT, TOKEN_FILE};
use crate::graph;
use crate::sandbox::Sandbox;
use crate::stream::Retries;

pub struct Defaults {
    /// The default tenant's.
    pub graph: graph::Address,
    pub kafka_servers: Option<String>,
    pub pulsar_url: Option<String>,
    pub retries: Retries,
    pub key_file: Option<PathBuf>,
    pub allows_unconfined: bool,
}

/// What all tenants share.
struct Host {
    defaults: Defaults,
    seal: Arc<Seal>,
    grants: Grants,
    sandbox: Sandbox,
}

pub struct Service {
    /// The default tenant, which is the operator's. Its catalog lists the others.
    own: Arc<Tenant>,
    hosted: Mutex<BTreeMap<String, Arc<Tenant>>>,
    /// Puts the operator's changes in order.
    turn: tokio::sync::Mutex<()>,
}

impl Service {
    pub fn open(data: Folder, defaults: Defaults) -> anyhow::Result<Arc<Self>> {
        let secret = data.secret(TOKEN_FILE, tokens::new_secret)?;
        ensure!(
            secret.len() >= 16,
            "the token in {TOKEN_FILE} is shorter than 16 characters; delete the file to get a new one"
        );
        let key_file = defaults.key_file.clone().unwrap_or_else(|| data.path.join(KEY_FILE));
        let seal = Arc::new(Seal::open(&key_file, !Catalog::exists(&data))?);
        let host = Host {
            defaults,
            seal: seal.clone(),
            grants: Grants::default(),
            sandbox: Sandbox::new()?,
        };
        host.grants.add_admin(&secret);
        let settings =
            TenantSettings { any_group: true, quotas: Quotas::none(), ..TenantSettings::default() };
        let own = Tenant::open(host.into(), TENANT, settings, data)?;
        let hosted = own.catalog.all::<TenantSettings>()?;
        let service = Self { own, hosted: Mutex::default(), turn: Default::default() };
        if !hosted.is_empty() {
            service.check_confinement()?;
        }
        for (name, settings) in hosted {
            if let Err(error) = service.open_tenant(&name, settings) {
                tracing::error!(
                    "tenant {name} is left out: {error:#}. Restore tenants/{name} in the data folder and restart, or remove the tenant"
                );
            }
        }
        if seal.has_old_keys() && service.has_all_open()? {
            service.reseal()?;
            tracing::info!(
                "All is encrypted with the first key in {}. Its other lines can go.",
                key_file.display()
            );
        }
        Ok(service.into())
    }

    /// Lets every stream finish its open transaction.
    pub async fn close(&self) {
        let _turn = self.turn.lock().await;
        futures_util::future::join_all(self.all().iter().map(|tenant| tenant.close())).await;
    }

    /// The default tenant comes first.
    fn all(&self) -> Vec<Arc<Tenant>> {
        [&self.own].into_iter().chain(self.hosted.lock().unwrap().values()).cloned().collect()
    }
}
