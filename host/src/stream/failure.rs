//! Chooses whether a failure means restarting, retrying, waiting or stopping.

use crate::message::dead_letter::{DeadLetter, Stage, Verdict};
use crate::text::advice::NextStep;
use crate::text::printable;
use crate::transform::Fault;
use crate::{graph, limits, source};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Graph(#[from] graph::Error),
    #[error(transparent)]
    Transform(#[from] Fault),
    #[error(
        "a transaction was rolled back {tries} times in a row: {cause}. Nothing is lost; start the stream again"
    )]
    Conflicts { tries: u32, cause: String },
    /// Level 2 cannot take the statement with this index, so the graph may refuse it too.
    #[error("a statement may fail")]
    Unfoldable(usize),
    /// The statements with these indexes found nothing, and the stream makes dead letters of such messages.
    #[error("its statement's MATCH found nothing")]
    Unmatched(Vec<usize>),
    /// Traced to one message. All before it is committed, and nothing after it.
    #[error("{0}")]
    Message(Box<DeadLetter>),
    #[error(
        "nearly all of the latest messages became dead letters, so the transform or the graph is likely at fault"
    )]
    Flood,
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
            Self::Transform(Fault::Messages { .. } | Fault::Rejected(_))
                | Self::Graph(graph::Error::Statement { .. } | graph::Error::TooLarge(_))
                | Self::Unfoldable(_)
                | Self::Unmatched(_)
        )
    }

    /// For people. It ends with its next step, for the stream of this name.
    pub fn explain(&self, stream: &str) -> String {
        match (self, self.next_step(stream)) {
            (Self::Message(_), Some(next)) => {
                format!(
                    "{self}\nAll before this message is committed, and nothing after it. {next}"
                )
            }
            (Self::Flood, Some(next)) => format!("{self}\nNothing is lost. {next}"),
            _ => self.to_string(),
        }
    }

    pub fn next_step(&self, stream: &str) -> Option<NextStep> {
        match self {
            Self::Message(_) => Some(NextStep::Skip { stream: stream.into() }),
            Self::Flood => Some(NextStep::ReviewDeadLetters { stream: stream.into() }),
            Self::Source(source::Error::Gap(advised)) => Some(advised.next.clone()),
            _ => None,
        }
    }

    /// Whether waiting may mend it.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Graph(graph::Error::Unavailable(_) | graph::Error::Conflict(_))
                | Self::Source(
                    source::Error::Unavailable(_)
                        | source::Error::Login(_)
                        | source::Error::NoTopic { .. }
                )
                | Self::Transform(Fault::Unavailable(_))
        )
    }

    /// The index of the message to try first.
    pub(super) fn suspect(&self) -> Option<usize> {
        match self {
            Self::Transform(Fault::Messages { suspect, .. }) => *suspect,
            Self::Transform(Fault::Rejected(all)) => all.first().map(|(index, _)| *index),
            _ => None,
        }
    }

    /// The messages that are known to be at fault.
    pub(super) fn named(&self) -> Vec<(usize, Verdict)> {
        if let Self::Transform(Fault::Rejected(all)) = self { all.clone() } else { Vec::new() }
    }

    /// For the message that it is traced to.
    pub(super) fn verdict(&self) -> Verdict {
        match self {
            Self::Transform(Fault::Messages { verdict, .. }) => verdict.clone(),
            Self::Unmatched(_) => Verdict { stage: Stage::Match, cause: self.to_string() },
            _ => {
                let cause =
                    printable::lines(&format!("the graph refused it: {self}"), limits::CAUSE_BYTES);
                Verdict { stage: Stage::Graph, cause }
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bolt;

    #[test]
    fn each_failure_has_its_response_and_an_outage_blames_no_message() {
        let refusal = || bolt::Failure::new("Neo.Any", "refused");
        let statement = graph::Error::Statement { failure: refusal(), write: None };
        let gap = source::Error::Gap(NextStep::seek("beginning").after("lost"));
        let table: [(Failure, _, _); _] = [
            (source::Error::Unavailable("down".into()).into(), "wait", false),
            (source::Error::Login("refused".into()).into(), "wait", false),
            (gap.into(), "stop", false),
            (graph::Error::Unavailable("down".into()).into(), "wait", false),
            (graph::Error::Conflict(refusal()).into(), "retry", false),
            (graph::Error::Fenced.into(), "restart", false),
            (graph::Error::TooLarge(refusal()).into(), "stop", true),
            (statement.into(), "stop", true),
            (Fault::Unavailable("no registry".into()).into(), "wait", false),
            (Fault::Setup("a wrong setting".into()).into(), "stop", false),
            (Failure::Unmatched(vec![0]), "stop", true),
            (Failure::Flood, "stop", false),
        ];
        for (failure, expected, may_be_a_message) in table {
            let case = format!("{failure:?}");
            assert_eq!(failure.may_be_a_message(), may_be_a_message, "{case}");
            let response = match failure.response() {
                Response::Restart => "restart",
                Response::Retry(_) => "retry",
                Response::Wait(_) => "wait",
                Response::Stop(_) => "stop",
            };
            assert_eq!(response, expected, "{case}");
        }
    }
}
