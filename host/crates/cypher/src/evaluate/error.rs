//! Failures, with the codes that Neo4j gives them.

use std::fmt::Display;

use crate::limits;
use crate::value::Value;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// Neo4j's code without its first part, and a message.
    Failed(&'static str, Box<str>),
    /// Something that Neo4j may well accept.
    Unsupported(Box<str>),
    /// Ends a search whose LIMIT is reached. The projection that raises it also catches it.
    Enough,
}

pub fn fail<T>(code: &'static str, message: impl Display) -> Result<T> {
    Err(Error::Failed(code, message.to_string().into()))
}

pub fn invalid<T>(message: impl Display) -> Result<T> {
    fail("ClientError.Statement.SyntaxError", message)
}

pub fn bad_value<T>(message: impl Display) -> Result<T> {
    fail("ClientError.Statement.ArgumentError", message)
}

pub fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(Error::Unsupported(what.to_string().into()))
}

pub fn wrong_types<T>(operation: impl Display, values: &[Value]) -> Result<T> {
    let types: Vec<_> = values.iter().map(Value::type_name).collect();
    fail(
        "ClientError.Statement.TypeError",
        format_args!("{operation} cannot take {}", types.join(" and ")),
    )
}

pub fn overflow<T>() -> Result<T> {
    fail("ClientError.Statement.ArithmeticError", "the result does not fit a 64-bit integer")
}

/// Call it before making that many rows or list items.
pub fn check_rows(count: usize) -> Result<()> {
    check_size(count, limits::EMBEDDED_ROWS, "rows or list items")
}

pub fn check_text(bytes: usize) -> Result<()> {
    check_size(bytes, limits::EMBEDDED_TEXT_BYTES, "bytes in one text")
}

fn check_size(size: usize, limit: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    fail(
        "ClientError.General.TransactionOutOfMemoryError",
        format_args!("the statement needs more than {limit} {unit}; narrow it down"),
    )
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        bad_value::<()>(message).unwrap_err()
    }
}

impl From<jiff::Error> for Error {
    fn from(error: jiff::Error) -> Self {
        error.to_string().into()
    }
}

impl From<crate::SyntaxError> for Error {
    fn from(error: crate::SyntaxError) -> Self {
        invalid::<()>(format_args!("{error}. If Neo4j accepts this, it is outside the embedded graph's Cypher: see docs/embedded-graph.md")).unwrap_err()
    }
}
