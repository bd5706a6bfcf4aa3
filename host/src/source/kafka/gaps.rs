//! Notices that a partition's log no longer goes on from a position.

use std::sync::Arc;

use super::{Error, Kafka, Result};
use crate::message::{Partition, Position};
use crate::source::Start;

pub fn check_range(
    partition: &Partition,
    stored: Position,
    beginning: Position,
    end: Position,
) -> Result<()> {
    let cause = if stored.identity != 0 && stored.identity != end.identity {
        "this is not the topic that the checkpoint is for: it was created again, or is in another cluster".into()
    } else if stored.next < beginning.next {
        let last = beginning.next - 1;
        format!("the broker has deleted offsets {} to {last} before they were read", stored.next)
    } else if stored.next > end.next {
        let end = end.next;
        format!("the partition ends before that, at offset {end}, so the broker has lost messages")
    } else {
        return Ok(());
    };
    Err(Error::Fatal(format!(
        "{}: {cause}. To go on with what the topic holds now, use `sluicebox stream seek NAME --beginning`",
        partition.place(stored)
    )))
}

/// Why the client has refused to fetch from this position. If that lies within the log, the
/// messages before it are not the ones that were read.
pub fn truncated(kafka: &Kafka, partition: &Arc<Partition>, position: Position) -> Error {
    let edge = |edge| Ok(kafka.edge(std::slice::from_ref(partition), edge)?[partition]);
    let check = || check_range(partition, position, edge(Start::Beginning)?, edge(Start::End)?);
    check().err().unwrap_or_else(|| {
        Error::Fatal(format!(
            "{}: the broker has truncated its log before that offset and written other messages there, as after an unclean leader election. \
             To read those, use `sluicebox stream seek NAME --time` with the time of the broker's failure",
            partition.place(position)
        ))
    })
}
