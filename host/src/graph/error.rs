//! Whose fault a graph's failure is.

use crate::bolt::Failure;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An outage, or the operator's problem. If COMMIT was sent, it may have succeeded.
    #[error("{0}")]
    Unavailable(String),
    /// The transaction met another one, or a fault inside the server. The same work may succeed at
    /// once, so it is tried a limited number of times.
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
    /// Only the codes that are listed here as outages are waited for without end.
    pub(super) fn classify(failure: Failure, write: Option<usize>) -> Self {
        if failure.is_memgraphs() {
            return super::memgraph::classify(failure, write);
        }
        let code: Vec<_> = failure.code.split('.').skip(1).collect();
        match code[..] {
            [_, _, title]
                if title.ends_with("OutOfMemoryError")
                    || title.starts_with("TransactionTimedOut") =>
            {
                Self::TooLarge(failure)
            }
            // `LockClientStopped` is what a transaction gets when its time ends while it waits.
            [
                _,
                "Transaction",
                "DeadlockDetected" | "LockClientStopped" | "Outdated" | "LockAcquisitionTimeout",
            ] => Self::Conflict(failure),
            ["ClientError", "Security", "Forbidden"] => Self::forbidden(&failure),
            ["ClientError", "Statement" | "Schema" | "Request" | "Procedure" | "Data", _]
            | [
                "ClientError",
                "Transaction",
                "TransactionHookFailed" | "ForbiddenDueToTransactionType",
            ]
            | ["DatabaseError", "Statement", "ExecutionFailed"]
            | [_, "General", "StackOverFlowError" | "InvalidArguments"] => {
                Self::Statement { failure, write }
            }
            ["TransientError", _, _]
            | ["ClientError", "Cluster", "NotALeader"]
            | ["ClientError", "Database", "DatabaseNotFound"]
            | ["ClientError", "Transaction", "Terminated"]
            | [
                "ClientError",
                "General",
                "ForbiddenOnReadOnlyDatabase" | "WriteOnReadOnlyAccessDatabase",
            ]
            | [
                "ClientError",
                "Security",
                "Unauthorized"
                | "AuthenticationRateLimit"
                | "AuthorizationExpired"
                | "CredentialsExpired"
                | "TokenExpired",
            ]
            | [
                "DatabaseError",
                "Transaction",
                "TransactionStartFailed" | "TransactionCommitFailed" | "TransactionLogError",
            ] => Self::outage(&failure),
            ["DatabaseError", _, _] => Self::Conflict(failure),
            _ => Self::unknown(&failure),
        }
    }

    pub(super) fn forbidden(failure: &Failure) -> Self {
        Self::Fatal(format!(
            "the graph's user lacks a right: {failure}. Grant it, or give the stream another user"
        ))
    }

    fn unknown(failure: &Failure) -> Self {
        Self::Fatal(format!(
            "the graph refused the work: {failure} ({}). Nothing is lost. Mend the cause, and start the stream again",
            failure.code
        ))
    }

    pub(super) fn outage(failure: &Failure) -> Self {
        Self::Unavailable(format!("the graph cannot take work: {failure} ({})", failure.code))
    }

    /// For a failure of our own statements, which is no message's fault.
    pub(super) fn in_bookkeeping(self) -> Self {
        match self {
            Self::TooLarge(failure) => Self::Conflict(failure),
            Self::Statement { failure, .. } if failure.code.contains(".DatabaseError.") => {
                Self::Conflict(failure)
            }
            Self::Statement { failure, .. } => Self::Fatal(format!(
                "the graph cannot keep checkpoints: {failure} ({}). Its user must be able to write, and to create a constraint; or use --at-least-once",
                failure.code
            )),
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_codes_are_retried() {
        for (code, expected) in [
            ("Neo.TransientError.General.DatabaseUnavailable", "wait"),
            ("Neo.ClientError.Cluster.NotALeader", "wait"),
            ("Neo.ClientError.Security.CredentialsExpired", "wait"),
            ("Neo.DatabaseError.Transaction.TransactionCommitFailed", "wait"),
            ("Neo.TransientError.Transaction.DeadlockDetected", "retry"),
            ("Neo.DatabaseError.General.UnknownError", "retry"),
            ("Neo.TransientError.General.MemoryPoolOutOfMemoryError", "shrink"),
            ("Neo.ClientError.Data.DataUnsupportedByStoreFormat", "message"),
            ("Neo.ClientError.Schema.ConstraintValidationFailed", "message"),
            ("Neo.ClientError.Security.Forbidden", "stop"),
            ("Neo.ClientError.Transaction.SomethingNew", "stop"),
            ("Neo.ClientError.Something.New", "stop"),
            ("", "stop"),
        ] {
            let response = match Error::classify(Failure::new(code, "why"), None) {
                Error::Unavailable(_) => "wait",
                Error::Conflict(_) => "retry",
                Error::TooLarge(_) => "shrink",
                Error::Statement { .. } => "message",
                Error::Fatal(_) | Error::Fenced => "stop",
            };
            assert_eq!(response, expected, "{code}");
        }
    }

    #[test]
    fn a_refusal_of_our_own_statement_stops_the_stream() {
        let failure = Failure::new("Neo.ClientError.Schema.ConstraintValidationFailed", "why");
        assert!(matches!(Error::classify(failure, None).in_bookkeeping(), Error::Fatal(_)));
    }
}
