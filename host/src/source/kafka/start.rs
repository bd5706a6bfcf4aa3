//! Where a partition with no checkpoint starts.

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;

use super::{Error, Kafka, Result, STAMP, list, partition};
use crate::limits::CONNECT_TIME;
use crate::message::{Position, Positions};
use crate::source::{Source, Start};

pub fn first_positions(
    kafka: &Kafka,
    stored: &Positions,
    given: Option<Start>,
) -> Result<Positions> {
    let mut missing = kafka.partitions()?;
    missing.retain(|partition| !stored.contains_key(partition));
    if missing.is_empty() {
        return Ok(Positions::new());
    }
    let (beginnings, ends) =
        (kafka.edge(&missing, Start::Beginning)?, kafka.edge(&missing, Start::End)?);
    let offsets = kafka.consumer.committed_offsets(
        list(missing.iter().map(|partition| (partition, Offset::Invalid))),
        CONNECT_TIME,
    );
    let offsets = offsets.map_err(|error| kafka.unavailable(error))?;

    let (mut positions, mut passed_over, mut from_group) = (Positions::new(), 0, false);
    for entry in offsets.elements() {
        entry.error().map_err(|error| kafka.unavailable(error))?;
        let partition = partition(entry.topic(), entry.partition());
        let (beginning, end) = (beginnings[&partition], ends[&partition]);
        let edge = |start| if start == Start::Beginning { beginning } else { end };
        // A topic's checkpoints are all made at once, so a partition without one was added since.
        let added = stored.keys().any(|known| known.topic == partition.topic);
        let position = match (entry.offset(), given) {
            (Offset::Offset(next), _) if !entry.metadata().starts_with(STAMP) => {
                from_group = true;
                Position { next, ..end }
            }
            (Offset::Offset(next), None) => {
                return Err(Error::Fatal(format!(
                    "{}: group {} has read this far, but this graph has no checkpoint for it, so the graph was wiped or is another one. \
                     Pass --start beginning to fill it from the oldest message, or --start end to take only new ones",
                    partition.place(next),
                    kafka.group
                )));
            }
            (Offset::Offset(_), Some(start)) => edge(start),
            _ if added => beginning,
            (_, start) => match start.or(kafka.fallback_start) {
                Some(start) => edge(start),
                None => {
                    passed_over += end.next - beginning.next;
                    end
                }
            },
        };
        positions.insert(partition, position);
    }
    if from_group {
        tracing::info!("Carrying on from the offsets of group {}.", kafka.group);
    }
    if passed_over > 0 {
        tracing::warn!(
            "a new stream starts at the end, after about {passed_over} older messages. To read those, use --start beginning with a new --name"
        );
    }
    Ok(positions)
}
