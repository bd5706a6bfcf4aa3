//! Notices that a partition's log no longer goes on from a position.

use std::sync::Arc;

use super::{Error, Kafka, Result};
use crate::message::{Identity, Partition, Position};
use crate::source::Start;
use crate::text::advice::NextStep;

pub fn check_range(
    partition: &Partition,
    stored: Position,
    beginning: Position,
    end: Position,
) -> Result<()> {
    let cause = if stored.identity != Identity::NONE && stored.identity != end.identity {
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
    let place = partition.place(stored);
    let cause = format!("{place}: {cause}. It can go on with what the topic holds now");
    Err(Error::Gap(NextStep::seek("beginning").after(cause)))
}

/// Why the client has refused to fetch from this position. If that lies within the log, the
/// messages before it are not the ones that were read.
pub fn truncated(kafka: &Kafka, partition: &Arc<Partition>, position: Position) -> Error {
    let edge = |edge| Ok(kafka.edge(std::slice::from_ref(partition), edge)?[partition]);
    let check = || check_range(partition, position, edge(Start::Beginning)?, edge(Start::End)?);
    check().err().unwrap_or_else(|| {
        let cause = format!(
            "{}: the broker has truncated its log before that offset and written other messages there, as after an unclean leader election. \
             It can read those from the time of the broker's failure",
            partition.place(position)
        );
        Error::Gap(NextStep::seek("time").after(cause))
    })
}
