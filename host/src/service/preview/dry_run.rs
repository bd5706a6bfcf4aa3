//! A dry run on a stream's next batches. It moves no position.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::Instrument;
use utoipa::ToSchema;

use super::Previewer;
use crate::graph::{self, Graph};
use crate::limits;
use crate::message::Message;
use crate::message::dead_letter::DeadLetter;
use crate::service::error::{Error, Result};
use crate::service::streams::{Activity, Limit, Ready, StreamHandle};
use crate::stream::{self, DryRun, Effects, Failure, Planned, Transformed};
use crate::text::advice::NextStep;
use crate::value::Map;

#[derive(Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[group(skip)]
pub struct Check {
    #[serde(flatten)]
    #[command(flatten)]
    pub limit: Limit,
    /// Also run the statements, in a transaction that is rolled back
    #[serde(default)]
    #[arg(long)]
    pub preview: bool,
    /// Memgraph's `CHECK STREAM` shows any text as a query, and its users' tests rely on that.
    #[serde(skip)]
    #[arg(skip)]
    pub ignores_texts: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Checked {
    pub batches: Vec<CheckedBatch>,
    pub preview: Option<Preview>,
}

#[derive(Serialize, ToSchema)]
pub struct CheckedBatch {
    /// Each has `query` and `parameters`.
    #[schema(value_type = Vec<Object>)]
    pub queries: Vec<Map>,
    /// The payloads, with U+FFFD for bytes that are not UTF-8.
    pub messages: Vec<String>,
    /// Each names a message that the transform or the policy rejected, and why.
    pub rejected: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Preview {
    /// Counts such as `nodes-created`, up to a statement that the graph refuses.
    changes: BTreeMap<String, i64>,
    /// The statements whose MATCH would find nothing.
    unmatched: u64,
    /// Why a message would fail, if one would.
    refused: Option<String>,
}

impl Previewer {
    pub async fn check_stream(&self, name: &str, check: Check) -> Result<Checked> {
        if self.scope.is_hosted()
            && check.limit.batch_limit.is_some_and(|count| count.get() > limits::CHECKED_BATCHES)
        {
            return Err(Error::invalid(format_args!(
                "a tenant's check takes at most {} batches",
                limits::CHECKED_BATCHES
            )));
        }
        let time = self.scope.settings.quotas.query_time(check.limit.time());
        let handle = self.streams.get(name)?;
        let deadline = Instant::now() + time;
        handle.require_idle()?;
        let _guard = handle.lock().await?;
        handle.require_idle()?;
        handle.state().activity = Activity::Checking;
        let checked = self.dry_run(&handle, check, deadline).instrument(handle.span()).await;
        handle.state().activity = Activity::Idle;
        checked
    }

    async fn dry_run(
        &self,
        handle: &StreamHandle,
        check: Check,
        deadline: Instant,
    ) -> Result<Checked> {
        let count = check.limit.batch_limit.map_or(1, u32::from);
        let Ready { definition, mut endpoints, job, .. } = self.streams.make_ready(handle).await?;
        let batching = definition.batching();
        let sampled = async {
            let positions = endpoints.positions().await?;
            let from = positions.clone();
            let batches = endpoints
                .ask(move |source| {
                    batching.sample(&mut *source.read(&from)?, count.into(), deadline)
                })
                .await?;
            Ok::<_, Failure>((positions, batches))
        };
        let sampled = sampled.await;
        endpoints.close().await;
        let (positions, batches) = sampled?;
        if batches.len() < count as usize {
            let places: Vec<_> = positions
                .iter()
                .take(8)
                .map(|(partition, position)| partition.place(*position))
                .collect();
            let cause = format!(
                "{} check failed: timeout reached with {} of {count} batches. The stream stands at {}, and may be after older messages",
                handle.consumer(),
                batches.len(),
                places.join("; "),
            );
            return Err(Error::advised(Error::Conflict, NextStep::seek("beginning").after(cause)));
        }

        let mut dry_run = DryRun::new(job);
        if check.ignores_texts {
            dry_run.ignore_texts();
        }
        inspect(dry_run, batches, check.preview.then_some(definition.graphs.target)).await
    }
}

/// Shows what the transform makes of these batches and, given a graph, what that would change.
pub async fn inspect(
    mut dry_run: DryRun,
    batches: Vec<Vec<Message>>,
    graph: Option<graph::Address>,
) -> Result<Checked> {
    let transform = move |messages: Vec<Message>| {
        dry_run.deadline = Some(Instant::now() + limits::TRIAL_TIME);
        let transformed = dry_run.transform(&messages)?;
        if transformed.shown_bytes() > limits::SHOWN_BYTES {
            return Err(Error::invalid(format_args!(
                "a batch's statements come to more than {} MiB, which is too much to show. Lower the batch size",
                limits::SHOWN_BYTES / limits::MIB
            )));
        }
        if transformed.is_cut_short && transformed.letters.is_empty() {
            return Err(Error::invalid(
                "the transform takes too long over a batch. Lower the batch size",
            ));
        }
        Ok((messages, transformed))
    };
    let batches =
        stream::blocking(|| batches.into_iter().map(transform).collect::<Result<Vec<_>>>()).await?;
    let preview = match graph {
        Some(graph) => Some(preview(graph, &batches).await?),
        None => None,
    };
    Ok(Checked { batches: batches.into_iter().map(CheckedBatch::new).collect(), preview })
}

impl CheckedBatch {
    fn new(
        (messages, Transformed { statements, letters, .. }): (Vec<Message>, Transformed),
    ) -> Self {
        let shown = |Planned { text, parameters, .. }| {
            let parameters = Some(parameters).filter(|parameters| !parameters.is_empty());
            [("query", (*text).into()), ("parameters", parameters.into())].into()
        };
        let text = |message: &Message| {
            String::from_utf8_lossy(message.payload.as_deref().unwrap_or_default()).into()
        };
        Self {
            queries: statements.into_iter().map(shown).collect(),
            messages: messages.iter().map(text).collect(),
            rejected: letters.iter().map(DeadLetter::to_string).collect(),
        }
    }
}

/// The transaction ends with its connection, uncommitted, or with the graph's first refusal.
async fn preview(
    address: graph::Address,
    batches: &[(Vec<Message>, Transformed)],
) -> Result<Preview> {
    let mut graph = Graph::open(address).await?;
    let mut effects = Effects::default();
    let mut refused = None;
    graph.begin(limits::TRANSACTION_TIME).await?;
    for (messages, transformed) in batches {
        refused = refused.or(transformed.letters.first().map(DeadLetter::to_string));
        match transformed.apply(&mut graph, &mut effects).await {
            Err(graph::Error::Statement { failure, write: Some(index) }) => {
                let origin = transformed.statements[index].origin;
                let place = origin.map(|origin| messages[origin].place() + ": ");
                refused = Some(place.unwrap_or_default() + &failure.message);
                break;
            }
            other => other?,
        }
    }
    Ok(Preview { changes: effects.changes, unmatched: effects.unmatched, refused })
}
