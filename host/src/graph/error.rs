//! Whose fault a graph's failure is.

use crate::bolt::Failure;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An outage, or the operator's problem. If COMMIT was sent, it may have succeeded.
    #[error("{0}")]
    Unavailable(String),
    /// The transaction met another one. The same work may succeed at once.
    #[error("{0}")]
    Conflict(Failure),
    /// A checkpoint is not as we left it: another host has it, or the graph was restored.
    #[error("the stream's checkpoint has changed in the graph")]
    Fenced,
    /// The statements or their data are wrong. `write` is the index of the one that failed.
    #[error("{failure}")]
    Statement { failure: Failure, write: Option<usize> },
    /// Out of time or memory. Less work may succeed.
    #[error("{0}")]
    TooLarge(Failure),
    /// Neither waiting nor other messages would help.
    #[error("{0}")]
    Fatal(String),
}

impl Error {
    pub(super) fn classify(failure: Failure, write: Option<usize>) -> Self {
        let code: Vec<_> = failure.code.split('.').skip(1).collect();
        match code[..] {
            _ if failure.code.starts_with("Memgraph.") => super::memgraph::classify(failure, write),
            [_, _, title]
                if title.ends_with("OutOfMemoryError")
                    || title.starts_with("TransactionTimedOut") =>
            {
                Self::TooLarge(failure)
            }
            // What a transaction gets when its time ends while it waits for a lock.
            [
                _,
                "Transaction",
                "DeadlockDetected" | "LockClientStopped" | "Outdated" | "LockAcquisitionTimeout",
            ] => Self::Conflict(failure),
            ["ClientError", "Security", "Forbidden"] => Self::Fatal(format!(
                "the graph's user lacks a right: {failure}. Grant it, or give the stream another user"
            )),
            ["ClientError", "Statement" | "Schema" | "Request" | "Procedure", _]
            | [
                "ClientError",
                "Transaction",
                "TransactionHookFailed" | "ForbiddenDueToTransactionType",
            ]
            | ["DatabaseError", "Statement", "ExecutionFailed"]
            | [_, "General", "StackOverFlowError" | "InvalidArguments"] => {
                Self::Statement { failure, write }
            }
            _ => Self::outage(&failure),
        }
    }

    pub(super) fn outage(failure: &Failure) -> Self {
        Self::Unavailable(format!("the graph cannot take work: {failure} ({})", failure.code))
    }

    /// For a failure of our own statements, which is no message's fault.
    pub(super) fn in_bookkeeping(self) -> Self {
        match self {
            Self::TooLarge(failure) => Self::Conflict(failure),
            Self::Statement { failure, .. } => Self::Unavailable(format!(
                "the graph cannot keep checkpoints: {failure} ({}). Its user must be able to write, and to create a constraint; or use --at-least-once",
                failure.code
            )),
            other => other,
        }
    }
}
