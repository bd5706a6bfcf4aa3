//! Questions to the brokers about topics and partitions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};

use super::{Error, Kafka, Result, list, native, partition};
use crate::limits::CONNECT_TIME;
use crate::message::{Identity, Partition, Position, Positions};
use crate::source::Start;

impl Kafka {
    /// Gives up early when every broker has refused, where a slow one gets its full time.
    pub(super) fn await_brokers(&self) -> Result<()> {
        let began = Instant::now();
        let mut login_failed = false;
        loop {
            let wait = Duration::from_secs(1) + began.elapsed();
            let Err(error) = self.ping(wait) else {
                return Ok(());
            };
            let mut refused = false;
            while let Some(Err(event)) = self.consumer().poll(Duration::from_millis(10)) {
                refused |= event.rdkafka_error_code() == Some(Code::AllBrokersDown);
                login_failed |= event.rdkafka_error_code() == Some(Code::Authentication);
            }
            if refused || began.elapsed() > CONNECT_TIME {
                return Err(match self.unavailable(error) {
                    Error::Unavailable(cause) if login_failed => Error::Login(cause),
                    other => other,
                });
            }
        }
    }

    /// Asking for one topic keeps the answer small.
    pub(super) fn ping(&self, wait: Duration) -> KafkaResult<()> {
        self.consumer().fetch_metadata(self.topics.first().map(String::as_str), wait).map(drop)
    }

    /// Without the cluster's own.
    pub(super) fn all_topics(&self) -> Result<Vec<String>> {
        let metadata = self.consumer().fetch_metadata(None, CONNECT_TIME);
        let metadata = metadata.map_err(|error| self.unavailable(error))?;
        let names = metadata.topics().iter().map(|topic| topic.name().to_owned());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with("__")).collect();
        names.sort();
        Ok(names)
    }

    pub(super) fn partitions_of(&self, topic: &str) -> Result<Vec<Arc<Partition>>> {
        let metadata = self
            .consumer()
            .fetch_metadata(Some(topic), CONNECT_TIME)
            .map_err(|error| self.unavailable(error))?;
        let found = metadata.topics().first();
        match found
            .map_or(Some(Code::UnknownTopicOrPartition), |found| found.error().map(Code::from))
        {
            None => Ok(found
                .iter()
                .flat_map(|found| found.partitions())
                .map(|entry| partition(topic, entry.id()))
                .collect()),
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => Err(Error::NoTopic {
                broker: format!("Kafka at {}", self.maker.brokers),
                topic: topic.into(),
            }),
            Some(code) => {
                Err(Error::Unavailable(format!("Kafka cannot serve topic {topic}: {code}")))
            }
        }
    }

    /// Where each partition begins or ends now. An open transaction holds the end back.
    pub(super) fn edge(&self, partitions: &[Arc<Partition>], edge: Start) -> Result<Positions> {
        self.offsets(
            partitions,
            if edge == Start::Beginning { Offset::Beginning } else { Offset::End },
        )
    }

    /// `wanted` is an edge or a time. A partition with no message since that time is left out.
    pub(super) fn offsets(
        &self,
        partitions: &[Arc<Partition>],
        wanted: Offset,
    ) -> Result<Positions> {
        if partitions.is_empty() {
            return Ok(Positions::new());
        }
        let offsets = self.consumer().offsets_for_times(
            list(partitions.iter().map(|partition| (partition, wanted))),
            CONNECT_TIME,
        );
        let offsets = offsets.map_err(|error| self.unavailable(error))?;
        let mut positions = Positions::new();
        let mut ids = HashMap::new();
        for (index, entry) in offsets.elements().iter().enumerate() {
            if entry.offset() == Offset::End && wanted != Offset::End {
                continue;
            }
            let partition = partition(entry.topic(), entry.partition());
            let id = ids
                .entry(partition.topic.clone())
                .or_insert_with(|| native::topic_id(&self.consumer(), entry.topic(), CONNECT_TIME));
            let (Offset::Offset(next), Ok(()), Some(identity)) =
                (entry.offset(), entry.error(), *id)
            else {
                return Err(Error::Unavailable(format!(
                    "Kafka did not say what {partition} holds; it may have no leader just now"
                )));
            };
            let continuity = native::leader_epoch(&offsets, index);
            positions
                .insert(partition, Position { next, identity: Identity(identity), continuity });
        }
        Ok(positions)
    }
}
