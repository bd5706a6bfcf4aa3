//! How much goes into a transaction, and how soon.

use std::num::NonZeroU32;
use std::time::Duration;

use super::commit::Written;
use crate::cypher::Level;
use crate::limits;

/// Transactions grow while they take less than this, and shrink when they take twice as long.
const QUICK: Duration = Duration::from_millis(1500);
/// A fold looks each key up once, however often it comes. Where keys repeat more than this, that
/// makes the largest transaction the quickest.
const REPETITION: f64 = 0.08;
/// Otherwise a transaction of so many nodes and relationships is: it spares the graph's memory, and
/// the next one can be written while it commits.
const FEW_ENTITIES: usize = 20_000;
/// This bounds the memory of an overlay.
const MOST_ENTITIES: usize = 90_000;
/// How many times larger a transaction may be than the one before, where nothing else says.
const GROWTH: usize = 4;
/// Bounds [`TransactionSize::setbacks`], so that a size is held for 63 transactions at most.
const MOST_SETBACKS: u32 = 8;

/// What the user has said about writing.
#[derive(Clone, Copy)]
pub struct Writing {
    /// For all statements that allow it, in place of the quickest.
    pub level: Option<Level>,
    /// Messages a second.
    pub most_rate: Option<NonZeroU32>,
    /// Messages in a transaction.
    pub most_messages: Option<NonZeroU32>,
    pub creates_indexes: bool,
}

/// Finds the size of transactions while the stream runs.
pub struct TransactionSize {
    messages: usize,
    ceiling: usize,
    /// Below a size that has failed. It rises again, as the cause may pass.
    bearable: usize,
    /// For how many more transactions `bearable` stays as it is.
    held: u32,
    /// Rises by two with a failure, and falls by one as `bearable` rises. So one failure is soon
    /// forgotten, and a size that keeps failing is tried less and less often.
    setbacks: u32,
    /// Whether nothing has succeeded since the last failure.
    is_failing: bool,
}

impl Writing {
    pub const DEFAULT: Self =
        Self { level: None, most_rate: None, most_messages: None, creates_indexes: false };
}

impl TransactionSize {
    pub fn new(writing: Writing) -> Self {
        // A limited stream writes a little ten times a second, not all at once.
        let by_rate = writing.most_rate.map(|rate| rate.get() / 10);
        let given = by_rate.into_iter().chain(writing.most_messages.map(u32::from)).min();
        let ceiling = given.map_or(limits::TRANSACTION_MESSAGES, |most| most as usize);
        Self { messages: 1, ceiling, bearable: ceiling, held: 0, setbacks: 0, is_failing: false }
    }

    /// Whether a transaction with so many messages takes another batch. It goes up to twice its
    /// size where that ends a backlog, as a small last one would look most of its keys up again.
    pub fn takes_more(&self, messages: usize, lag: usize) -> bool {
        messages < self.messages
            || lag > 0 && messages + lag <= self.bearable.min(2 * self.messages)
    }

    pub fn note(&mut self, messages: usize, time: Duration, written: &Written) {
        let next = match written.fold {
            _ if time > 2 * QUICK => messages / 2,
            _ if time > QUICK => self.messages,
            Some((entities, repetition)) => {
                let wanted = if repetition > REPETITION { MOST_ENTITIES } else { FEW_ENTITIES };
                // What repeats takes no more room in a larger one.
                let fresh = entities as f64 * (1.0 - repetition.min(0.5));
                messages * wanted / (fresh as usize).max(1)
            }
            _ => self.messages.max(messages * GROWTH).min(limits::UNFOLDED_MESSAGES),
        };
        self.is_failing = false;
        if self.held > 0 {
            self.held -= 1;
        } else {
            self.bearable = self.ceiling.min(self.bearable.max(messages) * GROWTH);
            self.setbacks = self.setbacks.saturating_sub(1);
        }
        self.messages = next.min(self.bearable);
    }

    /// A small transaction holds fewer locks, and for less long.
    pub fn note_conflict(&mut self) {
        self.note_too_large(self.messages);
    }

    /// The graph ran out of time or memory on so many messages.
    pub fn note_too_large(&mut self, messages: usize) {
        if !std::mem::replace(&mut self.is_failing, true) {
            self.setbacks = MOST_SETBACKS.min(self.setbacks + 2);
            self.held = (1 << self.setbacks) / 4 - 1;
        }
        self.bearable = self.bearable.min(messages / 2);
        self.messages = self.messages.min(self.bearable);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAST: Duration = Duration::from_millis(10);

    fn size_after(messages: usize, time: Duration, fold: Option<(usize, f64)>) -> usize {
        let mut size = TransactionSize { messages, ..TransactionSize::new(Writing::DEFAULT) };
        let mut written = Written::default();
        written.fold = fold;
        size.note(messages, time, &written);
        size.messages
    }

    #[test]
    fn the_next_size_follows_the_time_and_the_entities_of_the_last() {
        for (case, messages, time, fold, expected) in [
            ("quick", 1000, FAST, None, 4000),
            ("at the limit below level 2", 40_000, FAST, None, limits::UNFOLDED_MESSAGES),
            ("slow", 1000, QUICK + FAST, None, 1000),
            ("very slow", 1000, 2 * QUICK + FAST, None, 500),
            ("two new entities a message", 1000, FAST, Some((2000, 0.0)), FEW_ENTITIES / 2),
            ("keys that repeat", 1000, FAST, Some((2000, 0.5)), MOST_ENTITIES),
            ("hardly any entity", 1000, FAST, Some((1, 0.9)), limits::TRANSACTION_MESSAGES),
        ] {
            assert_eq!(size_after(messages, time, fold), expected, "{case}");
        }
    }

    #[test]
    fn it_stays_below_the_users_limits() {
        let grown = |mut size: TransactionSize| {
            size.note(10_000, FAST, &Written::default());
            size.messages
        };
        let limited = |rate, messages| {
            let most_rate = NonZeroU32::new(rate);
            let most_messages = NonZeroU32::new(messages);
            TransactionSize::new(Writing { most_rate, most_messages, ..Writing::DEFAULT })
        };
        assert_eq!(grown(limited(0, 300)), 300);
        assert_eq!(grown(limited(1000, 300)), 100);
    }

    /// The sizes of so many tries under a backlog, where those that `fail` meet a conflict.
    fn tries(count: usize, fails: impl Fn(usize, usize) -> bool) -> Vec<usize> {
        let mut size = TransactionSize::new(Writing::DEFAULT);
        let mut written = Written::default();
        written.fold = Some((1, 0.9));
        let one = |number| {
            let messages = size.messages.max(1000);
            match fails(number, messages) {
                true => size.note_conflict(),
                false => size.note(messages, FAST, &written),
            }
            messages
        };
        (0..count).map(one).collect()
    }

    #[test]
    fn it_recovers_from_early_conflicts_within_a_few_transactions() {
        assert_eq!(tries(6, |number, _| number == 0), [1000, 1000, 4000, 16_000, 64_000, 200_000]);
        assert_eq!(tries(10, |number, _| number < 5)[9], 200_000);
    }

    #[test]
    fn a_size_that_keeps_failing_is_seldom_tried() {
        let sizes = tries(1000, |_, messages| messages > 30_000);
        let failures = sizes.iter().filter(|messages| **messages > 30_000).count();
        assert!(failures < 50 && sizes[1..].iter().all(|size| *size > 15_000), "{sizes:?}");
    }

    #[test]
    fn a_transaction_grows_to_twice_its_size_only_to_end_a_backlog() {
        let size = TransactionSize { messages: 100, ..TransactionSize::new(Writing::DEFAULT) };
        for (messages, lag, expected) in
            [(99, 0, true), (100, 0, false), (100, 100, true), (100, 101, false)]
        {
            assert_eq!(size.takes_more(messages, lag), expected, "{messages} with {lag} to come");
        }
    }
}
