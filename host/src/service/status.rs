//! Whether a stream is working, and if not, why.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::letters::{self, Letter};
use super::slot::{Activity, Slot, State};
use super::{Error, Result, StreamSpec, Tenant};
use crate::message::{Partition, Position, Positions, SourceKind};
use crate::source::{Start, Target};
use crate::stream::{
    BATCH_INTERVAL_MS, BATCH_SIZE, Counts, Progress, StatementPlan, TransformLimits, WriteOptions,
};
use crate::text::advice::Explanation;

#[derive(Serialize, ToSchema)]
pub struct StreamStatus {
    pub name: String,
    /// `draft`, `stopped`, `failed`, `running`, `waiting` (for a broker or a graph), `checking` or `suspended`.
    pub state: &'static str,
    pub running: bool,
    /// The token with whose rights it writes.
    pub owner: String,
    /// What it is waiting for, or why it failed.
    pub error: Option<String>,
    /// The same error, for an interface that words the next step itself.
    pub explanation: Option<Explanation>,
    /// The messages that it failed at. Only where one stream is shown in full.
    pub failed_at: Vec<Letter>,
    /// Says so if messages arrive and nothing is written.
    pub notice: Option<String>,
    /// With defaults filled in, and secrets masked.
    pub definition: StreamSpec,
    /// Of its definition, for `If-Match`.
    pub revision: String,
    /// Since its latest start.
    pub counts: Counts,
    /// What its transactions have taken since then, from their first write to their commit.
    pub commit_seconds: f64,
    /// Messages a second, over the last five.
    pub rate: u64,
    /// Nothing where it is not known, as while the stream waits.
    pub lag: Option<u64>,
    pub partitions: Vec<PartitionStatus>,
    /// How the latest texts since its start were written.
    pub statements: Vec<StatementPlan>,
    /// The commands that would make the indexes that those lack.
    pub missing_indexes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PartitionStatus {
    topic: String,
    partition: i32,
    /// In words.
    position: String,
    /// The next one to read. Pulsar has none.
    offset: Option<i64>,
    /// About how many messages follow, where that is known.
    lag: Option<u64>,
}

/// A stream, as its metrics show it.
pub struct Watched {
    pub tenant: String,
    pub name: String,
    pub state: &'static str,
    pub progress: Arc<Progress>,
}

impl Watched {
    pub fn is_live(&self) -> bool {
        is_live(self.state)
    }
}

fn is_live(state: &str) -> bool {
    matches!(state, "running" | "waiting")
}

impl PartitionStatus {
    pub fn new(partition: &Partition, position: Position, lag: Option<u64>) -> Self {
        let offset = (partition.kind != SourceKind::Pulsar).then_some(position.next);
        Self {
            topic: partition.topic.to_string(),
            partition: partition.number,
            position: partition.spot(position),
            offset,
            lag,
        }
    }
}

/// It is known only if there are parts, and each is.
pub(super) fn total(mut lags: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    lags.next()?.and_then(|first| Some(first + lags.sum::<Option<u64>>()?))
}

impl StreamStatus {
    fn with(self, partitions: Vec<PartitionStatus>) -> Self {
        Self { lag: total(partitions.iter().map(|partition| partition.lag)), partitions, ..self }
    }

    /// Unless it has an error already.
    fn troubled(self, error: Error) -> Self {
        if self.error.is_some() {
            return self;
        }
        Self { error: Some(error.to_string()), explanation: Some(error.explanation()), ..self }
    }
}

impl Tenant {
    /// Asks no broker and no graph, so a stream that is not running shows no partitions.
    pub(super) fn streams(&self) -> Vec<StreamStatus> {
        self.slots().iter().map(|slot| self.status(slot)).collect()
    }

    pub(super) fn watch_streams(&self) -> Vec<Watched> {
        let watch = |slot: &Arc<Slot>| {
            let tenant = self.name.clone();
            let name = slot.name.clone();
            let state = slot.state();
            Watched {
                tenant,
                name,
                state: self.state_of(&state).0,
                progress: state.progress.clone(),
            }
        };
        self.slots().iter().map(watch).collect()
    }

    /// As in the list.
    pub(super) fn stream(&self, name: &str) -> Result<StreamStatus> {
        self.slot(name).map(|slot| self.status(&slot))
    }

    /// Also says if the transform would keep a stopped stream or a draft from starting.
    pub(super) async fn stream_with_advice(self: &Arc<Self>, name: &str) -> Result<StreamStatus> {
        let status = self.stream(name)?;
        if matches!(status.state, "stopped" | "draft")
            && status.definition.transform.is_some()
            && let Err(cause) = self.job(&status.definition).await
        {
            let error = Error::Invalid(format!("it cannot start yet: {cause}"));
            return Ok(status.troubled(error.with(cause.next_step())));
        }
        Ok(status)
    }

    /// Also looks up where a stream stands that is not running.
    pub(super) async fn show_stream(self: &Arc<Self>, name: &str) -> Result<StreamStatus> {
        Ok(self.with_stored_positions(self.stream_with_advice(name).await?).await)
    }

    /// Its positions are in the graph, so they show even if the broker cannot say its lag.
    pub(super) async fn with_stored_positions(
        self: &Arc<Self>,
        mut status: StreamStatus,
    ) -> StreamStatus {
        if !matches!(status.state, "stopped" | "failed" | "suspended") {
            return status;
        }
        let name = status.name.clone();
        let read = async {
            let spec = self.slot(&name)?.spec();
            let address = self.source(&name, &spec)?.address;
            let mut store = self.open_store(&name, &spec).await?;
            if status.state == "failed" {
                let halts = store.halts().await?;
                status.failed_at = letters::open(&mut store, halts).await?;
            }
            let checkpoints = store.checkpoints().await?.into_iter();
            let own = checkpoints.filter(|checkpoint| address.reads(&checkpoint.partition));
            let stored = Positions::from_iter(own.map(|own| (own.partition, own.position)));
            let ends = self.look(&name, &spec, |source| source.locate(&Target::Edge(Start::End)));
            Ok::<_, Error>((stored, ends.await?))
        };
        let (stored, ends) = match read.await {
            Ok(both) => both,
            Err(error) => return status.troubled(error),
        };
        let partitions = stored.iter().map(|(partition, position)| {
            let end = ends.as_ref().ok().and_then(|ends| ends.get(partition));
            let lag = end.and_then(|end| partition.distance(*position, *end));
            PartitionStatus::new(partition, *position, lag)
        });
        let status = status.with(partitions.collect());
        match ends {
            Ok(_) => status,
            Err(error) => status.troubled(error.into()),
        }
    }

    /// With what it is waiting for, or why it failed.
    fn state_of(
        &self,
        State { record, activity, progress, .. }: &State,
    ) -> (&'static str, Option<String>) {
        let error = record.error.clone();
        match (activity, progress.trouble()) {
            (Activity::Running(_), None) => ("running", None),
            (Activity::Running(_), trouble) => ("waiting", trouble),
            (Activity::Checking, _) => ("checking", error),
            _ if record.running && self.settings.suspended => ("suspended", None),
            _ if record.spec.draft.is_some() => ("draft", None),
            _ => (if error.is_some() { "failed" } else { "stopped" }, error),
        }
    }

    fn status(&self, slot: &Slot) -> StreamStatus {
        let ((state, error), record, progress) = {
            let state = slot.state();
            (self.state_of(&state), state.record.clone(), state.progress.clone())
        };
        let source = self.source(&slot.name, &record.spec).ok();
        let defaults = StreamSpec {
            servers: source.as_ref().and_then(|source| source.address.servers()).map(String::from),
            group: source.map(|source| source.group),
            limits: TransformLimits { batch_size: Some(BATCH_SIZE), ..Default::default() },
            writing: WriteOptions { batch_interval: Some(BATCH_INTERVAL_MS), ..Default::default() },
            ..StreamSpec::default()
        };
        let is_live = is_live(state);
        let partitions = progress.partitions().into_iter().filter(|_| is_live);
        let status = StreamStatus {
            name: slot.name.clone(),
            state,
            running: is_live || state == "checking",
            explanation: error
                .as_ref()
                .map(|error| Explanation::new(error, record.next_step.filter(|_| !is_live))),
            error,
            failed_at: Vec::new(),
            notice: progress.notice().filter(|_| is_live),
            commit_seconds: progress.commit_time().as_secs_f64(),
            owner: record.owner,
            revision: self.catalog.revision(&record.spec),
            definition: record.spec.or(defaults).masked(),
            counts: progress.counts(),
            rate: if is_live { progress.rate() } else { 0 },
            lag: None,
            partitions: Vec::new(),
            statements: progress.with_plans(|plans| plans.list()),
            missing_indexes: progress.missing_indexes().into_values().collect(),
        };
        status.with(
            partitions
                .map(|(partition, position, lag)| {
                    PartitionStatus::new(&partition, position, lag.filter(|_| state == "running"))
                })
                .collect(),
        )
    }
}
