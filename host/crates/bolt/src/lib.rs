//! The Bolt protocol: 4.4 to 5.8 as a client, and 4.0 to 5.2 as a server.
//! It knows nothing of streams.

pub mod client;
mod frame;
mod message;
pub mod packstream;
pub mod server;

use sluicebox_limits as limits;
use sluicebox_value as value;
use tokio::io::{AsyncRead, AsyncWrite};

pub use message::{Failure, Portion, Request, Response, Rows};

/// A connection of any kind: TCP, TLS or a Unix socket.
pub trait Socket: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Socket for T {}

const MAGIC: [u8; 4] = [0x60, 0x60, 0xB0, 0x17];

fn past_limit(what: &str, bytes: usize) -> std::io::Error {
    let cause = format!(
        "{what} is past the size limit of {} KiB; send or ask for less at once",
        bytes / 1024
    );
    std::io::Error::new(std::io::ErrorKind::InvalidData, cause)
}

fn malformed(what: impl std::fmt::Display) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, format!("unreadable Bolt data: {what}"))
}
