//! What a stream has done so far, for whoever watches it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::Plans;
use crate::cypher::{MissingIndex, Shape};
use crate::message::{Partition, Position, Positions};

/// The rate is taken over this long.
const RATE_TIME: Duration = Duration::from_secs(5);

/// So many in a row that change nothing are more than a filter at work.
const FRUITLESS_MESSAGES: u64 = 100;

#[derive(Default)]
pub struct Progress(Mutex<State>);

/// All of committed work.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub messages: u64,
    pub statements: u64,
    pub batches: u64,
    pub transactions: u64,
    /// The statements that were sent at levels 0, 1 and 2.
    pub levels: [u64; 3],
    /// The messages that became dead letters.
    pub dead_letters: u64,
    /// The statements that wrote less or nothing, as a MATCH found nothing.
    pub unmatched: u64,
}

/// What it has cost, committed or not.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub bytes_read: u64,
    pub retries: u64,
    pub transforming: Duration,
    pub transform_cpu: Duration,
    /// In bytes, after the latest batch.
    pub transform_memory: usize,
    pub writing: Duration,
    pub committing: Duration,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.messages += more.messages;
        self.statements += more.statements;
        self.batches += more.batches;
        self.dead_letters += more.dead_letters;
        self.unmatched += more.unmatched;
        self.transactions += more.transactions;
        self.levels = [0, 1, 2].map(|level| self.levels[level] + more.levels[level]);
    }
}

#[derive(Default)]
struct State {
    counts: Counts,
    /// Since the graph last changed.
    fruitless: Counts,
    effort: Effort,
    positions: Positions,
    ends: BTreeMap<Arc<Partition>, i64>,
    /// The latest times, and the number of messages committed by each.
    history: VecDeque<(Instant, u64)>,
    trouble: Option<String>,
    plans: Plans,
    missing_indexes: IndexMap<MissingIndex, String>,
}

impl Progress {
    pub fn counts(&self) -> Counts {
        self.state().counts
    }

    pub fn effort(&self) -> Effort {
        self.state().effort
    }

    /// What its transactions have taken, from their first write to their commit.
    pub fn commit_time(&self) -> Duration {
        let effort = self.effort();
        effort.writing + effort.committing
    }

    /// Ends the [`Self::notice`], as when dead letters have been written after all.
    pub fn has_changed_graph(&self) {
        self.state().fruitless = Counts::default();
    }

    pub(super) fn spend(&self, add: impl FnOnce(&mut Effort)) {
        add(&mut self.state().effort);
    }

    /// Messages a second, lately.
    pub fn rate(&self) -> u64 {
        let state = self.state();
        let earliest = state
            .history
            .iter()
            .rfind(|(time, _)| time.elapsed() > RATE_TIME)
            .or(state.history.front());
        earliest.map_or(0.0, |(time, messages)| {
            (state.counts.messages - messages) as f64 / time.elapsed().min(RATE_TIME).as_secs_f64()
        }) as u64
    }

    /// This host's partitions, each with its position and about how many messages follow it.
    pub fn partitions(&self) -> Vec<(Arc<Partition>, Position, Option<u64>)> {
        let state = self.state();
        let lag = |partition, position: &Position| {
            state.ends.get(partition).map(|end| (end - position.next).max(0) as u64)
        };
        state
            .positions
            .iter()
            .map(|(partition, position)| (partition.clone(), *position, lag(partition, position)))
            .collect()
    }

    /// Says so if messages arrive and nothing is written.
    pub fn notice(&self) -> Option<String> {
        let (all, Counts { messages, statements, dead_letters, .. }) = {
            let state = self.state();
            (state.counts.messages, state.fruitless)
        };
        let cause = match statements {
            _ if messages < all.clamp(1, FRUITLESS_MESSAGES) => return None,
            _ if dead_letters == messages => "each became a dead letter. See those for the cause",
            0 => "the transform gave no statement. Test it on the latest messages",
            _ => {
                "a MATCH finds nothing, or the graph has it all already. Check that the nodes which the statements look for exist"
            }
        };
        let latest = if messages == 1 { "message".into() } else { format!("{messages} messages") };
        Some(format!("the latest {latest} changed nothing in the graph: {cause}"))
    }

    /// What the stream is waiting for, if it is.
    pub fn trouble(&self) -> Option<String> {
        self.state().trouble.clone()
    }

    pub fn waits_for(&self, cause: &impl ToString) {
        let cause = cause.to_string();
        tracing::warn!(code = "waiting", "{cause}. Nothing is lost; trying again");
        self.state().trouble = Some(cause);
    }

    pub(super) fn began_session(&self) {
        let mut state = self.state();
        (state.positions, state.trouble) = Default::default();
        state.note_time();
    }

    pub(super) fn saw_ends(&self, ends: BTreeMap<Arc<Partition>, i64>) {
        self.state().ends = ends;
    }

    pub(super) fn moved(&self, positions: &Positions) {
        self.state().positions.extend(positions.clone());
    }

    pub(super) fn add(&self, counts: Counts, has_changed: bool) {
        let mut state = self.state();
        state.counts += counts;
        state.fruitless += counts;
        if has_changed {
            state.fruitless = Counts::default();
        }
        state.note_time();
    }

    pub fn with_plans<T>(&self, action: impl FnOnce(&mut Plans) -> T) -> T {
        action(&mut self.state().plans)
    }

    /// Each with the command that makes it.
    pub fn missing_indexes(&self) -> IndexMap<MissingIndex, String> {
        self.state().missing_indexes.clone()
    }

    pub(super) fn misses_index(&self, index: MissingIndex, command: String) {
        self.state().missing_indexes.insert(index, command);
    }

    pub fn keep_missing_indexes(&self, is_missing: impl Fn(&Shape) -> bool) {
        self.state().missing_indexes.retain(|index, _| is_missing(&index.shape));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl State {
    fn note_time(&mut self) {
        self.history.push_back((Instant::now(), self.counts.messages));
        while self.history.get(1).is_some_and(|(time, _)| time.elapsed() > RATE_TIME) {
            self.history.pop_front();
        }
    }
}
