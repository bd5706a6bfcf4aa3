//! The one place that decides what a failure means.

use crate::message::Message;
use crate::transform::Fault;
use crate::{graph, source};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Graph(#[from] graph::Error),
    #[error(transparent)]
    Transform(#[from] Fault),
    #[error(
        "a transaction conflicted with others {tries} times in a row: {cause}. Nothing is lost; start the stream again"
    )]
    Conflicts { tries: u32, cause: String },
    /// Traced to one message. All before it is committed, and nothing after it.
    #[error("{place}: {cause}")]
    Message { place: String, cause: String, following: String, excerpt: String },
}

pub enum Response {
    /// Start a new session. This is routine.
    Restart,
    /// Start new sessions, a limited number of times.
    Retry(Failure),
    /// Say why, and start new sessions until it passes.
    Wait(Failure),
    Stop(Failure),
}

impl Failure {
    /// Whether some message may be to blame, so that fewer at a time could succeed.
    pub(super) fn may_be_a_message(&self) -> bool {
        matches!(
            self,
            Self::Transform(Fault::Messages { .. })
                | Self::Graph(graph::Error::Statement { .. } | graph::Error::TooLarge(_))
        )
    }

    /// For people, with the ways on for the stream of this name.
    pub fn explain(&self, stream: &str) -> String {
        let Self::Message { following, .. } = self else { return self.to_string() };
        format!(
            "{self}\nAll before this message is committed, and nothing after it. Mend the cause and start the stream again; \
             or first pass over the message, with: sluicebox stream seek {stream} --offset {following}"
        )
    }

    /// Whether waiting may mend it.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Graph(graph::Error::Unavailable(_) | graph::Error::Conflict(_))
                | Self::Source(source::Error::Unavailable(_) | source::Error::NoTopic { .. })
        )
    }

    pub fn suspect(&self) -> Option<usize> {
        if let Self::Transform(Fault::Messages { suspect, .. }) = self { *suspect } else { None }
    }

    pub(super) fn blame(self, message: &Message) -> Self {
        let cause = if matches!(self, Self::Graph(_)) {
            format!("the graph refused it: {self}")
        } else {
            self.to_string()
        };
        Self::Message {
            place: message.place(),
            cause,
            following: message.following(),
            excerpt: message.excerpt(),
        }
    }

    pub(super) fn response(self) -> Response {
        match self {
            Self::Graph(graph::Error::Conflict(_)) => Response::Retry(self),
            Self::Graph(graph::Error::Fenced) => {
                tracing::debug!("starting again from the checkpoints: {self}");
                Response::Restart
            }
            _ if self.is_passing() => Response::Wait(self),
            _ => Response::Stop(self),
        }
    }
}
