//! Messages cut into chunks.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::past_limit;

pub fn write(message: &[u8], output: &mut Vec<u8>) {
    for chunk in message.chunks(u16::MAX.into()) {
        output.extend((chunk.len() as u16).to_be_bytes());
        output.extend_from_slice(chunk);
    }
    output.extend([0, 0]);
}

/// Replaces `message` with the next one, passing over keep-alives.
pub async fn read(
    input: &mut (impl AsyncRead + Unpin),
    message: &mut Vec<u8>,
    most_bytes: usize,
) -> io::Result<()> {
    message.clear();
    loop {
        let start = message.len();
        let length = usize::from(input.read_u16().await?);
        if length == 0 && start > 0 {
            return Ok(());
        }
        if start + length > most_bytes {
            return Err(past_limit("a message", most_bytes));
        }
        message.resize(start + length, 0);
        input.read_exact(&mut message[start..]).await?;
    }
}
