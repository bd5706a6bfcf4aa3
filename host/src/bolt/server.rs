//! The server's end of a connection.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};

use super::{MAGIC, Request, Response, client::Socket, frame, malformed};

pub struct Peer<S> {
    socket: BufReader<S>,
    message: Vec<u8>,
    unsent: Vec<u8>,
}

impl<S: Socket> Peer<S> {
    /// Agrees on Bolt 5.4.
    pub async fn accept(mut socket: S) -> io::Result<Self> {
        let mut greeting = [0; 20];
        socket.read_exact(&mut greeting).await?;
        let offers = |offer: &[u8]| {
            offer[3] == 5 && (offer[2].saturating_sub(offer[1])..=offer[2]).contains(&4)
        };
        if greeting[..4] != MAGIC || !greeting[4..].chunks(4).any(offers) {
            return Err(malformed("the client does not offer Bolt 5.4"));
        }
        socket.write_all(&[0, 0, 4, 5]).await?;
        Ok(Self {
            socket: BufReader::with_capacity(1 << 16, socket),
            message: Vec::new(),
            unsent: Vec::new(),
        })
    }

    pub async fn request(&mut self) -> io::Result<Request> {
        // While a flight is still arriving, its responses can leave together.
        if self.socket.buffer().is_empty() || self.unsent.len() > 1 << 16 {
            self.flush().await?;
        }
        frame::read(&mut self.socket, &mut self.message).await?;
        Request::read(&self.message)
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&std::mem::take(&mut self.unsent)).await
    }

    /// Queues a response. It leaves before the server next waits for a request.
    pub fn respond(&mut self, response: Response) {
        response.write(&mut self.unsent);
    }
}
