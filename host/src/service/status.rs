//! Whether a stream is working, and if not, why.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::letters::{self, Letter};
use super::slot::{Activity, Slot, State};
use super::{Result, StreamSpec, Tenant};
use crate::message::{Partition, Position, SourceKind};
use crate::source::{Start, Target};
use crate::stream::{
    BATCH_INTERVAL_MS, BATCH_SIZE, Counts, Ends, Progress, StatementPlan, TransformLimits,
    WriteOptions,
};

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
    /// The messages that it failed at. Only where one stream is shown in full.
    pub failed_at: Vec<Letter>,
    /// Says so if messages arrive and nothing is written.
    pub notice: Option<String>,
    /// With defaults filled in, and secrets masked.
    pub definition: StreamSpec,
    /// Since its latest start.
    pub counts: Counts,
    /// What its transactions have taken since then, from their first write to their commit.
    pub commit_seconds: f64,
    /// Messages a second, over the last five.
    pub rate: u64,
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

impl StreamStatus {
    fn with(self, partitions: Vec<PartitionStatus>) -> Self {
        let lag = partitions
            .iter()
            .map(|partition| partition.lag)
            .sum::<Option<u64>>()
            .filter(|_| !partitions.is_empty());
        Self { lag, partitions, ..self }
    }
}

impl Tenant {
    /// Asks no broker and no graph, so a stream that is not running shows no partitions.
    pub(super) fn streams(&self) -> Vec<StreamStatus> {
        self.slots().iter().map(|slot| self.status(slot)).collect()
    }

    pub(super) fn watch_streams(&self) -> Vec<Watched> {
        let watch = |slot: &Arc<Slot>| {
            let (tenant, name, state) = (self.name.clone(), slot.name.clone(), slot.state());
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
        let mut status = self.stream(name)?;
        if matches!(status.state, "stopped" | "draft") && status.definition.transform.is_some() {
            status.error = self
                .job(&status.definition)
                .await
                .err()
                .map(|cause| format!("it cannot start yet: {cause}"));
        }
        Ok(status)
    }

    /// Also looks up where a stopped stream stands.
    pub(super) async fn show_stream(self: &Arc<Self>, name: &str) -> Result<StreamStatus> {
        let status = self.stream_with_advice(name).await?;
        if !matches!(status.state, "stopped" | "failed") {
            return Ok(status);
        }
        Ok(match self.stored_positions(name).await {
            Ok((partitions, _)) if status.state == "stopped" => status.with(partitions),
            Ok((partitions, failed_at)) => StreamStatus { failed_at, ..status.with(partitions) },
            Err(error) => {
                StreamStatus { error: status.error.clone().or(Some(error.to_string())), ..status }
            }
        })
    }

    /// Also gives the messages at which it has halted.
    async fn stored_positions(
        self: &Arc<Self>,
        name: &str,
    ) -> Result<(Vec<PartitionStatus>, Vec<Letter>)> {
        let look = async |ends: &mut Ends| {
            let halts = ends.ledger.halts().await?;
            Ok((
                letters::open(&mut ends.ledger, halts).await?,
                ends.positions().await?,
                ends.ask(|source| source.locate(&Target::Edge(Start::End))).await?,
            ))
        };
        let (halts, stored, last) = self.with_ends(name, &self.slot(name)?.spec(), look).await?;
        let lag = |partition: &Arc<Partition>, position: &Position| match last.get(partition)? {
            end if partition.kind == SourceKind::Pulsar => {
                partition.has_reached(*position, *end).then_some(0)
            }
            end => u64::try_from(end.next - position.next).ok(),
        };
        let partitions = stored.iter().map(|(partition, position)| {
            PartitionStatus::new(partition, *position, lag(partition, position))
        });
        Ok((partitions.collect(), halts))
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
            _ if record.running && self.terms.suspended => ("suspended", None),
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
        let (is_live, effort) = (is_live(state), progress.effort());
        let partitions = progress.partitions().into_iter().filter(|_| is_live);
        let status = StreamStatus {
            name: slot.name.clone(),
            state,
            running: is_live || state == "checking",
            error,
            failed_at: Vec::new(),
            notice: progress.notice().filter(|_| is_live),
            commit_seconds: (effort.writing + effort.committing).as_secs_f64(),
            owner: record.owner,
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
                .map(|(partition, position, lag)| PartitionStatus::new(&partition, position, lag))
                .collect(),
        )
    }
}
