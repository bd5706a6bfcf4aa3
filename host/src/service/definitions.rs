//! Creating, changing and dropping streams.

use std::sync::Arc;

use tracing::Instrument;

use super::slot::{Activity, Record, Slot};
use super::spec::check_name;
use super::{Broker, Error, Result, Saving, Service, StreamSpec, logs};

impl Service {
    pub async fn save_stream(
        self: &Arc<Self>,
        name: &str,
        given: StreamSpec,
        saving: Saving,
    ) -> Result<()> {
        match (self.slot(name), saving) {
            (Ok(_), Saving::Create) => Err(exists(name)),
            (Ok(_), Saving::CreateIfMissing) | (Err(_), Saving::AlterIfPresent) => Ok(()),
            (Ok(slot), _) => {
                self.change(&slot, given, saving == Saving::Put).instrument(slot.span()).await
            }
            (Err(missing), Saving::Alter) => Err(missing),
            (Err(_), _) => self.create(name, given).await,
        }
    }

    /// Its checkpoints stay, so a stream in the same group carries on from there.
    pub async fn drop_stream(&self, name: &str) -> Result<()> {
        let slot = self.slot(name)?;
        let _turn = slot.take_turn().await?;
        slot.stop().await;
        self.catalog.remove::<Record>(name)?;
        slot.state().activity = Activity::Absent;
        self.streams.lock().unwrap().remove(name);
        logs::forget(name);
        Ok(())
    }

    async fn create(self: &Arc<Self>, name: &str, mut spec: StreamSpec) -> Result<()> {
        check_name(name)?;
        self.complete(&mut spec)?;
        self.verify(name, &spec).await?;
        let (record, mut streams) =
            (Record { spec, running: false, error: None }, self.streams.lock().unwrap());
        if streams.contains_key(name) {
            return Err(exists(name));
        }
        self.catalog.put(name, &record)?;
        streams.insert(name.into(), Slot::new(name.into(), record));
        Ok(())
    }

    /// A running stream stops between transactions and goes on as the new one.
    async fn change(
        self: &Arc<Self>,
        slot: &Arc<Slot>,
        given: StreamSpec,
        whole: bool,
    ) -> Result<()> {
        let _turn = slot.take_turn().await?;
        let old = slot.spec();
        let mut spec = if whole { given } else { given.or(old.clone()) };
        self.complete(&mut spec)?;
        if spec == old {
            return Ok(());
        }
        self.verify(&slot.name, &spec).await?;
        let goes_on = slot.state().record.running && spec.draft != Some(true);
        if goes_on {
            self.transform(&spec).await?;
            self.graph_address(spec.graph.as_deref())?;
        }
        slot.stop().await;
        self.update(slot, |record| (record.spec, record.running) = (spec, goes_on))?;
        if goes_on {
            self.launch(slot, None);
        }
        Ok(())
    }

    /// Stores a change before it shows.
    pub(super) fn update(&self, slot: &Slot, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut state = slot.state();
        let mut record = state.record.clone();
        change(&mut record);
        self.catalog.put(&slot.name, &record)?;
        state.record = record;
        Ok(())
    }

    fn complete(&self, spec: &mut StreamSpec) -> Result<()> {
        if spec.broker.is_none() {
            let connection = spec.connection.as_deref().and_then(|name| self.connection(name).ok());
            spec.broker = Some(
                connection
                    .and_then(|connection| connection.broker())
                    .map_or(Broker::Kafka, |(broker, _)| broker),
            );
        }
        spec.draft = spec.draft.filter(|draft| *draft);
        spec.tidy()
    }

    /// The transform is checked at the start, as a module may be uploaded after its stream.
    async fn verify(self: &Arc<Self>, name: &str, spec: &StreamSpec) -> Result<()> {
        if spec.draft == Some(true) {
            return Ok(());
        }
        let resolved = self.resolve(name, spec)?;
        self.check_group(name, &resolved)?;
        if spec.broker == Some(Broker::Pulsar) {
            // Messages that come between now and the start are the stream's.
            let mut ends = self.open_ends(name, spec).await?;
            let established = ends.establish(spec.start).await;
            ends.close().await;
            return Ok(established.map(drop)?);
        }
        let source = self.open_source(name, resolved, String::new()).await?;
        tokio::task::spawn_blocking(|| drop(source));
        Ok(())
    }
}

fn exists(name: &str) -> Error {
    Error::Conflict(format!("Stream already exists with name '{name}'"))
}
