//! Starting and stopping streams.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::Instrument;
use utoipa::ToSchema;

use super::Streams;
use super::handle::{Activity, Run, StreamHandle};
use crate::service::auth::Grant;
use crate::service::error::{Error, Result};
use crate::stream::{self, Definition, Endpoints, Job, Progress, Stream};
use crate::text::advice::NextStep;

/// How many batches to take, and how long to wait for them all.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// Take this many batches, and then stop
    #[arg(long, value_name = "N")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub batch_limit: Option<NonZeroU32>,
    /// Fail if that takes more than this many milliseconds [default: 30000]
    #[arg(long, value_name = "MS")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub timeout: Option<NonZeroU32>,
}

/// All that a stream needs before it can run.
pub struct Ready {
    pub definition: Definition,
    pub endpoints: Endpoints,
    pub job: Job,
    owner: Arc<Grant>,
    batch_limit: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum DesiredState {
    Running,
    Stopped,
}

impl Limit {
    pub fn time(self) -> Duration {
        Duration::from_millis(self.timeout.map_or(30_000, u32::from).into())
    }
}

impl Streams {
    /// The stream's position is fixed before this returns. With a batch limit, it returns when
    /// the stream has stopped again.
    pub async fn start(self: &Arc<Self>, name: &str, limit: Limit) -> Result<()> {
        let handle = self.get(name)?;
        let deadline = tokio::time::Instant::now() + limit.time();
        match limit {
            Limit { batch_limit: None, timeout: Some(_) } => {
                return Err(Error::invalid("a TIMEOUT needs a BATCH_LIMIT"));
            }
            Limit { batch_limit: Some(_), .. } => handle.require_idle()?,
            _ => {}
        }
        let guard = handle.lock().await?;
        handle.require_idle()?;
        let batch_limit = limit.batch_limit.map(|limit| limit.get().into());
        let ready =
            Ready { batch_limit, ..self.make_ready(&handle).instrument(handle.span()).await? };
        self.update(&handle, |record| {
            record.running = batch_limit.is_none();
            record.spec.draft = None;
            record.set_error(None);
        })?;
        let run = self.launch(&handle, Some(ready));
        drop(guard);

        let Some(batches) = batch_limit else { return Ok(()) };
        let late = tokio::time::timeout_at(deadline, run.done.cancelled()).await.is_err();
        run.stop.cancel();
        run.done.cancelled().await;
        let consumer = handle.consumer();
        let state = handle.state();
        let cause = match &state.record.error {
            Some(error) => error,
            None if state.progress.counts().batches >= batches => return Ok(()),
            None if late => "Timeout reached",
            None => "it was stopped",
        };
        Err(Error::Conflict(format!("Starting {consumer} failed: {cause}")))
    }

    pub async fn stop(&self, name: &str) -> Result<()> {
        let handle = self.get(name)?;
        let _guard = handle.lock().await?;
        if handle.stop().await {
            Ok(())
        } else {
            Err(Error::Conflict(format!("{} is already stopped", handle.consumer())))
        }
    }

    /// Passes over drafts, and streams that are as wanted. One failure does not hold up the rest.
    pub async fn set_all(self: &Arc<Self>, desired: DesiredState) -> Result<()> {
        let change = async |handle: Arc<StreamHandle>| {
            let is_running = matches!(handle.state().activity, Activity::Running(_));
            match (desired, is_running) {
                (DesiredState::Running, false) if handle.spec().draft.is_none() => {
                    self.start(&handle.name, Limit::default()).await
                }
                (DesiredState::Stopped, true) => self.stop(&handle.name).await,
                _ => Ok(()),
            }
        };
        let handles = self.all();
        let mut changes = Vec::new();
        for handle in handles.clone() {
            changes.push(change(handle));
        }
        let outcomes = handles.iter().zip(futures_util::future::join_all(changes).await);
        let failures: Vec<_> = outcomes
            .filter_map(|(handle, outcome)| {
                Some(format!("stream {}: {}", handle.name, outcome.err()?))
            })
            .collect();
        if failures.is_empty() {
            Ok(())
        } else {
            Err(Error::Conflict(format!(
                "that worked for all streams but these:\n{}",
                failures.join("\n")
            )))
        }
    }

    pub async fn make_ready(&self, handle: &StreamHandle) -> Result<Ready> {
        if self.scope.settings.suspended {
            return Err(Error::Conflict(format!(
                "the tenant {} is suspended; resume it first",
                self.scope.name
            )));
        }
        let spec = handle.spec();
        // A stream writes with its owner's rights, whoever starts it.
        let owner = handle.state().record.owner.clone();
        let owner = self.tokens.writer(&owner).ok_or_else(|| orphaned(handle))?;
        let definition = self.complete_definition(&handle.name, &spec)?;
        self.check_group(&handle.name, &definition.source)?;
        let job = self.job(&spec).await?;
        let mut endpoints = self.open_endpoints(&handle.name, &spec).await?;
        match endpoints.establish(spec.start).await {
            Ok(_) => Ok(Ready { definition, endpoints, job, owner, batch_limit: None }),
            Err(failure) => {
                endpoints.close().await;
                Err(failure.into())
            }
        }
    }

    /// Runs the stream in the background. If it is not `ready`, it waits until it can be.
    pub(super) fn launch(
        self: &Arc<Self>,
        handle: &Arc<StreamHandle>,
        ready: Option<Ready>,
    ) -> Run {
        let run = Run { stop: self.scope.closing.child_token(), done: Default::default() };
        let progress = Arc::<Progress>::default();
        {
            let mut state = handle.state();
            state.activity = Activity::Running(run.clone());
            state.progress = progress.clone();
        }
        let driving = tokio::spawn(
            self.clone()
                .drive(handle.clone(), ready, run.clone(), progress)
                .instrument(handle.span()),
        );
        let streams = self.clone();
        let handle = handle.clone();
        let done = run.done.clone();
        let span = handle.span();
        let finish = async move {
            let error =
                driving.await.unwrap_or_else(|panic| Err(Error::Internal(panic.into()))).err();
            error
                .iter()
                .for_each(|error| tracing::error!("stopped: {}", error.explanation().cause));
            let goes_on = streams.scope.closing.is_cancelled() || handle.state().is_pausing;
            if (error.is_some() || !goes_on)
                && let Err(unsaved) = streams.update(&handle, |record| {
                    record.running = false;
                    record.set_error(error.as_ref());
                })
            {
                tracing::error!("the catalog does not know that the stream has stopped: {unsaved}");
            }
            handle.state().activity = Activity::Idle;
            done.cancel();
        };
        tokio::spawn(finish.instrument(span));
        run
    }

    async fn drive(
        self: Arc<Self>,
        handle: Arc<StreamHandle>,
        mut ready: Option<Ready>,
        Run { stop, .. }: Run,
        progress: Arc<Progress>,
    ) -> Result<()> {
        let mut attempt = 4;
        let Ready { definition, endpoints, job, owner, batch_limit } = loop {
            if let Some(ready) = ready.take() {
                break ready;
            }
            match stop.run_until_cancelled(self.make_ready(&handle)).await {
                None => return Ok(()),
                Some(Err(cause @ (Error::Unavailable(_) | Error::Graph(_)))) => {
                    progress.waits_for(&cause);
                    attempt += 1;
                    stop.run_until_cancelled(tokio::time::sleep(stream::backoff(attempt))).await;
                }
                Some(other) => ready = Some(other?),
            }
        };
        let mut stream = Stream {
            batch_limit,
            ..definition.stream(endpoints, job, progress.clone(), stop.clone())
        };
        let watch = async {
            owner.ended().await;
            stop.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! {
            biased;
            never = watch => never,
            never = handle.readings.follow(&progress) => never,
            outcome = stream.run() => outcome,
        };
        stream.endpoints.close().await;
        if !owner.is_valid() {
            return Err(orphaned(&handle));
        }
        outcome.map(drop).map_err(|failure| {
            Error::Invalid(failure.explain(&handle.name)).with(failure.next_step(&handle.name))
        })
    }
}

fn orphaned(handle: &StreamHandle) -> Error {
    let owner = handle.state().record.owner.clone();
    let cause = format!("its owner, the token {owner}, is revoked, has expired or may not write");
    Error::advised(Error::Conflict, NextStep::Adopt { stream: handle.name.clone() }.after(cause))
}
