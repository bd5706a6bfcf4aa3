//! Where a partition with no checkpoint starts, and where a seek puts one.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;

use super::{Consumer, Pulsar, reader::id_of};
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
        let added = stored.keys().any(|known| known.topic == partition.topic);
        let start = if added { Some(Start::Beginning) } else { given };
        let mut position = locate(pulsar, &partition, &Target::Edge(start.unwrap_or(Start::End)))?;

        // From now on the broker keeps what comes, even while the stream is stopped.
        let held = pulsar.subscribed.lock().unwrap().remove(&partition);
        held.iter().try_for_each(|consumer| pulsar.unsubscribe(&mut consumer.blocking_lock()))?;
        let mut consumer = pulsar.subscribe(&partition, start.unwrap_or(Start::End))?;
        match start.is_none().then(|| first_unread(pulsar, &mut consumer)).transpose()? {
            Some(Some(id)) => {
                position.identity = PulsarId::after(id.ledger(), id.entry() - 1).0;
                tracing::warn!(
                    "{partition} has no checkpoint in this graph, so it carries on from the subscription, at message {id}"
                );
            }
            Some(None) => passed_over |= position.identity != 0,
            None => {}
        }
        match held {
            Some(_) => drop(
                pulsar
                    .subscribed
                    .lock()
                    .unwrap()
                    .insert(partition.clone(), Arc::new(consumer.into())),
            ),
            None => pulsar.unsubscribe(&mut consumer)?,
        }
        positions.insert(partition, position);
    }
    if passed_over {
        tracing::warn!(
            "a new stream starts at the end, after older messages. To read those too, use `sluicebox stream seek NAME --beginning`"
        );
    }
    Ok(positions)
}

/// A subscription has one if another consumer used it, or if the graph was wiped.
fn first_unread(pulsar: &Pulsar, consumer: &mut Consumer) -> Result<Option<PulsarId>> {
    // The answer may be stuck behind deliveries, which then settles it too.
    let stats = pulsar.wait(async {
        Ok(tokio::time::timeout(Duration::from_secs(1), consumer.get_stats()).await)
    })?;
    if let Ok(Ok(stats)) = stats
        && stats.iter().all(|stats| stats.msg_backlog == Some(0))
    {
        return Ok(None);
    }
    Ok(pulsar.wait(consumer.try_next())?.as_ref().map(id_of))
}

pub fn locate(pulsar: &Pulsar, partition: &Partition, target: &Target) -> Result<Position> {
    let at = |id: PulsarId| Ok(Position { next: 0, identity: id.0 });
    let time = match target {
        Target::Edge(Start::Beginning) => return at(PulsarId(0)),
        Target::Edge(Start::End) => {
            return at(pulsar.last_id(partition)?);
        }
        Target::Offsets(all) => {
            let text = all
                .iter()
                .rfind(|wanted| wanted.fits(partition))
                .map_or("", |wanted| &wanted.offset);
            let last = pulsar.last_id(partition)?;
            return at(PulsarId::before(text).filter(|id| *id <= last).ok_or_else(|| {
                Error::Fatal(format!("{partition} has no offset {text}; give one of its message ids, as ledger:entry:index"))
            })?);
        }
        Target::Time(millis) => *millis,
    };
    // The broker's own search by time moves a subscription and tells no id, so this reads up to it.
    let mut cursor = pulsar.cursor(partition, PulsarId(0))?;
    let (last, mut before) = (pulsar.last_id(partition)?, PulsarId(0));
    while !before.has_reached(last) {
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
