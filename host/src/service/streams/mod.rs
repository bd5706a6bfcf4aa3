//! One tenant's streams: their definitions, their runs and their status.

mod backlog;
mod control;
mod dead_letter;
mod definitions;
mod handle;
mod history;
mod job;
mod readings;
mod resolve;
pub mod seek;
mod spec;
mod status;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub use self::backlog::Backlogs;
pub use self::control::{DesiredState, Limit, Ready};
pub use self::dead_letter::{Content, Letter, skipped, with_messages};
use self::handle::Record;
pub use self::handle::{Activity, StreamHandle};
pub use self::history::{Rollback, StreamVersion};
pub use self::readings::Reading;
pub use self::seek::{IfRunning, Move, Seek, parse_offsets};
pub use self::spec::{Saving, StreamSpec};
pub use self::status::{PartitionStatus, StreamState, StreamStatus, Watched};
use crate::service::auth::{Grant, Tokens};
use crate::service::connections::{ConnectionUsers, Connections};
use crate::service::error::{Error, Result};
use crate::service::modules::{ModuleUsers, Modules};
use crate::service::scope::Scope;

pub struct Streams {
    scope: Arc<Scope>,
    tokens: Arc<Tokens>,
    modules: Arc<Modules>,
    connections: Arc<Connections>,
    handles: Mutex<BTreeMap<String, Arc<StreamHandle>>>,
}

impl Streams {
    /// Resumes the streams that were running, without waiting for their brokers or graphs.
    pub fn open(
        scope: Arc<Scope>,
        tokens: Arc<Tokens>,
        modules: Arc<Modules>,
        connections: Arc<Connections>,
    ) -> anyhow::Result<Arc<Self>> {
        let handle = |(name, record): (String, Record)| {
            (name.clone(), StreamHandle::new(&scope.name, name, record))
        };
        let handles = Mutex::new(scope.catalog.all()?.into_iter().map(handle).collect());
        let streams = Arc::new(Self { scope, tokens, modules, connections, handles });
        for handle in streams.all() {
            if handle.state().record.running && !streams.scope.settings.suspended {
                streams.launch(&handle, None);
            }
        }
        Ok(streams)
    }

    pub fn all(&self) -> Vec<Arc<StreamHandle>> {
        self.handles.lock().unwrap().values().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Result<Arc<StreamHandle>> {
        self.handles.lock().unwrap().get(name).cloned().ok_or_else(|| Error::no_stream(name))
    }

    /// The running streams that this token owns. One outside the token's tenant is `TENANT/NAME`.
    pub fn owned_by(&self, grant: &Grant) -> Vec<String> {
        let tenant = &self.scope.name;
        let owner = grant.name_in(tenant);
        let prefix = if *tenant == grant.tenant { String::new() } else { format!("{tenant}/") };
        let mut handles = self.all();
        handles.retain(|handle| {
            let record = &handle.state().record;
            record.running && record.owner == owner
        });
        handles.iter().map(|handle| prefix.clone() + &handle.name).collect()
    }
}

impl ConnectionUsers for Streams {
    fn users_of(&self, connection: &str) -> Vec<String> {
        let mut handles = self.all();
        handles.retain(|handle| handle.spec().connections().any(|used| used == connection));
        handles.iter().map(|handle| handle.name.clone()).collect()
    }
}

impl ModuleUsers for Streams {
    fn running_transforms(&self) -> Vec<(String, String)> {
        let running = self.list().into_iter().filter(|stream| stream.running);
        running.filter_map(|stream| Some((stream.name, stream.definition.transform?))).collect()
    }
}
