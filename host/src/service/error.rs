//! Why an operation failed. Where Memgraph's clients match on a text, it starts with that text.

use crate::text::advice::{Advised, Explanation, NextStep};
use crate::{bolt, graph, source, stream};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the token is missing or wrong, or has been revoked or has expired. Ask an administrator for one; the first is in admin.token in the service's data folder"
    )]
    Unauthorized,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Quota(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is fine, but not in this state.
    #[error("{0}")]
    Conflict(String),
    /// The definition is not what the caller took it to be.
    #[error("{0}")]
    Stale(String),
    /// Waiting may mend it.
    #[error("{0}")]
    Unavailable(String),
    /// The graph's own answer to a statement.
    #[error("{0}")]
    Graph(bolt::Failure),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
    /// One of the others, whose text ends with this step.
    #[error("{0}")]
    Advised(Box<Error>, NextStep),
}

impl Error {
    pub fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{cause:#}"))
    }

    pub(super) fn advised(kind: fn(String) -> Self, advised: Advised) -> Self {
        kind(advised.to_string()).with(Some(advised.next))
    }

    pub(super) fn not_found(cause: impl ToString, next: NextStep) -> Self {
        Self::advised(Self::NotFound, next.after(cause))
    }

    /// Attaches a next step. The error's text must already end with the step's.
    pub(super) fn with(self, next: Option<NextStep>) -> Self {
        next.into_iter().fold(self, |error, next| Self::Advised(error.into(), next))
    }

    /// Match on this, and not on the error itself.
    pub fn kind(&self) -> &Self {
        if let Self::Advised(error, _) = self { error } else { self }
    }

    pub fn next_step(&self) -> Option<NextStep> {
        if let Self::Advised(_, next) = self { Some(next.clone()) } else { None }
    }

    pub fn explanation(&self) -> Explanation {
        Explanation::new(&self.to_string(), self.next_step())
    }

    /// `way_on` is what the tenant can do about it.
    pub fn quota(name: &str, value: u32, way_on: &str) -> Self {
        Self::Quota(format!(
            "that is past the tenant's quota {name}, which is {value}. {way_on}, or ask the operator to raise it"
        ))
    }

    pub(super) fn closing() -> Self {
        Self::Unavailable(
            "the service is closing, or the tenant's settings have changed. Connect again".into(),
        )
    }

    pub(super) fn no_stream(name: &str) -> Self {
        Self::not_found(format!("Couldn't find stream '{name}'"), NextStep::list("stream"))
    }
}

impl From<graph::Error> for Error {
    fn from(error: graph::Error) -> Self {
        match error {
            graph::Error::Statement { failure, .. }
            | graph::Error::Conflict(failure)
            | graph::Error::TooLarge(failure) => Self::Graph(failure),
            graph::Error::Fatal(cause) => Self::Invalid(cause),
            graph::Error::Unavailable(_) | graph::Error::Fenced => {
                Self::Unavailable(error.to_string())
            }
        }
    }
}

impl From<source::Error> for Error {
    fn from(error: source::Error) -> Self {
        stream::Failure::from(error).into()
    }
}

impl From<stream::Failure> for Error {
    fn from(failure: stream::Failure) -> Self {
        match failure {
            stream::Failure::Source(source::Error::Gap(gap)) => Self::advised(Self::Invalid, gap),
            _ if failure.is_passing() => Self::Unavailable(failure.to_string()),
            _ => Self::invalid(failure),
        }
    }
}
