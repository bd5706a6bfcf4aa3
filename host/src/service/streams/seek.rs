//! Moving a stream's positions, and saying beforehand what that would do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Streams;
use super::status::PartitionStatus;
use crate::message::{Partition, Position};
use crate::service::error::{Error, Result};
use crate::service::precondition::Precondition;
use crate::source::{Offset, Start, Target};
use crate::stream::{Endpoints, Failure};
use crate::text::advice::NextStep;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Seek {
    Beginning,
    End,
    /// ISO 8601 with an offset, or milliseconds since 1970.
    Time(String),
    /// Each as `OFFSET` for all partitions, `PARTITION=OFFSET`, or `TOPIC:PARTITION=OFFSET`.
    /// For Pulsar, the offset is a message id, as `ledger:entry:index`.
    Offsets(Vec<String>),
}

/// What a seek would do to one partition.
#[derive(Serialize, ToSchema)]
pub struct Move {
    topic: String,
    partition: i32,
    /// In words. A stream that has never started has no position to move from.
    from: Option<String>,
    to: String,
    /// How many messages it would read again, and how many it would never read. Kafka's offsets
    /// also count what was compacted away. Pulsar's ids give only the direction, and no number.
    repeated: Option<u64>,
    skipped: Option<u64>,
}

/// What a seek does to a running stream.
#[derive(Clone, Copy, PartialEq)]
pub enum IfRunning {
    /// The stream resumes from the new positions.
    Restart,
    Refuse,
}

impl Seek {
    pub fn target(&self) -> Result<Target> {
        match self {
            Self::Beginning => Ok(Target::Edge(Start::Beginning)),
            Self::End => Ok(Target::Edge(Start::End)),
            Self::Time(text) => {
                let millis = text.parse().or(text.parse().map(jiff::Timestamp::as_millisecond));
                millis.map(Target::Time).map_err(|_| {
                    Error::invalid("write a time with its offset, as 2026-03-09T17:30:00Z, or as milliseconds since 1970")
                })
            }
            Self::Offsets(texts) => {
                let all = parse_offsets(texts)?;
                let disagree = |[a, b]: [&Offset; 2]| {
                    (&a.topic, a.partition) == (&b.topic, b.partition) && a.offset != b.offset
                };
                let mut sorted = Vec::from_iter(&all);
                sorted.sort_by_key(|offset| (&offset.topic, offset.partition));
                if let Some([a, b]) = sorted.array_windows().find(|pair| disagree(**pair)) {
                    return Err(Error::invalid(format_args!(
                        "{:.100} and {:.100} are both for the same partitions. Give one, with no space in it",
                        a.offset, b.offset
                    )));
                }
                Ok(Target::Offsets(all))
            }
        }
    }
}

pub fn parse_offsets(texts: &[String]) -> Result<Vec<Offset>> {
    let read = |text: &String| {
        let (place, offset) =
            text.rsplit_once('=').map_or((None, &**text), |(place, offset)| (Some(place), offset));
        let (topic, number) = place
            .and_then(|place| place.rsplit_once(':'))
            .map_or((None, place), |(topic, number)| (Some(topic.into()), Some(number)));
        let partition = number.map(str::parse).transpose().ok()?;
        Some(Offset { topic, partition, offset: offset.into() })
    };
    texts.iter().map(read).collect::<Option<_>>().ok_or_else(|| {
        Error::invalid("write an offset as OFFSET, PARTITION=OFFSET or TOPIC:PARTITION=OFFSET")
    })
}

/// What a seek would do to each partition. No position moves.
pub async fn preview(
    endpoints: &mut Endpoints,
    target: Target,
) -> std::result::Result<Vec<Move>, Failure> {
    let stored = endpoints.positions().await?;
    let wanted = endpoints.ask(move |source| source.locate(&target)).await?;
    let describe = |(partition, to): (&Arc<Partition>, &Position)| {
        let from = stored.get(partition).copied();
        Move {
            topic: partition.topic.to_string(),
            partition: partition.number,
            from: from.map(|from| partition.spot(from)),
            to: partition.spot(*to),
            repeated: from.map_or(Some(0), |from| partition.distance(*to, from)),
            skipped: from.and_then(|from| partition.distance(from, *to)),
        }
    };
    Ok(wanted.iter().map(describe).collect())
}

impl Streams {
    pub async fn preview_seek(&self, name: &str, seek: &Seek) -> Result<Vec<Move>> {
        let target = seek.target()?;
        self.with_endpoints(name, &self.get(name)?.spec(), async |endpoints| {
            preview(endpoints, target).await
        })
        .await
    }

    pub async fn seek(
        self: &Arc<Self>,
        name: &str,
        seek: &Seek,
        if_running: IfRunning,
        precondition: &Precondition,
    ) -> Result<Vec<PartitionStatus>> {
        let handle = self.get(name)?;
        let target = seek.target()?;
        let _guard = handle.lock().await?;
        self.check_revision(&handle, precondition)?;
        if if_running == IfRunning::Refuse {
            handle.require_idle()?;
        }
        let spec = handle.spec();
        let running = handle.state().record.running;
        let mut endpoints = self.open_endpoints(name, &spec).await?;
        handle.pause().await;
        let moved = endpoints.seek(target, spec.start).await;
        let has_no_halt =
            moved.is_ok() && endpoints.store.halts().await.is_ok_and(|all| all.is_empty());
        endpoints.close().await;
        self.update(&handle, |record| {
            record.running = running;
            if has_no_halt && !matches!(record.next_step, Some(NextStep::Adopt { .. })) {
                record.set_error(None);
            }
        })?;
        if running {
            self.launch(&handle, None);
        }
        Ok(moved?
            .iter()
            .map(|(partition, position)| PartitionStatus::new(partition, *position, None))
            .collect())
    }
}
