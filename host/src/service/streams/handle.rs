//! One stream's stored record, its current activity, and the lock on its operations.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::readings::Readings;
use super::spec::StreamSpec;
use crate::catalog::Definition;
use crate::service::auth::ADMIN;
use crate::service::error::{Error, Result};
use crate::service::logs;
use crate::stream::Progress;
use crate::text::advice::NextStep;

/// What the catalog stores of a stream.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub spec: StreamSpec,
    pub running: bool,
    /// Why the stream stopped by itself.
    pub error: Option<String>,
    /// The advice with which `error` ends.
    #[serde(default)]
    pub next_step: Option<NextStep>,
    /// The token with whose rights it writes. A record of format 1 is the admin token's.
    #[serde(default = "admin")]
    pub owner: String,
}

fn admin() -> String {
    ADMIN.into()
}

impl Record {
    pub fn set_error(&mut self, error: Option<&Error>) {
        self.error = error.map(Error::to_string);
        self.next_step = error.and_then(Error::next_step);
    }
}

impl Definition for Record {
    const KIND: &str = "stream";
}

pub struct StreamHandle {
    tenant: String,
    pub name: String,
    /// Serializes the operations on this stream. Other streams do not wait for it.
    operation_lock: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    pub readings: Readings,
}

pub struct State {
    pub record: Record,
    pub activity: Activity,
    /// Since the stream's latest start.
    pub progress: Arc<Progress>,
    /// The run is ending only so that another can begin. The record stays as it is meanwhile, so a
    /// crash does not leave it stopped.
    pub is_pausing: bool,
}

#[derive(Clone)]
pub enum Activity {
    Idle,
    Checking,
    Running(Run),
    /// The stream has been dropped.
    Absent,
}

#[derive(Clone)]
pub struct Run {
    pub stop: CancellationToken,
    pub done: CancellationToken,
}

impl StreamHandle {
    pub fn new(tenant: &str, name: String, record: Record) -> Arc<Self> {
        let state =
            State { record, activity: Activity::Idle, progress: Arc::default(), is_pausing: false };
        Arc::new(Self {
            tenant: tenant.into(),
            name,
            operation_lock: Default::default(),
            state: state.into(),
            readings: Readings::default(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn spec(&self) -> StreamSpec {
        self.state().record.spec.clone()
    }

    pub async fn lock(&self) -> Result<tokio::sync::MutexGuard<'_, ()>> {
        let guard = self.operation_lock.lock().await;
        if let Activity::Absent = self.state().activity {
            Err(Error::no_stream(&self.name))
        } else {
            Ok(guard)
        }
    }

    /// The stream's name in errors, such as `Kafka consumer orders`.
    pub fn consumer(&self) -> String {
        self.state().record.spec.broker.unwrap_or_default().consumer(&self.name)
    }

    /// Fails while the stream runs or is being checked.
    pub fn require_idle(&self) -> Result<()> {
        let idle = matches!(self.state().activity, Activity::Idle | Activity::Absent);
        if idle {
            Ok(())
        } else {
            Err(Error::Conflict(format!(
                "{} is already running; this needs it stopped",
                self.consumer()
            )))
        }
    }

    /// Stops the stream after its open transaction. Returns whether it was running.
    pub async fn stop(&self) -> bool {
        let Activity::Running(run) = self.state().activity.clone() else { return false };
        run.stop.cancel();
        run.done.cancelled().await;
        true
    }

    /// Stops the stream for an operation that then launches it again.
    pub async fn pause(&self) {
        self.state().is_pausing = true;
        self.stop().await;
        self.state().is_pausing = false;
    }

    pub fn span(&self) -> tracing::Span {
        logs::span(&self.tenant, &self.name)
    }
}
