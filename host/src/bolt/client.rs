//! A client that sends many requests in one flight.

use std::{io, sync::Arc};

use tokio::io::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, WriteHalf,
};

use super::{Failure, MAGIC, Request, Response, frame, malformed};
use crate::value::{Map, Value};

/// Requests leave once this much is encoded, so the server works while the rest is.
const WRITE_BYTES: usize = 16 * 1024;

pub trait Socket: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Socket for T {}

/// After an I/O error, or a flight that was dropped unfinished, drop the connection too.
pub struct Connection {
    input: BufReader<ReadHalf<Box<dyn Socket>>>,
    output: WriteHalf<Box<dyn Socket>>,
}

/// The answer to a request that succeeded.
#[derive(Debug, Default)]
pub struct Reply {
    pub metadata: Map,
    pub records: Vec<Arc<[Value]>>,
}

/// A reply for each request up to the first that failed, if one did.
#[derive(Debug, Default)]
pub struct Flight {
    pub replies: Vec<Reply>,
    pub failure: Option<Failure>,
}

impl Connection {
    /// Agrees on a version and logs on, as a user with a password if `login` is given. The flight
    /// holds the server's greeting, or its refusal. With the address that it was `routed_to`, a
    /// cluster member that is not the leader forwards our writes.
    pub async fn open(
        mut socket: Box<dyn Socket>,
        routed_to: Option<&str>,
        login: Option<&(String, String)>,
    ) -> io::Result<(Self, Flight)> {
        let from_5_8_down_to_5_1 = [0, 7, 8, 5];
        socket.write_all(&[MAGIC, from_5_8_down_to_5_1, [0; 4], [0; 4], [0; 4]].concat()).await?;
        match socket.read_u32().await?.to_be_bytes() {
            [0, 0, 1..=8, 5] => {}
            [0, 0, 0, 0] => {
                return Err(malformed("the server is older than Neo4j 5.5 or Memgraph 2.13"));
            }
            [b'H', b'T', b'T', b'P'] => {
                return Err(malformed("that port speaks HTTP; Bolt's is usually 7687"));
            }
            _ => return Err(malformed("that is not a Bolt server")),
        }
        let (input, output) = tokio::io::split(socket);
        let mut connection = Self { input: BufReader::new(input), output };

        let agent = concat!("sluicebox/", env!("CARGO_PKG_VERSION"));
        let mut hello = vec![
            ("user_agent", agent.into()),
            ("bolt_agent", Map::from([("product", agent.into())]).into()),
            ("notifications_minimum_severity", "OFF".into()),
        ];
        hello.extend(
            routed_to.map(|address| ("routing", Map::from([("address", address.into())]).into())),
        );
        let logon = match login.cloned() {
            Some((user, password)) => [
                ("scheme", "basic".into()),
                ("principal", user.into()),
                ("credentials", password.into()),
            ]
            .into(),
            None => [("scheme", "none".into())].into(),
        };
        let greeting = connection
            .send(&[Request::Hello(hello.into_iter().collect()), Request::Logon(logon)])
            .await?;
        Ok((connection, greeting))
    }

    /// After a failure the server has rolled back, and ignores all until [`Request::Reset`].
    pub async fn send(&mut self, requests: &[Request]) -> io::Result<Flight> {
        let write = async {
            let mut buffer = Vec::new();
            for request in requests {
                request.write(&mut buffer);
                if buffer.len() >= WRITE_BYTES {
                    self.output.write_all(&buffer).await?;
                    buffer.clear();
                }
            }
            self.output.write_all(&buffer).await
        };
        // A server whose replies go unread stops reading, so both must go on at once. If it
        // closes the connection, what it said before explains more than the failed write.
        let write = async {
            let _ = write.await;
            std::future::pending().await
        };
        let mut flight = Flight::default();
        let read = flight.read(&mut self.input, requests.len());
        let outcome = tokio::select! { biased; never = write => never, outcome = read => outcome };
        match outcome {
            Err(error) if flight.failure.is_none() => Err(error),
            _ => Ok(flight),
        }
    }
}

impl Flight {
    async fn read(
        &mut self,
        input: &mut (impl AsyncRead + Unpin),
        mut unanswered: usize,
    ) -> io::Result<()> {
        let (mut records, mut message) = (Vec::new(), Vec::new());
        while unanswered > 0 {
            frame::read(input, &mut message, crate::limits::BOLT_MESSAGE_BYTES).await?;
            match Response::read(&message)? {
                Response::Record(record) => {
                    records.push(record);
                    continue;
                }
                Response::Success(metadata) => {
                    self.replies.push(Reply { metadata, records: std::mem::take(&mut records) });
                }
                Response::Failure(failure) => _ = self.failure.get_or_insert(failure),
                Response::Ignored if self.failure.is_some() => {}
                Response::Ignored => return Err(io::Error::other("the server ignored a request")),
            }
            unanswered -= 1;
        }
        Ok(())
    }
}
