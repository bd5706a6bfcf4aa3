//! What the operator grants a tenant.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Error, Result};
use crate::catalog::Definition;
use crate::limits::{self, MIB};
use crate::net::egress::Egress;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TenantSettings {
    /// Where it may connect.
    pub allow: Vec<String>,
    /// It may use consumer groups that are not named after it.
    pub any_group: bool,
    /// Its streams stand still, and its tokens are refused.
    pub suspended: bool,
    pub quotas: Quotas,
}

/// What is left out stays as it is.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TenantChange {
    pub allow: Option<Vec<String>>,
    pub any_group: Option<bool>,
    pub suspended: Option<bool>,
    pub quotas: BTreeMap<String, u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    pub streams: u32,
    pub modules: u32,
    pub module_mib: u32,
    /// Of CPU, for one module.
    pub compile_seconds: u32,
    /// For one instance of a transform.
    pub guest_memory_mib: u32,
    /// For one batch.
    pub guest_time_ms: u32,
    /// Threads that may transform or plan at one time.
    pub cores: u32,
    /// In a second, of all its streams together.
    pub message_rate: u32,
    pub graph_memory_mib: u32,
    /// Each for its graph, its modules and their compiled code.
    pub storage_mib: u32,
    pub query_time_ms: u32,
    pub result_mib: u32,
    /// Open Bolt connections and HTTP requests under way.
    pub connections: u32,
    /// Other than a module.
    pub request_mib: u32,
    /// In a second.
    pub request_rate: u32,
}

impl Definition for TenantSettings {
    const KIND: &str = "tenant";
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            streams: 20,
            modules: 20,
            module_mib: 64,
            compile_seconds: 120,
            guest_memory_mib: limits::GUEST_MEMORY_MIB,
            guest_time_ms: limits::GUEST_TIME_MS as u32,
            cores: 1,
            message_rate: 100_000,
            graph_memory_mib: 1024,
            storage_mib: 2048,
            query_time_ms: 10_000,
            result_mib: 32,
            connections: 50,
            request_mib: 4,
            request_rate: 200,
        }
    }
}

impl Quotas {
    /// The default tenant meets only the limits that `run` has.
    pub(super) fn none() -> Self {
        let all = u32::MAX;
        Self {
            streams: all,
            modules: all,
            module_mib: (limits::MODULE_BYTES / MIB) as u32,
            compile_seconds: limits::COMPILER_SECONDS,
            cores: all,
            message_rate: all,
            graph_memory_mib: all,
            storage_mib: all,
            query_time_ms: all,
            result_mib: all,
            connections: all,
            request_mib: all,
            request_rate: all,
            ..Self::default()
        }
    }

    /// For one stream, so that all of them together stay within the storage quota.
    pub(super) fn spill_bytes(&self) -> usize {
        let streams = finite(self.streams).map_or(1, |streams| streams.get() as usize);
        crate::limits::SPILL_BYTES.min(bytes(self.storage_mib) / streams)
    }

    pub(super) fn query_time(&self, wanted: Duration) -> Duration {
        wanted.min(Duration::from_millis(self.query_time_ms.into()))
    }
}

/// `None` for a quota that sets no limit.
pub(super) fn finite(quota: u32) -> Option<NonZeroU32> {
    NonZeroU32::new(quota).filter(|_| quota != u32::MAX)
}

pub fn bytes(mib: u32) -> usize {
    mib as usize * MIB
}

impl TenantSettings {
    pub(super) fn changed(self, change: TenantChange) -> Result<Self> {
        let mut quotas = serde_json::json!(self.quotas);
        for (name, value) in change.quotas {
            if value == 0 {
                return Err(Error::invalid(format_args!("the quota {name} must be at least 1")));
            }
            quotas[name] = value.into();
        }
        let settings = Self {
            allow: change.allow.unwrap_or(self.allow),
            any_group: change.any_group.unwrap_or(self.any_group),
            suspended: change.suspended.unwrap_or(self.suspended),
            quotas: serde_json::from_value(quotas)
                .map_err(|error| Error::invalid(format_args!("cannot set a quota: {error}")))?,
        };
        Egress::only(&settings.allow).map_err(Error::invalid)?;
        Ok(settings)
    }
}
