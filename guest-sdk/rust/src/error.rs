//! Why a message, a batch or the settings could not be used.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error converts into this with `?`. From a function over one message, it rejects that
/// message. From a function over the batch, make it with [`crate::Message::reject`] to name one.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub(crate) reason: String,
    pub(crate) blame: Blame,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Blame {
    Batch,
    Message(u32),
    Settings,
}

impl Error {
    pub fn new(reason: impl fmt::Display) -> Self {
        Self::blaming(Blame::Batch, reason)
    }

    pub(crate) fn blaming(blame: Blame, reason: impl fmt::Display) -> Self {
        let reason = reason.to_string();
        Self { reason, blame }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
