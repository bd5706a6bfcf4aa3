//! Starting and stopping streams.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::Instrument;
use utoipa::ToSchema;

use super::access::Right;
use super::slot::{Activity, Run, Slot};
use super::tokens::Grant;
use super::{Error, Result, Tenant};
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
pub(super) struct Ready {
    pub definition: Definition,
    pub endpoints: Endpoints,
    pub job: Job,
    owner: Arc<Grant>,
    batch_limit: Option<u64>,
}

impl Limit {
    pub(super) fn time(self) -> Duration {
        Duration::from_millis(self.timeout.map_or(30_000, u32::from).into())
    }
}

impl Tenant {
    /// Its position is fixed before this returns. With a batch limit, it returns when the stream
    /// has stopped again.
    pub(super) async fn start_stream(self: &Arc<Self>, name: &str, limit: Limit) -> Result<()> {
        let slot = self.slot(name)?;
        let deadline = tokio::time::Instant::now() + limit.time();
        match limit {
            Limit { batch_limit: None, timeout: Some(_) } => {
                return Err(Error::invalid("a TIMEOUT needs a BATCH_LIMIT"));
            }
            Limit { batch_limit: Some(_), .. } => slot.require_idle()?,
            _ => {}
        }
        let turn = slot.take_turn().await?;
        slot.require_idle()?;
        let batch_limit = limit.batch_limit.map(|limit| limit.get().into());
        let ready = Ready { batch_limit, ..self.make_ready(&slot).instrument(slot.span()).await? };
        self.update(&slot, |record| {
            record.running = batch_limit.is_none();
            record.spec.draft = None;
            record.set_error(None);
        })?;
        let run = self.launch(&slot, Some(ready));
        drop(turn);

        let Some(batches) = batch_limit else { return Ok(()) };
        let late = tokio::time::timeout_at(deadline, run.done.cancelled()).await.is_err();
        run.stop.cancel();
        run.done.cancelled().await;
        let consumer = slot.consumer();
        let state = slot.state();
        let cause = match &state.record.error {
            Some(error) => error,
            None if state.progress.counts().batches >= batches => return Ok(()),
            None if late => "Timeout reached",
            None => "it was stopped",
        };
        Err(Error::Conflict(format!("Starting {consumer} failed: {cause}")))
    }

    pub(super) async fn stop_stream(&self, name: &str) -> Result<()> {
        let slot = self.slot(name)?;
        let _turn = slot.take_turn().await?;
        if slot.stop().await {
            Ok(())
        } else {
            Err(Error::Conflict(format!("{} is already stopped", slot.consumer())))
        }
    }

    /// Passes over drafts, and streams that are as wanted. One failure does not hold up the rest.
    pub(super) async fn set_all_running(self: &Arc<Self>, running: bool) -> Result<()> {
        let change = async |slot: Arc<Slot>| {
            let is_running = matches!(slot.state().activity, Activity::Running(_));
            match (running, is_running) {
                (true, false) if slot.spec().draft.is_none() => {
                    self.start_stream(&slot.name, Limit::default()).await
                }
                (false, true) => self.stop_stream(&slot.name).await,
                _ => Ok(()),
            }
        };
        let slots = self.slots();
        let mut changes = Vec::new();
        for slot in slots.clone() {
            changes.push(change(slot));
        }
        let outcomes = slots.iter().zip(futures_util::future::join_all(changes).await);
        let failures: Vec<_> = outcomes
            .filter_map(|(slot, outcome)| Some(format!("stream {}: {}", slot.name, outcome.err()?)))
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

    pub(super) async fn make_ready(self: &Arc<Self>, slot: &Slot) -> Result<Ready> {
        if self.settings.suspended {
            return Err(Error::Conflict(format!(
                "the tenant {} is suspended; resume it first",
                self.name
            )));
        }
        let spec = slot.spec();
        let owner = self.owner(slot)?;
        let definition = self.whole_definition(&slot.name, &spec)?;
        self.check_group(&slot.name, &definition.source)?;
        let job = self.job(&spec).await?;
        let mut endpoints = self.open_endpoints(&slot.name, &spec).await?;
        match endpoints.establish(spec.start).await {
            Ok(_) => Ok(Ready { definition, endpoints, job, owner, batch_limit: None }),
            Err(failure) => {
                endpoints.close().await;
                Err(failure.into())
            }
        }
    }

    /// A stream writes with its owner's rights, whoever starts it.
    fn owner(&self, slot: &Slot) -> Result<Arc<Grant>> {
        let name = slot.state().record.owner.clone();
        let may_write = |grant: &Grant| {
            grant.name_in(&self.name) == name
                && grant.require(Right::Operate, "").is_ok()
                && (grant.tenant == self.name || grant.right() == Right::Host)
        };
        self.host.grants.matching(may_write).pop().ok_or_else(|| orphaned(slot))
    }

    /// Runs the stream in the background. If it is not `ready`, it waits until it can be.
    pub(super) fn launch(self: &Arc<Self>, slot: &Arc<Slot>, ready: Option<Ready>) -> Run {
        let run = Run { stop: self.closing.child_token(), done: Default::default() };
        let progress = Arc::<Progress>::default();
        {
            let mut state = slot.state();
            state.activity = Activity::Running(run.clone());
            state.progress = progress.clone();
        }
        let driving = tokio::spawn(
            self.clone().drive(slot.clone(), ready, run.clone(), progress).instrument(slot.span()),
        );
        let tenant = self.clone();
        let slot = slot.clone();
        let done = run.done.clone();
        let span = slot.span();
        let finish = async move {
            let error =
                driving.await.unwrap_or_else(|panic| Err(Error::Internal(panic.into()))).err();
            error
                .iter()
                .for_each(|error| tracing::error!("stopped: {}", error.explanation().cause));
            let goes_on = tenant.closing.is_cancelled() || slot.state().is_pausing;
            if (error.is_some() || !goes_on)
                && let Err(unsaved) = tenant.update(&slot, |record| {
                    record.running = false;
                    record.set_error(error.as_ref());
                })
            {
                tracing::error!("the catalog does not know that the stream has stopped: {unsaved}");
            }
            slot.state().activity = Activity::Idle;
            done.cancel();
        };
        tokio::spawn(finish.instrument(span));
        run
    }

    async fn drive(
        self: Arc<Self>,
        slot: Arc<Slot>,
        mut ready: Option<Ready>,
        Run { stop, .. }: Run,
        progress: Arc<Progress>,
    ) -> Result<()> {
        let mut setbacks = 4;
        let Ready { definition, endpoints, job, owner, batch_limit } = loop {
            if let Some(ready) = ready.take() {
                break ready;
            }
            match stop.run_until_cancelled(self.make_ready(&slot)).await {
                None => return Ok(()),
                Some(Err(cause @ (Error::Unavailable(_) | Error::Graph(_)))) => {
                    progress.waits_for(&cause);
                    setbacks += 1;
                    stop.run_until_cancelled(tokio::time::sleep(stream::backoff(setbacks))).await;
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
            never = slot.readings.follow(&progress) => never,
            outcome = stream.run() => outcome,
        };
        stream.endpoints.close().await;
        if !owner.is_valid() {
            return Err(orphaned(&slot));
        }
        outcome.map(drop).map_err(|failure| {
            Error::Invalid(failure.explain(&slot.name)).with(failure.next_step(&slot.name))
        })
    }
}

fn orphaned(slot: &Slot) -> Error {
    let owner = slot.state().record.owner.clone();
    let cause = format!("its owner, the token {owner}, is revoked, has expired or may not write");
    Error::advised(Error::Conflict, NextStep::Adopt { stream: slot.name.clone() }.after(cause))
}
