//! Tries a transform on a few messages, and runs its statements on an empty graph of their own.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::Instrument;
use utoipa::ToSchema;

use super::Previewer;
use super::samples::Sample;
use crate::cypher::{Statement, Typed};
use crate::graph::{self, Graph};
use crate::message::{Identity, Message, Partition, SourceKind};
use crate::service::connections::Strings;
use crate::service::error::{Error, Result};
use crate::service::logs;
use crate::service::streams::StreamSpec;
use crate::stream::{self, DryRun, Effects, Job, Transformed};
use crate::toolchain::Script;
use crate::value::{Drawing, Map};
use crate::{embedded, limits};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    /// The stream whose messages, formats and rules to use.
    pub stream: Option<String>,
    /// `module.function` or `builtin.NAME`. With a `script`, only the function, unless the script
    /// has just one. Default: the stream's, or the script's first.
    transform: Option<String>,
    /// It is not saved.
    script: Option<Script>,
    /// Default: the stream's.
    settings: Option<Strings>,
    messages: Messages,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Messages {
    /// Of the stream's topics.
    Latest,
    /// Those that have stopped the stream, and its first dead letters.
    Failed,
    /// Their payloads.
    Given(Vec<String>),
}

#[derive(Serialize, ToSchema)]
pub struct Tried {
    messages: Vec<Outcome>,
    graph: Drawing,
    /// What the transform logged.
    log: Vec<String>,
    /// Of a `script`: all that it has, and the one that was tried.
    functions: Vec<String>,
    function: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Outcome {
    #[serde(flatten)]
    sample: Sample,
    statements: Vec<Shown>,
    #[serde(skip)]
    transformed: Transformed,
    /// Why a stream would not write this message.
    error: Option<String>,
    /// Why the drawing lacks it, though the stream's own graph may take it.
    undrawn: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Shown {
    query: String,
    /// As Cypher writes a map.
    parameters: String,
}

impl Tried {
    pub(super) fn into_statements(self) -> Vec<Statement> {
        let planned = self.messages.into_iter().flat_map(|outcome| outcome.transformed.statements);
        planned.map(|planned| planned.statement).collect()
    }

    /// Each failure, with its message's topic, partition and offset.
    pub(super) fn failures(&self) -> Vec<String> {
        let failure = |Outcome { sample, error, .. }: &Outcome| {
            Some(format!("At {}: {}", sample.place, error.as_ref()?))
        };
        self.messages.iter().filter_map(failure).collect()
    }
}

impl Previewer {
    pub async fn try_transform(&self, trial: Trial) -> Result<Tried> {
        let Trial { stream, transform, script, settings, messages } = trial;
        let saved = stream.as_deref().map(|name| self.streams.get(name)).transpose()?;
        let spec = StreamSpec { transform: transform.clone(), settings, ..StreamSpec::default() }
            .or(saved.map(|handle| handle.spec()).unwrap_or_default());
        let messages = self.gather(stream.as_deref(), &spec, messages).await?;
        let Some(Script { name, text }) = script else {
            return self.run_test(&spec, self.streams.job(&spec), messages).await;
        };
        let wasm = self.modules.build_script(&name, name.clone(), text.into()).await?;
        let (module, _) = self.modules.compile(&name, wasm).await?;
        let functions = module.functions.clone();
        let function = transform.filter(|_| functions.len() > 1).unwrap_or(functions[0].clone());
        let job = async { self.streams.script_job(&spec, &module, &function) };
        let tried = self.run_test(&spec, job, messages).await?;
        Ok(Tried { functions, function: Some(function), ..tried })
    }

    pub(super) async fn run_test(
        &self,
        spec: &StreamSpec,
        job: impl Future<Output = Result<Job>>,
        messages: Vec<Message>,
    ) -> Result<Tried> {
        let target = self.streams.graph_of(spec)?;
        let deadline =
            || Instant::now() + self.scope.settings.quotas.query_time(limits::TRIAL_TIME);

        // Tests share a folder and a log.
        let _guard = self.test_lock.lock().await;
        logs::forget(&self.scope.name, Some(logs::TRIAL));
        let transformed = async {
            let job = job.await?;
            let deadline = deadline();
            stream::blocking(move || transform_each(job, &messages, deadline)).await
        };
        let mut messages =
            transformed.instrument(logs::span(&self.scope.name, logs::TRIAL)).await?;

        let folder = self.scope.data.scratch().map_err(anyhow::Error::from)?;
        let caps = embedded::Caps { memory_mib: limits::TRIAL_MIB, storage_mib: limits::TRIAL_MIB };
        let scratch = graph::Address::embedded(folder, Some(caps));
        let graph = preview(&scratch, &mut messages, &target, deadline()).await;
        scratch.close().await;
        let log = logs::lines(&self.scope.name, logs::TRIAL, 0).into_iter().map(|line| line.text);
        Ok(Tried {
            messages,
            graph: graph?,
            log: log.collect(),
            functions: Vec::new(),
            function: None,
        })
    }

    async fn gather(
        &self,
        stream: Option<&str>,
        spec: &StreamSpec,
        wanted: Messages,
    ) -> Result<Vec<Message>> {
        match (wanted, stream) {
            (Messages::Given(payloads), _) if payloads.len() > limits::TRIAL_MESSAGES => {
                Err(Error::invalid(format_args!(
                    "a test takes at most {} messages. Give fewer",
                    limits::TRIAL_MESSAGES
                )))
            }
            (Messages::Given(payloads), _) => Ok(given(payloads, spec)),
            (_, None) => Err(Error::invalid("name the stream whose messages to take")),
            (Messages::Latest, Some(name)) => self.latest_messages(name, spec).await,
            (Messages::Failed, Some(name)) => {
                let mut store = self.streams.store(name).await?;
                let mut failed = store.halts().await?;
                failed.extend(store.letters(limits::SAMPLES, |_| true).await?);
                Ok(store.open_letters(&failed).await?)
            }
        }
    }
}

fn given(payloads: Vec<String>, spec: &StreamSpec) -> Vec<Message> {
    let topic = spec.topics.iter().flatten().next().map_or("sample", String::as_str).into();
    let partition = Arc::new(Partition { kind: SourceKind::Kafka, topic, number: 0 });
    let message = |(payload, offset): (String, _)| Message {
        timestamp: Some(jiff::Timestamp::now().as_millisecond()),
        payload: Some(payload.into()),
        ..Message::at(partition.clone(), offset, Identity::NONE)
    };
    payloads.into_iter().zip(0..).map(message).collect()
}

/// Each message is a batch of its own, so that all that comes back is its own. Blocks.
fn transform_each(job: Job, messages: &[Message], deadline: Instant) -> Result<Vec<Outcome>> {
    let decoder = job.decoder.clone();
    let mut dry_run = DryRun::new(job);
    dry_run.deadline = Some(deadline);
    let mut shown_bytes = 0;
    let transform = |message| {
        let mut transformed = dry_run.transform(std::slice::from_ref(message))?;
        let error = if shown_bytes + transformed.shown_bytes() > limits::SHOWN_BYTES {
            transformed.statements.clear();
            Some("its statements are too large to show. Test fewer messages".into())
        } else if transformed.is_cut_short {
            Some("it was not tried to its end, as the test took too long".into())
        } else {
            transformed.letters.pop().map(|letter| letter.verdict.cause)
        };
        shown_bytes += transformed.shown_bytes();
        let statements = transformed.statements.iter().map(|planned| Shown {
            query: planned.text.to_string(),
            parameters: planned.parameters.to_string(),
        });
        let sample = Sample::new(message, &decoder);
        Ok(Outcome { sample, statements: statements.collect(), transformed, error, undrawn: None })
    };
    messages.iter().map(transform).collect()
}

/// Notes in each outcome what the graph has refused.
async fn preview(
    scratch: &graph::Address,
    outcomes: &mut [Outcome],
    target: &graph::Address,
    deadline: Instant,
) -> Result<Drawing> {
    let mut graph = Graph::open(scratch.clone()).await?;
    for outcome in outcomes {
        match write(&mut graph, &outcome.transformed, deadline).await {
            Ok(()) => {}
            Err(graph::Error::Statement { failure, .. })
                if matches!(target, graph::Address::Embedded(_))
                    || !embedded::may_differ(&failure) =>
            {
                outcome.error = Some(format!("the graph refuses it: {}", failure.message))
            }
            Err(other) => outcome.undrawn = Some(other.to_string()),
        }
    }
    let mut found = Vec::new();
    graph.result_bytes = limits::SHOWN_BYTES;
    for pattern in ["(found)", "()-[found]->()"] {
        let read = format!("MATCH {pattern} RETURN found LIMIT {}", limits::TRIAL_DRAWN);
        let rows = graph.query(&Typed::trusted(&read), Map::default(), limits::TRIAL_TIME).await?;
        found.extend(rows.records);
    }
    Ok(Drawing::of(&found))
}

async fn write(
    graph: &mut Graph,
    transformed: &Transformed,
    deadline: Instant,
) -> graph::Result<()> {
    graph.begin(deadline.saturating_duration_since(Instant::now())).await?;
    transformed.apply(graph, &mut Effects::default()).await?;
    graph.commit().await
}
