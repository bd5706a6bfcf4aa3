//! The latest lines of each stream's log. The process's logger feeds it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Result, Service};
use crate::limits;

static LOGS: Mutex<BTreeMap<String, VecDeque<LogLine>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    /// Counts up from 1.
    pub number: u64,
    pub time: String,
    pub text: String,
}

pub fn record(stream: &str, text: &str) {
    let mut logs = LOGS.lock().unwrap();
    let lines = logs.entry(stream.into()).or_default();
    let number = lines.back().map_or(1, |line| line.number + 1);
    lines.push_back(LogLine {
        number,
        time: format!("{:.3}", jiff::Timestamp::now()),
        text: text.into(),
    });
    lines.drain(..lines.len().saturating_sub(limits::STREAM_LOG_LINES));
}

pub(super) fn forget(stream: &str) {
    LOGS.lock().unwrap().remove(stream);
}

impl Service {
    pub fn stream_logs(&self, name: &str, after: u64) -> Result<Vec<LogLine>> {
        self.slot(name)?;
        Ok(LOGS
            .lock()
            .unwrap()
            .get(name)
            .into_iter()
            .flatten()
            .filter(|line| line.number > after)
            .cloned()
            .collect())
    }
}
