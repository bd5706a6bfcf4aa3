//! What a stream has done so far, for whoever watches it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::message::{Partition, Position, Positions};

/// The rate is taken over this long.
const RATE_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Progress(Mutex<State>);

/// All of committed work.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub messages: u64,
    pub statements: u64,
    pub batches: u64,
    pub transactions: u64,
}

#[derive(Default)]
struct State {
    counts: Counts,
    positions: Positions,
    ends: BTreeMap<Arc<Partition>, i64>,
    /// The latest times, and the number of messages committed by each.
    history: VecDeque<(Instant, u64)>,
    trouble: Option<String>,
}

impl Progress {
    pub fn counts(&self) -> Counts {
        self.state().counts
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

    /// What the stream is waiting for, if it is.
    pub fn trouble(&self) -> Option<String> {
        self.state().trouble.clone()
    }

    pub fn waits_for(&self, cause: &impl ToString) {
        let cause = cause.to_string();
        tracing::warn!("{cause}. Nothing is lost; trying again");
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

    pub(super) fn committed(&self, messages: usize, statements: usize) {
        let mut state = self.state();
        state.counts.messages += messages as u64;
        state.counts.statements += statements as u64;
        state.counts.transactions += 1;
        state.note_time();
    }

    pub(super) fn finished_batches(&self, batches: u64) {
        self.state().counts.batches += batches;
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
