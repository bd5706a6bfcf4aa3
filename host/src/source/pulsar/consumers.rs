//! Opens and closes the crate's consumers: cursors that read, and the subscription that holds.

use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use pulsar::consumer::InitialPosition;
use pulsar::proto::MessageIdData;
use pulsar::{ConsumerOptions, SubType};

use super::{BUSY, Consumer, Error, Pulsar, Result, Start, wire_id};
use crate::message::{Partition, PulsarId};

/// How long a host waits in silence for another to let go of a partition.
const HANDOVER: Duration = Duration::from_secs(3);

impl Pulsar {
    /// `permits` is how many messages the broker may send ahead.
    fn consumer(
        &self,
        partition: &Partition,
        subscription: Option<&str>,
        options: ConsumerOptions,
        permits: u32,
    ) -> Result<Consumer> {
        let name = self.names.lock().unwrap()[partition].clone();
        let options =
            options.durable(subscription.is_some()).with_receiver_queue_size(self.prefetch());
        let subscription = subscription
            .map_or_else(|| format!("sluicebox-{}", uuid::Uuid::new_v4()), String::from);
        let builder = self
            .client
            .consumer()
            .with_topic(name)
            .with_subscription(subscription)
            .with_subscription_type(SubType::Exclusive);
        self.wait(builder.with_options(options).with_batch_size(permits).build())
    }

    /// Messages that each partition holds ready.
    fn prefetch(&self) -> u32 {
        (4000 / self.names.lock().unwrap().len() as u32).max(100)
    }

    /// Reads from the start of the entry that `from` is in.
    pub(super) fn cursor(&self, partition: &Partition, from: PulsarId) -> Result<Consumer> {
        let start = match from {
            PulsarId(0) => MessageIdData {
                ledger_id: u64::MAX,
                entry_id: u64::MAX,
                ..MessageIdData::default()
            },
            // An index makes the broker include the entry itself.
            _ => MessageIdData {
                batch_index: (from.entry() >= 0).then_some(0),
                ..wire_id(from, from.entry())
            },
        };
        self.consumer(
            partition,
            None,
            ConsumerOptions::default().starting_on_message(start),
            self.prefetch(),
        )
    }

    /// A new subscription holds back all from `start` on. It asks for as few messages as it can,
    /// as they come through cursors.
    pub(super) fn subscribe(&self, partition: &Partition, start: Start) -> Result<Consumer> {
        let first = if start == Start::Beginning {
            InitialPosition::Earliest
        } else {
            InitialPosition::Latest
        };
        let (options, began) =
            (ConsumerOptions::default().with_initial_position(first), Instant::now());
        loop {
            match self.consumer(partition, Some(&self.subscription), options.clone(), 1) {
                Err(Error::Unavailable(cause)) if cause == BUSY && began.elapsed() < HANDOVER => {
                    std::thread::sleep(Duration::from_millis(100))
                }
                other => return other,
            }
        }
    }

    pub(super) fn unsubscribe(&self, consumer: &mut Consumer) -> Result<()> {
        self.wait(async { settle(consumer).await.and(consumer.close().await) })
    }

    /// Asks through a consumer at the end, which has no backlog to get stuck behind.
    pub(super) fn last_id(&self, partition: &Partition) -> Result<PulsarId> {
        let mut consumer = self.consumer(partition, None, ConsumerOptions::default(), 1)?;
        let ids = self.wait(consumer.get_last_message_id())?;
        Ok(ids
            .first()
            .filter(|id| id.entry_id as i64 >= 0)
            .map_or(PulsarId(0), |id| PulsarId::after(id.ledger_id, id.entry_id as i64)))
    }
}

/// Waits until the broker has all that the consumer was told. In the crate, requests wait behind
/// deliveries that no one takes, so this throws those away.
pub(super) async fn settle(consumer: &mut Consumer) -> std::result::Result<(), pulsar::Error> {
    let mut wait = Duration::from_millis(20);
    loop {
        while let Some(Some(_)) = tokio::task::unconstrained(consumer.next()).now_or_never() {}
        match tokio::time::timeout(wait, consumer.check_connection()).await {
            Ok(answer) => return answer,
            Err(_) => wait *= 2,
        }
    }
}
