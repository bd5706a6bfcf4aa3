//! Dead letters: messages that could not be written, and why.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::message::Message;

/// Where a message failed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Decode,
    Transform,
    Policy,
    Graph,
    /// Its statement's MATCH found nothing.
    Match,
}

/// Why a message cannot be used.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub stage: Stage,
    pub cause: String,
}

#[derive(Clone, Debug)]
pub struct DeadLetter {
    pub message: Message,
    pub verdict: Verdict,
    /// How long its last failure took.
    pub effort: Duration,
}

/// Its place and its cause.
impl std::fmt::Display for DeadLetter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.message.place(), self.verdict.cause)
    }
}
