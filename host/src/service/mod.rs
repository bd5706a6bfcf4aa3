//! The service's operations. They do not know through which door a request came.
//!
//! An operation must run to its end: doors never drop one that has begun.

mod check;
mod connections;
mod control;
mod definitions;
mod error;
pub mod letters;
pub mod logs;
mod modules;
mod opening;
mod session;
mod slot;
mod spec;
mod status;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::ensure;
pub use check::{Check, Checked};
pub use connections::Connection;
pub use control::{Limit, Seek};
pub use error::{Error, Result};
pub use session::Session;
pub use spec::{Broker, Saving, StreamSpec, Strings};
pub use status::{PartitionStatus, StreamStatus};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use self::slot::{Record, Slot};
use crate::catalog::Catalog;
use crate::data::{Folder, TENANT};
use crate::graph;
use crate::sandbox::Sandbox;
use crate::stream::Retries;

pub const TOKEN_FILE: &str = "admin.token";

pub struct Defaults {
    pub graph: graph::Address,
    pub kafka_servers: Option<String>,
    pub pulsar_url: Option<String>,
    pub retries: Retries,
}

pub struct Service {
    defaults: Defaults,
    data: Folder,
    /// For at-least-once streams. Its process starts when one needs it.
    books: graph::Address,
    catalog: Catalog,
    token: String,
    sandbox: Sandbox,
    modules: modules::Loaded,
    streams: Mutex<BTreeMap<String, Arc<Slot>>>,
    /// Streams that stop because of this start again with the next process.
    closing: CancellationToken,
}

impl Service {
    /// Starts the streams that were running, without waiting for their brokers or graphs.
    pub fn open(data: Folder, defaults: Defaults) -> anyhow::Result<Arc<Self>> {
        let token = data.secret(TOKEN_FILE, || {
            format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
        })?;
        ensure!(
            token.len() >= 16,
            "the token in {TOKEN_FILE} is shorter than 16 characters; delete the file to get a new one"
        );
        let catalog = Catalog::open(&data, TENANT)?;
        let slots = catalog
            .all::<Record>()?
            .into_iter()
            .map(|(name, record)| (name.clone(), Slot::new(name, record)));
        let service = Arc::new(Self {
            streams: Mutex::new(slots.collect()),
            sandbox: Sandbox::new(&data.cache()?.path)?,
            books: graph::Address::embedded(data.books(TENANT)?),
            modules: Default::default(),
            closing: CancellationToken::new(),
            defaults,
            data,
            catalog,
            token,
        });
        service
            .slots()
            .iter()
            .filter(|slot| slot.state().record.running)
            .for_each(|slot| _ = service.launch(slot, None));
        Ok(service)
    }

    /// The one check that every door makes.
    pub fn authorize(&self, token: &str) -> Result<()> {
        if token.as_bytes().ct_eq(self.token.as_bytes()).into() {
            Ok(())
        } else {
            Err(Error::Unauthorized)
        }
    }

    /// Lets every stream finish its open transaction.
    pub async fn close(&self) {
        self.closing.cancel();
        for slot in self.slots() {
            slot.stop().await;
        }
        self.defaults.graph.close().await;
        self.books.close().await;
    }

    fn slots(&self) -> Vec<Arc<Slot>> {
        self.streams.lock().unwrap().values().cloned().collect()
    }

    fn slot(&self, name: &str) -> Result<Arc<Slot>> {
        self.streams.lock().unwrap().get(name).cloned().ok_or_else(|| Error::no_stream(name))
    }
}
