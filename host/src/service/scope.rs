//! What the parts of one tenant share. It does not change while the tenant is open.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::error::{Error, Result};
use super::settings::TenantSettings;
use crate::catalog::Catalog;
use crate::data::{Folder, TENANT};
use crate::quota::allowance::Allowance;
use crate::stream::Retries;
use crate::{graph, limits};

pub struct Defaults {
    /// The default tenant's graph.
    pub graph: graph::Address,
    pub kafka_servers: Option<String>,
    pub pulsar_url: Option<String>,
    pub retries: Retries,
    pub key_file: Option<PathBuf>,
    pub allows_unconfined: bool,
}

pub struct Scope {
    pub name: String,
    pub settings: TenantSettings,
    pub defaults: Arc<Defaults>,
    pub data: Arc<Folder>,
    pub catalog: Catalog,
    pub allowance: Arc<Allowance>,
    /// Cancelled when the tenant closes. The streams that this stops resume when it is next opened.
    pub closing: CancellationToken,
    /// Serializes changes to tokens and connections.
    pub change_lock: tokio::sync::Mutex<()>,
}

impl Scope {
    pub fn is_hosted(&self) -> bool {
        self.name != TENANT
    }

    /// Fails if a hosted tenant that has `count` of this kind may not have another.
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
}
