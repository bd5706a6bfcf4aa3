//! This host's membership of a consumer group.
//!
//! The group only shares out partitions. A rebalance notes the share and fetches nothing: the
//! stream claims it in the graph first, and then says where to read from.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;

use super::client::Context;
use super::{Error, Kafka, Result};
use crate::limits;

pub type Consumer = BaseConsumer<Context>;

#[derive(Default)]
pub struct Membership {
    /// Topics and partition numbers. Nothing during a rebalance.
    pub share: Mutex<Option<Vec<(String, i32)>>>,
    rebalances: AtomicU64,
}

impl Membership {
    pub fn rebalances(&self) -> u64 {
        self.rebalances.load(Ordering::Relaxed)
    }
}

impl ConsumerContext for Context {
    fn rebalance(
        &self,
        consumer: &Consumer,
        event: RDKafkaRespErr,
        partitions: &mut TopicPartitionList,
    ) {
        let assigned = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let share = partitions
            .elements()
            .iter()
            .map(|entry| (entry.topic().into(), entry.partition()))
            .collect();
        *self.membership.share.lock().unwrap() = assigned.then_some(share);
        self.membership.rebalances.fetch_add(1, Ordering::Relaxed);
        let answered = if assigned {
            consumer.assign(&TopicPartitionList::new())
        } else {
            consumer.unassign()
        };
        if let Err(error) = answered {
            tracing::warn!("Kafka's rebalance did not finish: {error}");
        }
    }
}

impl Kafka {
    pub(super) fn delete(&self) -> Result<()> {
        let options = AdminOptions::new().request_timeout(Some(limits::CONNECT_TIME));
        let deleted = self.maker.make(AdminClient::inner).and_then(|admin| {
            tokio::runtime::Handle::current()
                .block_on(admin.delete_groups(&[&self.group], &options))
        });
        match deleted.map_err(|error| self.unavailable(error))?.pop() {
            Some(Err((_, code))) if code != Code::GroupIdNotFound => {
                Err(Error::Fatal(code.to_string()))
            }
            _ => Ok(()),
        }
    }

    /// Refuses to share a topic with a member that is another stream, or feeds another graph:
    /// each would get only some of its messages.
    pub(super) fn check_members(&self) -> Result<()> {
        let began = Instant::now();
        // A broker that has just started is still loading its groups. The client waits for that in
        // other requests, but not in this one.
        let groups = loop {
            match self.consumer().fetch_group_list(Some(&self.group), limits::CONNECT_TIME) {
                Err(KafkaError::GroupListFetch(
                    Code::CoordinatorLoadInProgress | Code::CoordinatorNotAvailable,
                )) if began.elapsed() < limits::CONNECT_TIME => {
                    std::thread::sleep(Duration::from_millis(100))
                }
                answer => break answer,
            }
        };
        let groups = groups.map_err(|error| self.unavailable(error))?;
        for member in groups.groups().iter().flat_map(|group| group.members()) {
            // A member's id starts with its static member id, so this also passes our own killed forerunner.
            let ours = member.client_id() == self.client_id
                || member.id().starts_with(&self.static_member.id);
            let topics = subscription(member.metadata().unwrap_or_default()).unwrap_or_default();
            if let Some(topic) =
                self.topics.iter().find(|topic| !ours && topics.contains(&topic.as_bytes()))
            {
                return Err(Error::Fatal(format!(
                    "a consumer at {} already reads topic {topic} in group {}, with another name, transform, settings or graph, \
                     and each would get only part of the topic. Stop it, or give this stream its own --name or --group",
                    member.client_host().trim_start_matches('/'),
                    self.group,
                )));
            }
        }
        Ok(())
    }
}

/// The topics in a member's metadata: a version, a count, and then names with their lengths.
fn subscription(metadata: &[u8]) -> Option<Vec<&[u8]>> {
    let (count, mut rest) = metadata.get(2..)?.split_first_chunk()?;
    let topic = |_| {
        let length = u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?);
        rest.split_off(..length.into())
    };
    (0..u32::from_be_bytes(*count)).map(topic).collect()
}
