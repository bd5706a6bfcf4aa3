//! Opens consumers: cursors that read, and the subscription that holds what is unread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pulsar::proto::command_subscribe::InitialPosition;
use pulsar::proto::{CommandSubscribe, ServerError};

use super::connection::{BrokerError, Connection, Consumer, Listener, Marks, wire_id};
use super::{Pulsar, Result, Start, link};
use crate::message::{Partition, PulsarId};

/// How long a host waits in silence for another to let go of a partition, or for a broker to load it.
const HANDOVER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// Every message that the topic still has.
    Whole,
    /// As far as the topic is compacted, only the last message of each key. Those outlast the others.
    Compacted,
}

impl Pulsar {
    /// `wanted` lacks the topic.
    pub(super) fn consumer(
        &self,
        partition: &Partition,
        wanted: CommandSubscribe,
        listener: Listener,
    ) -> Result<Consumer> {
        let topic = self.names.lock().unwrap()[partition].clone();
        let wanted = CommandSubscribe { topic, ..wanted };
        let began = Instant::now();
        let may_pass = |error: &anyhow::Error| {
            error.downcast_ref().is_some_and(|BrokerError(error)| {
                matches!(error.error(), ServerError::ConsumerBusy | ServerError::ServiceNotReady)
            })
        };
        self.client.wait(async {
            loop {
                let connection = self.connection_for(&wanted.topic).await?;
                match connection.subscribe(wanted.clone(), listener.clone()).await {
                    Err(error) if may_pass(&error) && began.elapsed() < HANDOVER => {
                        tokio::time::sleep(Duration::from_millis(100)).await
                    }
                    other => return other,
                }
            }
        })
    }

    async fn connection_for(&self, topic: &str) -> anyhow::Result<Connection> {
        let broker = self.client.get().await?.lookup_topic(topic).await?;
        let known = self.connections.lock().unwrap().get(&broker.broker_url).cloned();
        if let Some(connection) = known.filter(|connection| !connection.is_lost()) {
            return Ok(connection);
        }
        let behind = broker.proxy.then(|| broker.broker_url.clone());
        let connection =
            Connection::new(link::open(&broker.url, behind, &self.client.options).await?);
        self.connections.lock().unwrap().insert(broker.broker_url, connection.clone());
        Ok(connection)
    }

    /// Reads from the first entry that `from` has not wholly passed. The broker forgets it when it
    /// is dropped.
    pub(super) fn cursor(
        &self,
        partition: &Partition,
        from: PulsarId,
        view: View,
        listener: Listener,
    ) -> Result<Consumer> {
        let after = match from {
            PulsarId(0) => wire_id(u64::MAX, -1),
            _ => wire_id(from.ledger(), from.whole_entry()),
        };
        let wanted = CommandSubscribe {
            subscription: format!("sluicebox-{}", uuid::Uuid::new_v4()),
            durable: Some(false),
            start_message_id: Some(after),
            read_compacted: Some(view == View::Compacted),
            ..Default::default()
        };
        self.consumer(partition, wanted, listener)
    }

    /// A new subscription holds all from `start` on. It takes no message.
    pub(super) fn subscribe(&self, partition: &Partition, start: Start) -> Result<Arc<Consumer>> {
        let first = match start {
            Start::Beginning => InitialPosition::Earliest,
            Start::End => InitialPosition::Latest,
        };
        let wanted = CommandSubscribe {
            subscription: self.subscription.clone(),
            initial_position: Some(first.into()),
            ..Default::default()
        };
        self.consumer(partition, wanted, Arc::new(drop)).map(Arc::new)
    }

    /// Those of a new cursor at the beginning.
    fn marks(&self, partition: &Partition, view: View) -> Result<Marks> {
        self.client.wait(self.cursor(partition, PulsarId(0), view, Arc::new(drop))?.marks())
    }

    /// The ledger of the earliest message that can be read without the compacted view.
    pub(super) fn first_ledger(&self, partition: &Partition) -> Result<Option<u64>> {
        let Marks { last, passed } = self.marks(partition, View::Whole)?;
        Ok((last.0 > 0).then(|| passed.ledger()))
    }

    /// After the last entry that can be read, or 0 if there is none.
    pub(super) fn last_id(&self, partition: &Partition) -> Result<PulsarId> {
        match self.marks(partition, View::Whole)?.last {
            PulsarId(0) => Ok(self.marks(partition, View::Compacted)?.last),
            last => Ok(last),
        }
    }
}
