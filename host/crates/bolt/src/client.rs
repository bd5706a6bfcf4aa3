//! A client that sends many requests in one flight.

use std::{io, sync::Arc};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

use super::{Failure, MAGIC, Request, Response, frame, malformed, past_limit};
use crate::Socket;
use crate::limits;
use crate::value::{Map, Value};

/// Requests leave once this much is encoded, so the server works while the rest is.
const WRITE_BYTES: usize = 16 * 1024;

/// After an I/O error, or a flight that was dropped unfinished, drop the connection too.
pub struct Connection {
    input: BufReader<ReadHalf<Box<dyn Socket>>>,
    output: WriteHalf<Box<dyn Socket>>,
}

/// Bounds on what comes back.
#[derive(Clone, Copy)]
pub struct Most {
    pub message_bytes: usize,
    /// All records of a flight, as they are in memory.
    pub record_bytes: usize,
}

impl Most {
    pub const fn each(message_bytes: usize) -> Self {
        Self { message_bytes, record_bytes: usize::MAX }
    }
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
        let from_5_8_down_to_5_0 = [0, 8, 8, 5];
        let only_4_4 = [0, 0, 4, 4];
        socket.write_all(&[MAGIC, from_5_8_down_to_5_0, only_4_4, [0; 4], [0; 4]].concat()).await?;
        socket.flush().await?;
        let too_old = || malformed("the server is older than Neo4j 4.4.12 or Memgraph 2.13");
        let version = match socket.read_u32().await?.to_be_bytes() {
            [0, 0, minor @ 0..=8, major @ 5] | [0, 0, minor @ 4, major @ 4] => (major, minor),
            [0, 0, 0, 0] => return Err(too_old()),
            [b'H', b'T', b'T', b'P'] => {
                return Err(malformed("that port speaks HTTP; Bolt's is usually 7687"));
            }
            _ => {
                return Err(malformed(
                    "that is not a Bolt server, or it wants TLS: try neo4j+s://",
                ));
            }
        };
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
        let logon: Vec<(_, Value)> = match login.cloned() {
            Some((user, password)) => vec![
                ("scheme", "basic".into()),
                ("principal", user.into()),
                ("credentials", password.into()),
            ],
            None => vec![("scheme", "none".into())],
        };
        // With this, Bolt 4 counts a datetime's seconds as Bolt 5 does.
        hello.extend((version.0 == 4).then(|| ("patch_bolt", Value::from_iter(["utc"]))));
        let requests = if version >= (5, 1) {
            vec![Request::Hello(Map::from_iter(hello)), Request::Logon(Map::from_iter(logon))]
        } else {
            vec![Request::Hello(hello.into_iter().chain(logon).collect())]
        };
        let greeting = connection.send(&requests, Most::each(limits::BOLT_GREETING_BYTES)).await?;
        if version.0 == 4
            && greeting.replies.iter().any(|hello| hello.metadata.get("patch_bolt").is_none())
        {
            return Err(too_old());
        }
        Ok((connection, greeting))
    }

    /// After a failure the server has rolled back, and ignores all until [`Request::Reset`].
    pub async fn send(&mut self, requests: &[Request], most: Most) -> io::Result<Flight> {
        let write = async {
            let mut buffer = Vec::new();
            for request in requests {
                request.write(&mut buffer);
                if buffer.len() >= WRITE_BYTES {
                    self.output.write_all(&buffer).await?;
                    buffer.clear();
                }
            }
            self.output.write_all(&buffer).await?;
            self.output.flush().await
        };
        // A server whose replies go unread stops reading, so both must go on at once. If it
        // closes the connection, what it said before explains more than the failed write.
        let write = async {
            let _ = write.await;
            std::future::pending().await
        };
        let mut flight = Flight::default();
        let read = flight.read(&mut self.input, requests.len(), most);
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
        most: Most,
    ) -> io::Result<()> {
        let mut records = Vec::new();
        let mut message = Vec::new();
        let mut record_bytes = 0;
        while unanswered > 0 {
            frame::read(input, &mut message, most.message_bytes).await?;
            match Response::read(&message)? {
                Response::Record(record) => {
                    record_bytes +=
                        record.iter().map(Value::weight).sum::<usize>() + size_of::<Value>();
                    if record_bytes > most.record_bytes {
                        return Err(past_limit("the result", most.record_bytes));
                    }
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
