//! The latest lines of each stream's log. The process's logger feeds it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::text::printable;

/// What a transform logs while it is tried goes by this name, which no stream can have.
pub(super) const TRIAL: &str = "(test)";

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

/// Deletes a stream's log or, with no `stream`, all of the tenant's logs.
pub(super) fn forget(tenant: &str, stream: Option<&str>) {
    LOGS.lock()
        .unwrap()
        .retain(|key, _| key.0 != tenant || stream.is_some_and(|stream| key.1 != stream));
}

/// What is logged within it goes to this stream's log too.
pub(super) fn span(tenant: &str, stream: &str) -> tracing::Span {
    tracing::error_span!("stream", tenant = %tenant, stream = %stream)
}

/// The lines whose number is above `after`.
pub(super) fn lines(tenant: &str, stream: &str, after: u64) -> Vec<LogLine> {
    let logs = LOGS.lock().unwrap();
    let all = logs.get(&(tenant.into(), stream.into())).into_iter().flatten();
    all.filter(|line| line.number > after).cloned().collect()
}
