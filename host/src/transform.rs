//! What the pipeline needs of a transform, be it a Wasm module or built in.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::message::dead_letter::{Stage, Verdict};
use crate::value::Map;

pub type Settings = BTreeMap<String, String>;

pub trait Transform: Send + Sync {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault>;

    /// Whether an instance's result can depend on the batches that it had before.
    fn may_keep_state(&self) -> bool {
        true
    }
}

/// May remember earlier batches. Drop it whenever one of its results is thrown away.
pub trait Instance: Send {
    /// Blocks, for no longer than the transform's time limit and that of the schema registry.
    /// Once `stop` is cancelled it may fail at once, and that says nothing about the messages.
    fn apply(
        &mut self,
        messages: &[Message],
        decoder: &Decoder,
        stop: &CancellationToken,
    ) -> Result<Output, Fault>;

    /// What it holds in the sandbox.
    fn memory_bytes(&self) -> usize {
        0
    }
}

/// Every index in it is in range.
#[derive(Default)]
pub struct Output {
    pub queries: Vec<String>,
    pub statements: Vec<Emitted>,
    /// The index of a message, and why it cannot be used.
    pub rejections: Vec<(usize, Verdict)>,
}

pub struct Emitted {
    /// An index into [`Output::queries`].
    pub query: usize,
    pub parameters: Map,
    /// The index of the message that it came from.
    pub origin: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The transform or its settings are wrong, whatever the messages.
    #[error("{0}")]
    Setup(String),
    /// The schema registry is down, or refuses us.
    #[error("{0}")]
    Unavailable(String),
    /// Something in these messages failed. `suspect` is the index of the one to try first.
    #[error("{}", verdict.cause)]
    Messages { suspect: Option<usize>, verdict: Verdict },
    /// These messages, by index and in order, cannot be used. There is at least one.
    #[error("{}", .0[0].1.cause)]
    Rejected(Vec<(usize, Verdict)>),
}

/// Does `work` on each message. Gives those that cannot be used, and fails at an outage.
pub fn each_decoded(
    messages: &[Message],
    mut work: impl FnMut(usize, &Message) -> decode::Result<()>,
) -> Result<Vec<(usize, Verdict)>, Fault> {
    let mut rejections = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        match work(index, message) {
            Ok(()) => {}
            Err(decode::Error::Message(cause)) => {
                rejections.push((index, Verdict { stage: Stage::Decode, cause }))
            }
            Err(decode::Error::Unavailable(cause)) => return Err(Fault::Unavailable(cause)),
        }
    }
    Ok(rejections)
}
