//! Lets the broker share out partitions among the hosts of one stream.
//!
//! They join a failover subscription that keeps nothing and takes no message. The broker tells
//! each for which partitions it is the active consumer.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use pulsar::proto::{CommandSubscribe, command_subscribe::SubType};

use super::connection::{Consumer, Notice};
use super::{Pulsar, Result};
use crate::message::Partition;

/// Dropping it leaves the group.
pub struct Membership {
    pub state: Arc<State>,
    _consumers: Vec<Consumer>,
}

#[derive(Default)]
pub struct State {
    /// Whether this host has each partition, once the broker has said.
    activity: Mutex<BTreeMap<Arc<Partition>, Option<bool>>>,
    /// Why the membership has ended.
    pub loss: Mutex<Option<String>>,
    changes: AtomicU64,
}

impl State {
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    fn note(&self, partition: &Arc<Partition>, notice: Notice) {
        let has_changed = match notice {
            Notice::Active(is_active) => {
                let now = Some(is_active);
                self.activity.lock().unwrap().insert(partition.clone(), now) != Some(now)
            }
            Notice::Closed(cause) => self.loss.lock().unwrap().replace(cause).is_none(),
            Notice::Entry(..) => false,
        };
        self.changes.fetch_add(has_changed.into(), Ordering::Relaxed);
    }

    /// The partitions that it has joined for.
    pub fn size(&self) -> usize {
        self.activity.lock().unwrap().len()
    }

    /// Nothing until the broker has spoken of every partition.
    pub fn share(&self) -> Option<Vec<Arc<Partition>>> {
        let activity = self.activity.lock().unwrap();
        let own = activity.iter().filter(|(_, active)| **active == Some(true));
        activity
            .values()
            .all(Option::is_some)
            .then(|| own.map(|(partition, _)| partition.clone()).collect())
    }
}

impl Pulsar {
    pub(super) fn join(&self, partitions: &[Arc<Partition>]) -> Result<Membership> {
        let activity =
            Mutex::new(partitions.iter().map(|partition| (partition.clone(), None)).collect());
        let state = Arc::new(State { activity, ..State::default() });
        let wanted = CommandSubscribe {
            subscription: self.hosts.clone(),
            sub_type: SubType::Failover.into(),
            // The broker orders consumers by name, so one name for all partitions spreads them evenly.
            consumer_name: Some(uuid::Uuid::new_v4().to_string()),
            durable: Some(false),
            ..Default::default()
        };
        let join = |partition: &Arc<Partition>| {
            let state = state.clone();
            let own = partition.clone();
            self.consumer(
                partition,
                wanted.clone(),
                Arc::new(move |notice| state.note(&own, notice)),
            )
        };
        let consumers = partitions.iter().map(join).collect::<Result<_>>()?;
        Ok(Membership { state, _consumers: consumers })
    }
}
