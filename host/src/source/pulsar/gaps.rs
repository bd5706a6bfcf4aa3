//! Notices that Pulsar has deleted messages which a stream has not read.
//!
//! Message ids do not show a gap, and the broker moves a subscription to the next ledger once it
//! has acknowledged all of one. So a stream leaves the last entry that it has read unacknowledged.
//! The broker keeps that entry until it expires or the subscription is moved past it.

use super::{Pulsar, Result};
use crate::message::{Continuity, Partition, Position, PulsarId};
use crate::text::advice::NextStep;

impl Pulsar {
    /// Fails if messages after this position may be gone. Otherwise, if the position's own ledger
    /// is gone, it gives the first ledger that is left, or one past all if none is.
    pub(super) fn check_gap(&self, partition: &Partition, at: Position) -> Result<Option<u64>> {
        let id = at.identity.pulsar_id();
        let subscription = self.subscribed.lock().unwrap().get(partition).cloned();
        let marks = subscription.map(|consumer| self.client.wait(consumer.marks())).transpose()?;
        let passed = marks.map(|marks| marks.passed);
        if passed.is_some_and(|passed| is_held(id, passed)) {
            return Ok(None);
        }
        let first_ledger = self.first_ledger(partition)?.unwrap_or(u64::MAX);
        if let Some(passed) = passed.filter(|passed| is_lost(at, *passed, first_ledger)) {
            let ledger = if first_ledger == u64::MAX { passed.ledger() } else { first_ledger };
            let cause = format!(
                "{}: the broker has deleted that message, and any that followed it before ledger {ledger}. Either they expired, or the graph was restored from a backup. \
                 It can go on with what the topic holds now",
                partition.place(at),
            );
            let offset = Some(format!("{}:{}={ledger}:0:0", partition.topic, partition.number));
            return Err(crate::source::Error::Gap(
                NextStep::Seek { to: "offset".into(), offset }.after(cause),
            ));
        }
        Ok((id.0 == 0 || id.ledger() < first_ledger).then_some(first_ledger))
    }
}

/// Whether a subscription that has `passed` so far still holds the entry of this message.
pub fn is_held(id: PulsarId, passed: PulsarId) -> bool {
    id.entry() >= 0 && passed < PulsarId::after(id.ledger(), id.entry())
}

fn is_lost(at: Position, passed: PulsarId, first_ledger: u64) -> bool {
    let id = at.identity.pulsar_id();
    let is_gone = |id: PulsarId| id.ledger() < first_ledger;
    let has_passed_a_deleted_entry = passed.entry() >= 0 && is_gone(passed);
    id.0 != 0
        && is_gone(id)
        && !id.has_reached(passed)
        && (at.continuity == Continuity::Held || has_passed_a_deleted_entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_needs_a_subscription_that_was_moved_and_a_ledger_that_is_gone() {
        for (continuity, passed, first_ledger, expected) in [
            (Continuity::Held, (5, -1), 5, true),
            (Continuity::Held, (5, 4), 5, true),
            (Continuity::Held, (5, 4), 3, false),
            (Continuity::Held, (3, 9), 5, false),
            (Continuity::Unknown, (5, -1), 5, false),
            (Continuity::Unknown, (3, 19), u64::MAX, true),
        ] {
            let at =
                Position { next: 10, identity: PulsarId::new(3, 9, 0, true).into(), continuity };
            let is_lost = is_lost(at, PulsarId::after(passed.0, passed.1), first_ledger);
            assert_eq!(is_lost, expected, "{continuity:?} {passed:?} {first_ledger}");
        }
    }
}
