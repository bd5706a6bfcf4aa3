//! Where a partition with no checkpoint starts, and where a seek puts one.

use std::sync::{Arc, mpsc};

use super::Pulsar;
use super::connection::{Marks, Notice};
use super::consumers::View;
use crate::limits::CONNECT_TIME;
use crate::message::{Identity, Partition, Position, Positions, PulsarId};
use crate::source::{Error, Result, Source, Start, Target};

/// How many messages a search by time asks for at once.
const SEARCH_PERMITS: u32 = 100;

pub fn first_positions(
    pulsar: &Pulsar,
    stored: &Positions,
    given: Option<Start>,
) -> Result<Positions> {
    let mut positions = Positions::new();
    let mut passed_over = false;
    for partition in
        pulsar.partitions()?.into_iter().filter(|partition| !stored.contains_key(partition))
    {
        let added = stored.keys().any(|known| known.topic == partition.topic);
        let start = if added { Some(Start::Beginning) } else { given };
        let edge = start.unwrap_or(pulsar.default_start);
        let mut position = locate(pulsar, &partition, &Target::Edge(edge))?;

        // From now on the broker keeps what comes, even while the stream is stopped.
        let held = pulsar.subscribed.lock().unwrap().get(&partition).cloned();
        let consumer = held.clone().map_or_else(|| pulsar.subscribe(&partition, edge), Ok)?;
        let Marks { last, passed } = pulsar.client.wait(consumer.marks())?;
        let has_read = || {
            let first_ledger = pulsar.first_ledger(&partition)?;
            Ok(first_ledger.is_some_and(|first| passed > PulsarId::after(first, -1)))
        };
        match (start, edge) {
            (Some(_), _) => {}
            (None, Start::End) if passed >= last => {
                passed_over |= position.identity != Identity::NONE
            }
            (None, Start::Beginning) if !has_read()? => {}
            (None, _) => {
                position.identity = passed.into();
                tracing::warn!(
                    "{partition} has no checkpoint in this graph, so it carries on from the subscription, after message {passed}"
                );
            }
        }
        if held.is_none() {
            pulsar.client.wait(consumer.close())?;
        }
        positions.insert(partition, position);
    }
    if passed_over {
        tracing::warn!(
            code = "started_at_end",
            "a new stream starts at the end, after older messages. To read those too, use `sluicebox stream seek NAME --beginning`"
        );
    }
    Ok(positions)
}

pub fn locate(pulsar: &Pulsar, partition: &Partition, target: &Target) -> Result<Position> {
    let at = |id: PulsarId| Ok(Position::new(0, id.into()));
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
            return at(PulsarId::before(text).filter(|id| *id <= last || last.0 == 0).ok_or_else(|| {
                Error::Fatal(format!("{partition} has no offset {text}; give one of its message ids, as ledger:entry:index"))
            })?);
        }
        Target::Time(millis) => *millis,
    };
    // The broker's own search by time moves a subscription and tells no id, so this reads up to it.
    let (sender, notices) = mpsc::channel();
    let listener = Arc::new(move |notice| _ = sender.send(notice));
    let cursor = pulsar.cursor(partition, PulsarId(0), View::Whole, listener)?;
    let last = pulsar.client.wait(cursor.marks())?.last;
    let mut before = PulsarId(0);
    cursor.grant(SEARCH_PERMITS);
    while !before.has_reached(last) {
        let Ok(Notice::Entry(id, payload)) = notices.recv_timeout(CONNECT_TIME) else {
            return Err(Error::Unavailable(format!(
                "Pulsar stopped answering while {partition} was searched"
            )));
        };
        if payload.metadata.publish_time as i64 >= time {
            break;
        }
        before = PulsarId::after(id.ledger_id, id.entry_id as i64);
        cursor.grant(payload.metadata.num_messages_in_batch.unwrap_or(1) as u32);
    }
    at(before)
}
