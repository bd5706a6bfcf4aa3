//! Why an operation failed. Where Memgraph's clients match on a text, it starts with that text.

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
    /// Waiting may mend it.
    #[error("{0}")]
    Unavailable(String),
    /// The graph's own answer to a statement.
    #[error("{0}")]
    Graph(bolt::Failure),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{cause:#}"))
    }

    /// `way_on` is what the tenant can do about it.
    pub fn quota(name: &str, value: u32, way_on: &str) -> Self {
        Self::Quota(format!(
            "that is past the tenant's quota {name}, which is {value}. {way_on}, or ask the operator to raise it"
        ))
    }

    pub(super) fn closing() -> Self {
        Self::Unavailable(
            "the service is closing, or the tenant's terms have changed. Connect again".into(),
        )
    }

    pub(super) fn no_stream(name: &str) -> Self {
        Self::NotFound(format!("Couldn't find stream '{name}'. `sluicebox stream list` shows them"))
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
        if failure.is_passing() {
            Self::Unavailable(failure.to_string())
        } else {
            Self::invalid(failure)
        }
    }
}
