//! A dry run on a stream's next batches. It moves no position.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::Instrument;
use utoipa::ToSchema;

use super::control::Ready;
use super::slot::{Activity, Slot};
use super::{Error, Limit, Result, Tenant};
use crate::cypher::Level;
use crate::graph::{self, Graph};
use crate::limits;
use crate::message::Message;
use crate::stream::{self, Failure, Job, Preparer, Sifter, Tolerance};
use crate::transform::Output;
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
    /// Each names a message that the transform rejected, and why.
    pub rejected: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Preview {
    /// Counts such as `nodes-created`, up to a statement that the graph refuses.
    changes: BTreeMap<String, i64>,
    /// Why a message would fail, if one would.
    refused: Option<String>,
}

impl Tenant {
    pub(super) async fn check_stream(
        self: &Arc<Self>,
        name: &str,
        check: Check,
    ) -> Result<Checked> {
        if self.is_hosted()
            && check.limit.batch_limit.is_some_and(|count| count.get() > limits::CHECKED_BATCHES)
        {
            return Err(Error::invalid(format_args!(
                "a tenant's check takes at most {} batches",
                limits::CHECKED_BATCHES
            )));
        }
        let time = self.terms.quotas.query_time(check.limit.time());
        let (slot, deadline) = (self.slot(name)?, Instant::now() + time);
        slot.require_idle()?;
        let _turn = slot.take_turn().await?;
        slot.require_idle()?;
        slot.state().activity = Activity::Checking;
        let checked = self.dry_run(&slot, check, deadline).instrument(slot.span()).await;
        slot.state().activity = Activity::Idle;
        checked
    }

    async fn dry_run(
        self: &Arc<Self>,
        slot: &Slot,
        check: Check,
        deadline: Instant,
    ) -> Result<Checked> {
        let (spec, count) = (slot.spec(), check.limit.batch_limit.map_or(1, u32::from));
        let Ready { mut ends, job, .. } = self.make_ready(slot).await?;
        let batching = spec.batching();
        let sampled = async {
            let positions = ends.positions().await?;
            let from = positions.clone();
            let batches = ends
                .ask(move |source| {
                    batching.sample(&mut *source.read(&from)?, count.into(), deadline)
                })
                .await?;
            Ok::<_, Failure>((positions, batches))
        };
        let sampled = sampled.await;
        ends.close().await;
        let (positions, batches) = sampled?;
        if batches.len() < count as usize {
            let places: Vec<_> = positions
                .iter()
                .take(8)
                .map(|(partition, position)| partition.place(*position))
                .collect();
            return Err(Error::Conflict(format!(
                "{} check failed: timeout reached with {} of {count} batches. The stream stands at {}. \
                 To read older messages, use `sluicebox stream seek {} --beginning`",
                slot.consumer(),
                batches.len(),
                places.join("; "),
                crate::printable::argument(&slot.name)
            )));
        }

        let graph = check.preview.then(|| self.graph_address(spec.graph.as_deref()));
        inspect(job, batches, graph.transpose()?).await
    }
}

/// Shows what the transform makes of these batches and, given a graph, what that would change.
pub(super) async fn inspect(
    job: Job,
    batches: Vec<Vec<Message>>,
    graph: Option<graph::Address>,
) -> Result<Checked> {
    let preview = match graph {
        Some(graph) => Some(preview(graph, job.clone(), &batches).await?),
        None => None,
    };
    let batches = stream::blocking(move || {
        job.allowance.work(|| {
            let mut instance = job.transform.instantiate().map_err(Failure::from)?;
            let check = |messages: &Vec<_>| {
                let output = instance.apply(messages, &job.decoder).map_err(Failure::from)?;
                if output.shown_bytes() > limits::SHOWN_BYTES {
                    return Err(Error::invalid(format_args!(
                        "a batch's statements come to more than {} MiB, which is too much to show. Lower the batch size",
                        limits::SHOWN_BYTES / limits::MIB
                    )));
                }
                Ok(CheckedBatch::new(messages, output))
            };
            batches.iter().map(check).collect::<Result<_>>()
        })
    });
    Ok(Checked { batches: batches.await?, preview })
}

impl CheckedBatch {
    fn new(messages: &[Message], Output { queries, statements, rejections }: Output) -> Self {
        let shown = statements.into_iter().map(|emitted| {
            let parameters = Some(emitted.parameters).filter(|parameters| !parameters.is_empty());
            [("query", queries[emitted.query].as_str().into()), ("parameters", parameters.into())]
                .into()
        });
        Self {
            queries: shown.collect(),
            messages: messages
                .iter()
                .map(|message| {
                    String::from_utf8_lossy(message.payload.as_deref().unwrap_or_default()).into()
                })
                .collect(),
            rejected: rejections
                .iter()
                .map(|(index, verdict)| format!("{}: {}", messages[*index].place(), verdict.cause))
                .collect(),
        }
    }
}

/// The transaction ends with its connection, uncommitted, or with the graph's first refusal.
async fn preview(address: graph::Address, job: Job, batches: &[Vec<Message>]) -> Result<Preview> {
    let (mut graph, mut preparer, mut preview) =
        (Graph::open(address).await?, Preparer::new(job), Preview::default());
    let tolerance = Tolerance { errors: true, unmatched: false };
    graph.begin(limits::TRANSACTION_TIME).await?;
    for messages in batches {
        let mut sifter = Sifter::new(messages, tolerance, Some(Level::Singly));
        while let Some(piece) = tokio::task::block_in_place(|| sifter.next(&mut preparer, || true))?
        {
            if let Some(letter) = piece.letters.first() {
                preview.refused.get_or_insert(format!(
                    "{}: {}",
                    letter.message.place(),
                    letter.verdict.cause
                ));
            }
            for statement in &piece.statements {
                let rows = match graph.try_out(statement).await {
                    Err(graph::Error::Statement { failure, .. }) => {
                        let place = statement
                            .origin
                            .map(|origin| sifter.origin(&piece, origin).place() + ": ");
                        preview.refused = Some(place.unwrap_or_default() + &failure.message);
                        return Ok(preview);
                    }
                    rows => rows?,
                };
                for (name, count) in
                    rows.changes.iter().filter_map(|(name, count)| Some((name, count.as_int()?)))
                {
                    *preview.changes.entry(name.to_string()).or_default() += count;
                }
            }
        }
    }
    Ok(preview)
}
