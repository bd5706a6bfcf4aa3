//! A stream's definition with every name looked up, and the one way to open it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{
    Batching, DeadLetterOptions, Endpoints, Failure, Job, Progress, Retries, Stream, WriteOptions,
    blocking,
};
use crate::data::Folder;
use crate::graph::{self, CheckpointStore, Graph};
use crate::net::ClientOptions;
use crate::source::{self, Address, AfterWipe, Delivery, Source, Start, kafka};
use crate::transform::Settings;

/// What a stream reads. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct SourceDefinition {
    pub address: Address,
    pub group: String,
    pub kafka_settings: Settings,
    pub client_options: ClientOptions,
    /// A Kafka group whose offsets a new stream takes over.
    pub forerunner: Option<&'static str>,
    pub after_wipe: AfterWipe,
    pub until_end: bool,
    pub spill_bytes: usize,
    pub data: Arc<Folder>,
}

/// Where a stream writes.
#[derive(Clone)]
pub struct Graphs {
    pub target: graph::Address,
    /// For at-least-once: the host's own graph, which keeps the checkpoints and dead letters.
    pub local_store: Option<graph::Address>,
}

pub struct Definition {
    pub tenant: String,
    pub name: String,
    pub source: SourceDefinition,
    pub graphs: Graphs,
    /// As the user named it, with no folder.
    pub transform: String,
    pub settings: Settings,
    pub start: Option<Start>,
    pub batch_size: usize,
    pub writing: WriteOptions,
    pub dead_letters: DeadLetterOptions,
    pub retries: Retries,
}

impl SourceDefinition {
    /// To look at its messages or to delete its group. Positions need [`Definition::ends`].
    pub async fn open_alone(&self) -> source::Result<Arc<dyn Source>> {
        self.open(String::new(), Delivery::ExactlyOnce).await
    }

    pub async fn open(
        &self,
        stream_id: String,
        delivery: Delivery,
    ) -> source::Result<Arc<dyn Source>> {
        let Self { address, group, kafka_settings, client_options, data, .. } = self.clone();
        let settings = kafka::Settings::new(&kafka_settings);
        let options = source::Options {
            settings: settings.map_err(|cause| source::Error::Fatal(cause.to_string()))?,
            forerunner: self.forerunner,
            after_wipe: self.after_wipe,
            until_end: self.until_end,
            spill_bytes: self.spill_bytes,
            group,
            stream_id,
            delivery,
            client_options,
        };
        blocking(move || address.open(options, &data)).await
    }
}

impl Graphs {
    /// `source` is the address of the stream's source.
    pub async fn store(
        &self,
        tenant: &str,
        group: &str,
        source: String,
    ) -> graph::Result<CheckpointStore> {
        let local_store = Graph::open_if(self.local_store.clone()).await?;
        Ok(CheckpointStore::new(
            Graph::open(self.target.clone()).await?,
            local_store,
            tenant,
            group,
            source,
        ))
    }

    pub fn delivery(&self) -> Delivery {
        match (&self.local_store, &self.target) {
            (None, _) => Delivery::ExactlyOnce,
            (Some(_), graph::Address::Embedded(_)) => Delivery::AtLeastOnceOnOneHost,
            (Some(_), graph::Address::Server(_)) => Delivery::AtLeastOnce,
        }
    }

    /// Ends the processes of embedded ones.
    pub async fn close(&self) {
        for graph in [&self.target].into_iter().chain(&self.local_store) {
            graph.close().await;
        }
    }
}

impl Definition {
    /// It needs no broker.
    pub async fn store(&self) -> graph::Result<CheckpointStore> {
        self.graphs.store(&self.tenant, &self.source.group, self.source.address.to_string()).await
    }

    pub async fn endpoints(&self) -> Result<Endpoints, Failure> {
        let mut store = self.store().await?;
        // Hosts may share a group only if this is the same. It leaves out the transform's content,
        // so that hosts can be upgraded one by one.
        let shared = serde_json::json!((
            &self.name,
            &self.transform,
            &self.settings,
            store.identify().await?
        ));
        let stream_id =
            format!("{:016x}", xxhash_rust::xxh3::xxh3_64(shared.to_string().as_bytes()));
        Ok(Endpoints { source: self.source.open(stream_id, self.graphs.delivery()).await?, store })
    }

    pub fn batching(&self) -> Batching {
        Batching { size: self.batch_size, interval: self.writing.batch_interval() }
    }

    pub fn stream(
        &self,
        endpoints: Endpoints,
        job: Job,
        progress: Arc<Progress>,
        stop: CancellationToken,
    ) -> Stream {
        Stream {
            endpoints,
            job,
            batching: self.batching(),
            writing: self.writing.writing(),
            dead_letters: self.dead_letters.of(&self.name),
            start: self.start,
            batch_limit: None,
            retries: self.retries,
            progress,
            stop,
        }
    }
}

/// Each stream has its own, so streams never rebalance each other.
pub fn default_group(tenant: &str, name: &str) -> String {
    format!("sluicebox.{tenant}.{name}")
}
