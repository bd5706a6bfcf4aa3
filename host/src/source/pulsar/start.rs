//! Where a partition with no checkpoint starts, and where a seek puts one.

use futures_util::TryStreamExt;

use super::{Pulsar, reader::id_of};
use crate::message::{Partition, Position, Positions, PulsarId};
use crate::source::{Error, Result, Source, Start, Target};

pub fn first_positions(
    pulsar: &Pulsar,
    stored: &Positions,
    given: Option<Start>,
) -> Result<Positions> {
    let (mut positions, mut passed_over) = (Positions::new(), false);
    for partition in
        pulsar.partitions()?.into_iter().filter(|partition| !stored.contains_key(partition))
    {
        // From now on the broker keeps what comes, even while the stream is stopped.
        if !pulsar.subscribed.lock().unwrap().contains_key(&partition) {
            pulsar.unsubscribe(&mut pulsar.subscribe(&partition)?)?;
        }
        let added = stored.keys().any(|known| known.topic == partition.topic);
        let start = if added { Some(Start::Beginning) } else { given };
        let position = locate(pulsar, &partition, &Target::Edge(start.unwrap_or(Start::End)))?;
        passed_over |= start.is_none() && position.identity != 0;
        positions.insert(partition, position);
    }
    if passed_over {
        tracing::warn!(
            "a new stream starts at the end, after older messages. To read those too, use `sluicebox stream seek NAME --beginning`"
        );
    }
    Ok(positions)
}

pub fn locate(pulsar: &Pulsar, partition: &Partition, target: &Target) -> Result<Position> {
    let at = |id: PulsarId| Ok(Position { next: 0, identity: id.0 });
    let time = match target {
        Target::Edge(Start::Beginning) => return at(PulsarId(0)),
        Target::Edge(Start::End) => {
            return at(pulsar.last_id(partition)?);
        }
        Target::Offsets(_) => {
            return Err(Error::Fatal(
                "Pulsar has no offsets; seek to the beginning, the end or a time".into(),
            ));
        }
        Target::Time(millis) => *millis,
    };
    // The broker's own search by time moves a subscription and tells no id, so this reads up to it.
    let mut cursor = pulsar.cursor(partition, PulsarId(0))?;
    let (last, mut before) = (pulsar.last_id(partition)?, PulsarId(0));
    while PulsarId::after(before.ledger(), before.whole_entry()) < last && last.0 > 0 {
        match pulsar.wait(cursor.try_next())? {
            Some(message) if (message.metadata().publish_time as i64) < time => {
                before = id_of(&message)
            }
            Some(_) => break,
            None => {
                return Err(Error::Unavailable(format!(
                    "Pulsar closed the connection while {partition} was searched"
                )));
            }
        }
    }
    at(before)
}
