//! The latest lines of each stream's log. The process's logger feeds it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Result, Tenant};
use crate::{limits, printable};

/// By tenant and stream.
static LOGS: Mutex<BTreeMap<(String, String), VecDeque<LogLine>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    /// Counts up from 1.
    pub number: u64,
    pub time: String,
    pub text: String,
}

pub fn record(tenant: &str, stream: &str, text: &str) {
    let mut logs = LOGS.lock().unwrap();
    let lines = logs.entry((tenant.into(), stream.into())).or_default();
    let number = lines.back().map_or(1, |line| line.number + 1);
    lines.push_back(LogLine {
        number,
        time: format!("{:.3}", jiff::Timestamp::now()),
        text: printable::lines(text, limits::CAUSE_BYTES),
    });
    lines.drain(..lines.len().saturating_sub(limits::STREAM_LOG_LINES));
}

/// With no `stream`, all of the tenant's.
pub(super) fn forget(tenant: &str, stream: Option<&str>) {
    LOGS.lock()
        .unwrap()
        .retain(|key, _| key.0 != tenant || stream.is_some_and(|stream| key.1 != stream));
}

impl Tenant {
    pub(super) fn stream_logs(&self, name: &str, after: u64) -> Result<Vec<LogLine>> {
        self.slot(name)?;
        Ok(LOGS
            .lock()
            .unwrap()
            .get(&(self.name.clone(), name.into()))
            .into_iter()
            .flatten()
            .filter(|line| line.number > after)
            .cloned()
            .collect())
    }
}
