//! Whether a stream is working, and if not, why.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Streams;
use super::dead_letter::{Letter, with_messages};
use super::handle::{Activity, State, StreamHandle};
use super::readings::total_lag;
use super::spec::StreamSpec;
use crate::message::{Partition, Position, Positions, SourceKind};
use crate::service::error::{Error, Result};
use crate::source::{Start, Target};
use crate::stream::{
    BATCH_INTERVAL_MS, BATCH_SIZE, Counts, Progress, StatementPlan, TransformLimits, WriteOptions,
};
use crate::text::advice::Explanation;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StreamState {
    Draft,
    Stopped,
    Failed,
    Running,
    /// Started, and waiting for a broker or a graph.
    Waiting,
    Checking,
    Suspended,
}

impl StreamState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }
}

#[derive(Serialize, ToSchema)]
pub struct StreamStatus {
    pub name: String,
    pub state: StreamState,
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
    pub state: StreamState,
    pub progress: Arc<Progress>,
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

impl StreamStatus {
    fn with_partitions(self, partitions: Vec<PartitionStatus>) -> Self {
        Self {
            lag: total_lag(partitions.iter().map(|partition| partition.lag)),
            partitions,
            ..self
        }
    }

    /// Sets the error, unless the status has one already.
    fn with_error(self, error: Error) -> Self {
        if self.error.is_some() {
            return self;
        }
        Self { error: Some(error.to_string()), explanation: Some(error.explanation()), ..self }
    }
}

impl Streams {
    /// Asks no broker and no graph, so a stream that is not running shows no partitions.
    pub fn list(&self) -> Vec<StreamStatus> {
        self.all().iter().map(|handle| self.status_of(handle)).collect()
    }

    pub fn watch(&self) -> Vec<Watched> {
        let watch = |handle: &Arc<StreamHandle>| {
            let tenant = self.scope.name.clone();
            let name = handle.name.clone();
            let state = handle.state();
            Watched {
                tenant,
                name,
                state: self.state_of(&state).0,
                progress: state.progress.clone(),
            }
        };
        self.all().iter().map(watch).collect()
    }

    /// One stream's status, without asking a broker or a graph.
    pub fn status(&self, name: &str) -> Result<StreamStatus> {
        self.get(name).map(|handle| self.status_of(&handle))
    }

    /// The status, with an error if the transform would keep a stopped stream or a draft from starting.
    pub async fn status_with_advice(&self, name: &str) -> Result<StreamStatus> {
        let status = self.status(name)?;
        if matches!(status.state, StreamState::Stopped | StreamState::Draft)
            && status.definition.transform.is_some()
            && let Err(cause) = self.job(&status.definition).await
        {
            let error = Error::Invalid(format!("it cannot start yet: {cause}"));
            return Ok(status.with_error(error.with(cause.next_step())));
        }
        Ok(status)
    }

    /// The status with advice and, for a stream that is not running, its stored positions.
    pub async fn full_status(&self, name: &str) -> Result<StreamStatus> {
        Ok(self.with_stored_positions(self.status_with_advice(name).await?).await)
    }

    /// Positions are stored in the graph, so they show even if the broker cannot say its lag.
    pub(super) async fn with_stored_positions(&self, mut status: StreamStatus) -> StreamStatus {
        if !matches!(
            status.state,
            StreamState::Stopped | StreamState::Failed | StreamState::Suspended
        ) {
            return status;
        }
        let name = status.name.clone();
        let read = async {
            let spec = self.get(&name)?.spec();
            let address = self.source(&name, &spec)?.address;
            let mut store = self.open_store(&name, &spec).await?;
            if status.state == StreamState::Failed {
                let halts = store.halts().await?;
                status.failed_at = with_messages(&mut store, halts).await?;
            }
            let checkpoints = store.checkpoints().await?.into_iter();
            let own = checkpoints.filter(|checkpoint| address.reads(&checkpoint.partition));
            let stored = Positions::from_iter(own.map(|own| (own.partition, own.position)));
            let ends =
                self.ask_broker(&name, &spec, |source| source.locate(&Target::Edge(Start::End)));
            Ok::<_, Error>((stored, ends.await?))
        };
        let (stored, ends) = match read.await {
            Ok(both) => both,
            Err(error) => return status.with_error(error),
        };
        let partitions = stored.iter().map(|(partition, position)| {
            let end = ends.as_ref().ok().and_then(|ends| ends.get(partition));
            let lag = end.and_then(|end| partition.distance(*position, *end));
            PartitionStatus::new(partition, *position, lag)
        });
        let status = status.with_partitions(partitions.collect());
        match ends {
            Ok(_) => status,
            Err(error) => status.with_error(error.into()),
        }
    }

    /// The stream's state, with what it is waiting for or why it failed.
    fn state_of(
        &self,
        State { record, activity, progress, .. }: &State,
    ) -> (StreamState, Option<String>) {
        let error = record.error.clone();
        match (activity, progress.trouble()) {
            (Activity::Running(_), None) => (StreamState::Running, None),
            (Activity::Running(_), trouble) => (StreamState::Waiting, trouble),
            (Activity::Checking, _) => (StreamState::Checking, error),
            _ if record.running && self.scope.settings.suspended => (StreamState::Suspended, None),
            _ if record.spec.draft.is_some() => (StreamState::Draft, None),
            _ => (if error.is_some() { StreamState::Failed } else { StreamState::Stopped }, error),
        }
    }

    fn status_of(&self, handle: &StreamHandle) -> StreamStatus {
        let ((state, error), record, progress) = {
            let state = handle.state();
            (self.state_of(&state), state.record.clone(), state.progress.clone())
        };
        let source = self.source(&handle.name, &record.spec).ok();
        let defaults = StreamSpec {
            servers: source.as_ref().and_then(|source| source.address.servers()).map(String::from),
            group: source.map(|source| source.group),
            limits: TransformLimits { batch_size: Some(BATCH_SIZE), ..Default::default() },
            writing: WriteOptions { batch_interval: Some(BATCH_INTERVAL_MS), ..Default::default() },
            ..StreamSpec::default()
        };
        let is_live = state.is_live();
        let partitions = progress.partitions().into_iter().filter(|_| is_live);
        let status = StreamStatus {
            name: handle.name.clone(),
            state,
            running: is_live || state == StreamState::Checking,
            explanation: error
                .as_ref()
                .map(|error| Explanation::new(error, record.next_step.filter(|_| !is_live))),
            error,
            failed_at: Vec::new(),
            notice: progress.notice().filter(|_| is_live),
            commit_seconds: progress.commit_time().as_secs_f64(),
            owner: record.owner,
            revision: self.scope.catalog.revision(&record.spec),
            definition: record.spec.or(defaults).masked(),
            counts: progress.counts(),
            rate: if is_live { progress.rate() } else { 0 },
            lag: None,
            partitions: Vec::new(),
            statements: progress.with_plans(|plans| plans.list()),
            missing_indexes: progress.missing_indexes().into_values().collect(),
        };
        status.with_partitions(
            partitions
                .map(|(partition, position, lag)| {
                    PartitionStatus::new(
                        &partition,
                        position,
                        lag.filter(|_| state == StreamState::Running),
                    )
                })
                .collect(),
        )
    }
}
