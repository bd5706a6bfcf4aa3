//! Lets the broker share out partitions among the hosts of one stream.
//!
//! They join a failover subscription that keeps nothing and takes no message. The broker tells
//! each for which partitions it is the active consumer. The crate drops that notice, so this
//! speaks to the broker itself.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use pulsar::BrokerAddress;
use pulsar::proto::{self, BaseCommand, base_command::Type, command_subscribe::SubType};
use tokio::task::JoinSet;

use super::link::{self, frame};
use super::{Pulsar, Result};
use crate::limits::CONNECT_TIME;
use crate::message::Partition;
use crate::reach::Reach;

const PING: Duration = Duration::from_secs(5);

/// Dropping it leaves the group.
pub struct Membership {
    pub state: Arc<State>,
    _connections: JoinSet<()>,
}

#[derive(Default)]
pub struct State {
    /// Whether this host has each partition, once the broker has said.
    seats: Mutex<BTreeMap<Arc<Partition>, Option<bool>>>,
    /// Why the membership has ended.
    pub loss: Mutex<Option<String>>,
    changes: AtomicU64,
}

impl State {
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    /// The partitions that it has joined for.
    pub fn size(&self) -> usize {
        self.seats.lock().unwrap().len()
    }

    /// Nothing until the broker has spoken of every partition.
    pub fn share(&self) -> Option<Vec<Arc<Partition>>> {
        let seats = self.seats.lock().unwrap();
        let own = seats.iter().filter(|(_, active)| **active == Some(true));
        seats
            .values()
            .all(Option::is_some)
            .then(|| own.map(|(partition, _)| partition.clone()).collect())
    }
}

impl Pulsar {
    pub(super) fn join(&self, partitions: &[Arc<Partition>]) -> Result<Membership> {
        let mut brokers = BTreeMap::<_, (_, Vec<_>)>::new();
        for partition in partitions {
            let topic = self.names.lock().unwrap()[partition].clone();
            let broker = self.wait(self.client.lookup_topic(&topic))?;
            brokers
                .entry(broker.broker_url.clone())
                .or_insert((broker, Vec::new()))
                .1
                .push((partition.clone(), topic));
        }
        let seats =
            Mutex::new(partitions.iter().map(|partition| (partition.clone(), None)).collect());
        let (state, mut connections) =
            (Arc::new(State { seats, ..State::default() }), JoinSet::new());
        // The broker orders consumers by name, so one name for all partitions spreads them evenly.
        let name = uuid::Uuid::new_v4().to_string();
        for (broker, topics) in brokers.into_values() {
            let (state, group, name) = (state.clone(), self.hosts.clone(), name.clone());
            let reach = self.reach.clone();
            let attend = async move {
                let Err(cause) = attend(broker, &reach, &topics, &group, &name, &state).await;
                *state.loss.lock().unwrap() = Some(cause.to_string());
                state.changes.fetch_add(1, Ordering::Relaxed);
            };
            connections.spawn_on(attend, &self.runtime);
        }
        Ok(Membership { state, _connections: connections })
    }
}

async fn attend(
    broker: BrokerAddress,
    reach: &Reach,
    topics: &[(Arc<Partition>, String)],
    group: &str,
    name: &str,
    state: &State,
) -> anyhow::Result<std::convert::Infallible> {
    let mut link =
        link::open(&broker.url, broker.proxy.then_some(broker.broker_url), reach).await?;
    for ((_, topic), id) in topics.iter().zip(0..) {
        let subscribe = proto::CommandSubscribe {
            topic: topic.clone(),
            subscription: group.into(),
            sub_type: SubType::Failover.into(),
            consumer_id: id,
            request_id: id,
            consumer_name: Some(name.into()),
            durable: Some(false),
            ..Default::default()
        };
        link.send(frame(Type::Subscribe, |command| command.subscribe = Some(subscribe))).await?;
    }
    let mut silences = 0;
    loop {
        let Ok(heard) = tokio::time::timeout(PING, link.next()).await else {
            silences += 1;
            anyhow::ensure!(PING * silences <= CONNECT_TIME, "no answer");
            link.send(frame(Type::Ping, |command| command.ping = Some(Default::default()))).await?;
            continue;
        };
        silences = 0;
        match heard.transpose()?.map(|frame| frame.command) {
            Some(BaseCommand { active_consumer_change: Some(change), .. }) => {
                let active = Some(change.is_active());
                if let Some((partition, _)) = topics.get(change.consumer_id as usize)
                    && state.seats.lock().unwrap().insert(partition.clone(), active) != Some(active)
                {
                    state.changes.fetch_add(1, Ordering::Relaxed);
                }
            }
            Some(BaseCommand { ping: Some(_), .. }) => {
                link.send(frame(Type::Pong, |command| command.pong = Some(Default::default())))
                    .await?
            }
            Some(BaseCommand { error: Some(error), .. }) => anyhow::bail!(error.message),
            None | Some(BaseCommand { close_consumer: Some(_), .. }) => {
                anyhow::bail!("the broker closed the connection")
            }
            Some(_) => {}
        }
    }
}
