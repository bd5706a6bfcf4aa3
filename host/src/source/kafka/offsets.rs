//! The group's own offsets. Ours carry a stamp, so one without it is someone's reset, while one
//! with it that differs from the checkpoint merely lags.

use std::collections::BTreeMap;
use std::sync::Arc;

use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::KafkaResult;

use super::{Kafka, Result, list, offset_list, partition};
use crate::limits::CONNECT_TIME;
use crate::message::{Partition, Positions};
use crate::source::{Delivery, Start};

impl Kafka {
    /// Our commits carry this and then the graph's id as their metadata. A host that has only its
    /// own checkpoints must follow the others' offsets, so those carry nothing.
    fn stamp_prefix(&self) -> Option<&'static str> {
        match self.delivery {
            Delivery::ExactlyOnce => Some("sluicebox:"),
            Delivery::AtLeastOnceOnOneHost => Some("sluicebox-at-least-once:"),
            Delivery::AtLeastOnce => None,
        }
    }

    pub(super) fn follows(&self, metadata: &str) -> bool {
        self.stamp_prefix().is_none_or(|prefix| !metadata.starts_with(prefix))
    }

    pub(super) fn find_resets(&self, claimed: &Positions) -> Result<Positions> {
        let offsets = self.followed_offsets(claimed)?;
        let mut resets = self.edge(&Vec::from_iter(offsets.keys().cloned()), Start::End)?;
        resets.retain(|partition, position| {
            let stored = claimed[partition];
            position.next = offsets[partition];
            (position.next, position.identity) != (stored.next, stored.identity)
        });
        for (partition, position) in resets.iter().filter(|_| self.stamp_prefix().is_some()) {
            tracing::warn!(
                code = "offset_reset",
                topic = &*partition.topic,
                partition = partition.number,
                "someone has moved group {} in {partition} from offset {} to {}, and the stream follows",
                self.group,
                claimed[partition].next,
                position.next
            );
        }
        Ok(resets)
    }

    /// Replaces the offsets that would be followed.
    pub(super) fn overrule(&self, positions: &Positions, graph_id: &str) -> Result<()> {
        let offsets = self.followed_offsets(positions)?;
        let mut positions = positions.clone();
        positions.retain(|partition, position| match offsets.get(partition) {
            offset if self.stamp_prefix().is_none() => offset != Some(&position.next),
            offset => offset.is_some(),
        });
        self.commit(&positions, graph_id, CommitMode::Sync).map_err(|error| {
            super::Error::Unavailable(format!(
                "Kafka did not take the offsets of group {}: {error}. If another consumer is using the group, stop it",
                self.group
            ))
        })
    }

    pub(super) fn commit(
        &self,
        positions: &Positions,
        graph_id: &str,
        mode: CommitMode,
    ) -> KafkaResult<()> {
        let offsets = offset_list(positions);
        if let Some(prefix) = self.stamp_prefix() {
            let stamp = format!("{prefix}{graph_id}");
            offsets.elements().iter_mut().for_each(|entry| entry.set_metadata(&stamp));
        }
        if positions.is_empty() { Ok(()) } else { self.consumer().commit(&offsets, mode) }
    }

    fn followed_offsets(&self, of: &Positions) -> Result<BTreeMap<Arc<Partition>, i64>> {
        let mut followed = BTreeMap::new();
        if of.is_empty() {
            return Ok(followed);
        }
        let wanted = list(of.keys().map(|partition| (partition, Offset::Invalid)));
        let offsets = self.consumer().committed_offsets(wanted, CONNECT_TIME);
        for entry in offsets.map_err(|error| self.unavailable(error))?.elements() {
            entry.error().map_err(|error| self.unavailable(error))?;
            if let Offset::Offset(next) = entry.offset()
                && self.follows(entry.metadata())
            {
                followed.insert(partition(entry.topic(), entry.partition()), next);
            }
        }
        Ok(followed)
    }
}
