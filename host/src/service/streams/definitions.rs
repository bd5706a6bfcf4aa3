//! Creating, changing and dropping streams.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracing::Instrument;

use super::Streams;
use super::handle::{Activity, Record, StreamHandle};
use super::history::History;
use super::resolve::failed_to_open;
use super::spec::{Saving, StreamSpec};
use crate::catalog::Definition;
use crate::graph::Checkpoint;
use crate::service::auth::{Grant, Right};
use crate::service::connections::{Broker, ConnectionUsers, ServerKind, check_operator_settings};
use crate::service::error::{Error, Result};
use crate::service::logs;
use crate::service::names::check_name;
use crate::service::precondition::Precondition;
use crate::stream::{self, Endpoints};
use crate::text::advice::NextStep;

/// The group that a dropped stream had been given. A new stream of its name carries on there.
#[derive(Serialize, Deserialize)]
struct FormerGroup(String);

impl Definition for FormerGroup {
    const KIND: &str = "former group";
}

impl Streams {
    pub async fn save(
        self: &Arc<Self>,
        name: &str,
        given: StreamSpec,
        saving: Saving,
        by: &Grant,
        precondition: &Precondition,
    ) -> Result<()> {
        let handle = self.get(name);
        if handle.is_err() {
            precondition.check("stream", name, None)?;
        }
        match (handle, saving) {
            (Ok(_), Saving::Create) => Err(exists(name)),
            (Ok(_), Saving::CreateIfMissing) | (Err(_), Saving::AlterIfPresent) => Ok(()),
            (Ok(handle), _) => {
                let _guard = handle.lock().await?;
                self.check_revision(&handle, precondition)?;
                self.change(&handle, given, saving, by).instrument(handle.span()).await
            }
            (Err(missing), Saving::Alter) => Err(missing),
            (Err(_), _) => self.create(name, given, by).await,
        }
    }

    /// Checkpoints stay, so a new stream of the same name or group resumes from them.
    pub async fn remove(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let handle = self.get(name)?;
        let _guard = handle.lock().await?;
        self.check_revision(&handle, precondition)?;
        handle.stop().await;
        if let Some(group) = handle.spec().group
            && self
                .scope
                .check_count(self.scope.catalog.all::<FormerGroup>()?.len(), "groups")
                .is_ok()
        {
            self.scope.catalog.put(name, &FormerGroup(group))?;
        }
        self.scope.catalog.remove::<Record>(name)?;
        self.scope.catalog.remove::<History>(name)?;
        handle.state().activity = Activity::Absent;
        self.handles.lock().unwrap().remove(name);
        logs::forget(&self.scope.name, Some(name));
        Ok(())
    }

    /// A running stream goes on with the new owner's rights.
    pub async fn adopt(self: &Arc<Self>, name: &str, by: &Grant) -> Result<()> {
        let handle = self.get(name)?;
        let _guard = handle.lock().await?;
        let running = handle.state().record.running;
        handle.pause().await;
        self.update(&handle, |record| {
            record.owner = by.name_in(&self.scope.name);
            record.running = running;
            if let Some(NextStep::Adopt { .. }) = record.next_step {
                record.set_error(None);
            }
        })?;
        if running {
            self.launch(&handle, None);
        }
        Ok(())
    }

    async fn create(self: &Arc<Self>, name: &str, mut spec: StreamSpec, by: &Grant) -> Result<()> {
        check_name(name)?;
        check_operator_settings(spec.kafka_settings(), by)?;
        self.check_room(self.all().len())?;
        spec.group = spec.group.or(self.scope.catalog.get(name)?.map(|FormerGroup(group)| group));
        self.complete(name, &mut spec, by)?;
        self.verify(name, &spec).await?;
        if (spec.broker, spec.draft) == (Some(Broker::Pulsar), None) {
            // Messages that come between now and the start are the stream's.
            self.with_endpoints(name, &spec, async |endpoints| {
                endpoints.establish(spec.start).await
            })
            .await?;
        }
        let mut streams = self.handles.lock().unwrap();
        if streams.contains_key(name) {
            return Err(exists(name));
        }
        self.check_room(streams.len())?;
        self.save_new_connections(&mut spec)?;
        let owner = by.name_in(&self.scope.name);
        let mut history = History::default();
        history.add(spec.clone(), Some(owner.clone()));
        self.scope.catalog.put(name, &history)?;
        let record = Record { spec, running: false, error: None, next_step: None, owner };
        self.scope.catalog.put(name, &record)?;
        self.scope.catalog.remove::<FormerGroup>(name)?;
        streams.insert(name.into(), StreamHandle::new(&self.scope.name, name.into(), record));
        Ok(())
    }

    pub(super) fn check_revision(
        &self,
        handle: &StreamHandle,
        precondition: &Precondition,
    ) -> Result<()> {
        precondition.check(
            "stream",
            &handle.name,
            Some(&self.scope.catalog.revision(&handle.spec())),
        )
    }

    fn check_room(&self, streams: usize) -> Result<()> {
        let most = self.scope.settings.quotas.streams;
        if streams < most as usize {
            Ok(())
        } else {
            Err(Error::quota("streams", most, "Drop a stream"))
        }
    }

    /// A running stream stops between transactions and goes on as the new one. Call it with
    /// the stream's lock held.
    async fn change(
        self: &Arc<Self>,
        handle: &Arc<StreamHandle>,
        mut given: StreamSpec,
        saving: Saving,
        by: &Grant,
    ) -> Result<()> {
        let old = handle.spec();
        let had_masks = given.unmask(&old);
        // First, so that a new password among the configs replaces the old one.
        given.tidy()?;
        let mut kept = if saving == Saving::Put { StreamSpec::default() } else { old.clone() };
        if given.servers.is_some() || given.connection.is_some() {
            kept.servers = None;
            kept.connection = None;
        }
        // Otherwise anyone who may alter the stream could have its password sent to them.
        let keeps_secret = had_masks
            || given.credentials.is_none() && kept.credentials.iter().any(|kept| !kept.is_empty());
        let mut spec = given.or(kept);
        if keeps_secret && (&spec.servers, &spec.connection) != (&old.servers, &old.connection) {
            return Err(Error::invalid(
                "a stream's credentials go only to the servers that they were given for. Give them again with the new ones",
            ));
        }
        if (&spec.servers, &spec.connection, &spec.configs, &spec.credentials)
            != (&old.servers, &old.connection, &old.configs, &old.credentials)
        {
            check_operator_settings(spec.kafka_settings(), by)?;
        }
        if spec.rules != old.rules {
            by.require(Right::Administer, "change a stream's rules")?;
        }
        self.complete(&handle.name, &mut spec, by)?;
        if spec == old {
            return Ok(());
        }
        self.verify(&handle.name, &spec).await?;
        let goes_on = handle.state().record.running && spec.draft != Some(true);
        if goes_on {
            self.job(&spec).await?;
        }
        let mut history = self.history(handle)?;
        handle.pause().await;
        let carried = self.carry_positions(&handle.name, &old, &spec).await;
        let carried = carried.and_then(|()| self.save_new_connections(&mut spec));
        self.update(handle, |record| {
            record.spec = if carried.is_ok() { spec } else { old };
            record.running = goes_on;
        })?;
        if goes_on {
            self.launch(handle, None);
        }
        carried?;
        history.add(handle.spec(), Some(by.name_in(&self.scope.name)));
        Ok(self.scope.catalog.put(&handle.name, &history)?)
    }

    /// Stores a change before it shows.
    pub(super) fn update(
        &self,
        handle: &StreamHandle,
        change: impl FnOnce(&mut Record),
    ) -> Result<()> {
        let mut state = handle.state();
        let mut record = state.record.clone();
        change(&mut record);
        self.scope.catalog.put(&handle.name, &record)?;
        state.record = record;
        Ok(())
    }

    fn save_new_connections(&self, spec: &mut StreamSpec) -> Result<()> {
        let mut new = spec.new_connections.take().into_iter().flatten();
        new.try_for_each(|(name, connection)| self.connections.save_vetted(&name, &connection))
    }

    /// Checks the connections to be saved with a stream, and keeps those that change something.
    fn vet_new_connections(&self, stream: &str, spec: &mut StreamSpec, by: &Grant) -> Result<()> {
        for (name, connection) in spec.new_connections.take().into_iter().flatten() {
            let connection = self.connections.vet(&name, connection, by, self)?;
            if self.connections.get(&name).is_ok_and(|old| old == connection) {
                continue;
            }
            if let Some(other) = self.users_of(&name).iter().find(|user| *user != stream) {
                return Err(Error::Conflict(format!(
                    "that would change the connection {name}, which stream {other} uses too. Create a connection under another name, and give that"
                )));
            }
            spec.new_connections.get_or_insert_default().insert(name, connection);
        }
        Ok(())
    }

    fn complete(&self, name: &str, spec: &mut StreamSpec, by: &Grant) -> Result<()> {
        self.vet_new_connections(name, spec, by)?;
        self.sandbox_limits(spec)?;
        if spec.broker.is_none() {
            let connection =
                spec.connection.as_deref().and_then(|name| self.connection_of(spec, name).ok());
            spec.broker = Some(match connection.map(|connection| connection.kind()) {
                Some(ServerKind::Broker(broker)) => broker,
                _ => Broker::Kafka,
            });
        }
        self.scope.check_size(spec)?;
        spec.draft = spec.draft.filter(|draft| *draft);
        spec.tidy()
    }

    /// The transform is checked at the start, as a module may be uploaded after its stream.
    async fn verify(&self, name: &str, spec: &StreamSpec) -> Result<()> {
        if spec.draft == Some(true) {
            return Ok(());
        }
        let source = self.complete_definition(name, spec)?.source;
        self.check_group(name, &source)?;
        self.decoder(spec)?;
        let source =
            source.open_alone().await.map_err(|error| failed_to_open(name, spec, error))?;
        stream::close(source).await;
        Ok(())
    }

    /// A position belongs to a group, in one checkpoint store. Without this, a new one would repeat or skip
    /// messages. Dead letters would be out of sight, so they must be dealt with first.
    async fn carry_positions(&self, name: &str, old: &StreamSpec, new: &StreamSpec) -> Result<()> {
        let is_new_connection =
            |name| new.new_connections.as_ref().is_some_and(|all| all.contains_key(name));
        let is_same_graph =
            old.graph == new.graph && !new.graph.as_ref().is_some_and(is_new_connection);
        let is_same_store = (&old.group, old.dead_letters.is_at_least_once())
            == (&new.group, new.dead_letters.is_at_least_once());
        if is_same_store
            || !is_same_graph
            || (old.broker, old.draft, new.draft) != (new.broker, None, None)
        {
            return Ok(());
        }
        let mut store = self.open_store(name, old).await?;
        if store.letter_count().await? > 0 {
            return Err(Error::Conflict(format!(
                "stream {name} has dead letters, which would stay behind. Retry or drop them first"
            )));
        }
        // Topics that it no longer reads go along too, as it may take them up again.
        let own = self.source(name, new)?;
        let groups = [self.source(name, old)?.group, own.group];
        let others = self.other_sources(name);
        let is_anothers = |checkpoint: &Checkpoint| {
            others.iter().any(|(_, other)| {
                groups.contains(&other.group) && other.address.reads(&checkpoint.partition)
            })
        };
        let mut checkpoints = store.checkpoints().await?;
        checkpoints.retain(|it| it.partition.kind == own.address.kind() && !is_anothers(it));
        let (read, left_out) = checkpoints
            .into_iter()
            .map(|checkpoint| (checkpoint.partition, checkpoint.position))
            .partition(|(partition, _)| own.address.reads(partition));
        let carry = async |endpoints: &mut Endpoints| {
            endpoints.store.seek(&left_out).await?;
            endpoints.move_to(&read).await
        };
        self.with_endpoints(name, new, carry).await
    }
}

fn exists(name: &str) -> Error {
    Error::Conflict(format!(
        "Stream already exists with name '{name}'. Alter it, or choose another name"
    ))
}
