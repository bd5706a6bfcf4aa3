//! Where a partition with no checkpoint starts, and where a seek puts one.

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};

use super::group::Consumer;
use super::{Error, Kafka, Result, list, partition};
use crate::limits::CONNECT_TIME;
use crate::message::{Position, Positions};
use crate::source::{AfterWipe, Source, Start, Target};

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
    let beginnings = kafka.edge(&missing, Start::Beginning)?;
    let ends = kafka.edge(&missing, Start::End)?;
    let committed = |consumer: &Consumer| {
        consumer.committed_offsets(
            list(missing.iter().map(|partition| (partition, Offset::Invalid))),
            CONNECT_TIME,
        )
    };
    let offsets = committed(&kafka.consumer()).map_err(|error| kafka.unavailable(error))?;
    let inherited = kafka.forerunner.as_ref().filter(|_| given.is_none());
    let inherited = inherited.map(|maker| committed(&maker.make(Consumer::client)?));
    let inherited = match inherited.transpose() {
        // A login that may not see that group was not the one that used it.
        KafkaResult::Err(error)
            if error.rdkafka_error_code() == Some(Code::GroupAuthorizationFailed) =>
        {
            None
        }
        other => other.map_err(|error| kafka.unavailable(error))?,
    };

    let mut positions = Positions::new();
    let mut passed_over = 0;
    let mut from_group = false;
    for entry in offsets.elements() {
        entry.error().map_err(|error| kafka.unavailable(error))?;
        let partition = partition(entry.topic(), entry.partition());
        let beginning = beginnings[&partition];
        let end = ends[&partition];
        let edge = |start| if start == Start::Beginning { beginning } else { end };
        // A topic's checkpoints are all made at once, so a partition without one was added since.
        let added = stored.keys().any(|known| known.topic == partition.topic);
        let position = match (entry.offset(), given) {
            (Offset::Offset(next), _) if kafka.follows(entry.metadata()) => {
                from_group = true;
                Position { next, ..end }
            }
            (Offset::Offset(next), None) if kafka.after_wipe == AfterWipe::FollowGroup => {
                tracing::warn!(
                    code = "no_checkpoint",
                    topic = &*partition.topic,
                    partition = partition.number,
                    "this graph has no checkpoint for {partition}, so it was wiped or is another one. The stream carries on from the group's offset {next}. To fill the graph again, seek to the beginning"
                );
                Position { next, ..end }
            }
            (Offset::Offset(next), None) => {
                return Err(Error::Fatal(format!(
                    "{}: group {} has read this far, but this graph has no checkpoint for it, so the graph was wiped or is another one. \
                     Give it --start beginning (or seek there) to fill it from the oldest message, or --start end to take only new ones",
                    partition.place(Position { next, ..end }),
                    kafka.group
                )));
            }
            (Offset::Offset(_), Some(start)) => edge(start),
            _ if added => beginning,
            _ if let Some(entry) = inherited
                .as_ref()
                .and_then(|all| all.find_partition(entry.topic(), entry.partition()))
                && let Offset::Offset(next) = entry.offset() =>
            {
                tracing::info!("Carrying on where Memgraph stopped: {partition}, offset {next}.");
                Position { next, ..end }
            }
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
            code = "started_at_end",
            "a new stream starts at the end, after about {passed_over} older messages. To read those too, use `sluicebox stream seek NAME --beginning`"
        );
    }
    Ok(positions)
}

pub fn locate(kafka: &Kafka, target: &Target) -> Result<Positions> {
    let all = kafka.partitions()?;
    let beginnings = kafka.edge(&all, Start::Beginning)?;
    let mut ends = kafka.edge(&all, Start::End)?;
    let wanted = match target {
        Target::Edge(Start::Beginning) => return Ok(beginnings),
        Target::Edge(Start::End) => return Ok(ends),
        Target::Time(millis) => {
            ends.extend(kafka.offsets(&all, Offset::Offset(*millis.max(&0)))?);
            return Ok(ends);
        }
        Target::Offsets(wanted) => wanted,
    };
    let mut positions = Positions::new();
    for wanted in wanted {
        if !all.iter().any(|partition| wanted.fits(partition)) {
            return Err(Error::Fatal(format!(
                "the stream has no such partition for offset {}",
                wanted.offset
            )));
        }
        for (partition, end) in ends.iter().filter(|(partition, _)| wanted.fits(partition)) {
            let first = beginnings[partition].next;
            let next = wanted.number()?;
            if !(first..=end.next).contains(&next) {
                return Err(Error::Fatal(format!(
                    "{partition} has no offset {}; give one from {first} to {}",
                    wanted.offset, end.next
                )));
            }
            positions.insert(partition.clone(), Position { next, ..*end });
        }
    }
    Ok(positions)
}
