//! The server's end of a connection: the protocol's states, around a [`Backend`].

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};

use super::{Failure, MAGIC, Portion, Request, Response, Rows, frame, malformed};
use crate::Socket;
use crate::limits;
use crate::value::{Map, Value};

/// Major and minor, best first.
const VERSIONS: [(u8, u8); 8] = [(5, 2), (5, 1), (5, 0), (4, 4), (4, 3), (4, 2), (4, 1), (4, 0)];
/// Neo4j's drivers refuse a server whose name starts otherwise.
const AGENT: &str = concat!("Neo4j/v5.26.0 compatible - Sluicebox/", env!("CARGO_PKG_VERSION"));

pub type Result<T> = std::result::Result<T, Failure>;

/// After any failure, [`Self::rollback`] is called.
#[expect(
    async_fn_in_trait,
    reason = "one server needs futures that are `Send`, and the other cannot give them"
)]
pub trait Backend {
    fn log_on(&mut self, login: &Map) -> Result<()>;
    async fn begin(&mut self, options: &Map) -> Result<()>;
    async fn run(&mut self, query: &Arc<str>, parameters: Map, options: &Map) -> Result<Rows>;
    async fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);
    /// The largest request, once the client has logged on.
    fn request_bytes(&self) -> usize {
        limits::BOLT_MESSAGE_BYTES
    }
    /// Awaited between requests. It ends the connection, with this as the last word.
    async fn interruption(&self, has_unread_result: bool) -> Failure;
}

/// Records that the client has yet to take, and the statement's counts.
type Unread = (VecDeque<Arc<[Value]>>, Map);

struct Peer<S> {
    socket: BufReader<S>,
    version: (u8, u8),
    unsent: Vec<u8>,
    /// How much of `unsent` has left.
    sent: usize,
    logged_on: bool,
    failed: bool,
    results: BTreeMap<i64, Unread>,
}

pub async fn serve(mut socket: impl Socket, mut backend: impl Backend) -> io::Result<()> {
    let mut greeting = [0; 20];
    tokio::time::timeout(limits::CONNECT_TIME, socket.read_exact(&mut greeting)).await??;
    let fitting = |offer: &[u8]| {
        VERSIONS.into_iter().find(|(major, minor)| {
            offer[3] == *major && (offer[2].saturating_sub(offer[1])..=offer[2]).contains(minor)
        })
    };
    let version = greeting
        .strip_prefix(&MAGIC)
        .and_then(|offers| offers.chunks(4).find_map(fitting))
        .unwrap_or_default();
    socket.write_all(&[0, 0, version.1, version.0]).await?;
    socket.flush().await?;
    if version.0 == 0 {
        return Err(malformed("the client offers no Bolt version from 4.0 to 5.2"));
    }

    let socket = BufReader::with_capacity(1 << 16, socket);
    let mut peer = Peer {
        socket,
        version,
        unsent: Vec::new(),
        sent: 0,
        logged_on: false,
        failed: false,
        results: BTreeMap::new(),
    };
    let last_word = loop {
        let has_unread_result = !peer.results.is_empty();
        let request = tokio::select! {
            biased;
            failure = backend.interruption(has_unread_result) => break failure,
            request = peer.request(backend.request_bytes()) => request,
        };
        let request = match request {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                break Failure::new("Neo.ClientError.Request.Invalid", error);
            }
            request => request?,
        };
        let response = match request {
            Request::Goodbye => return Ok(()),
            _ if peer.failed && !matches!(request, Request::Reset) => Response::Ignored,
            request => match peer.answer(request, &mut backend).await {
                Ok(metadata) => Response::Success(metadata),
                Err(failure) if !peer.logged_on => break failure,
                Err(failure) => {
                    backend.rollback();
                    peer.failed = true;
                    peer.results = BTreeMap::new();
                    Response::Failure(failure)
                }
            },
        };
        peer.respond(response);
    };
    backend.rollback();
    peer.respond(Response::Failure(last_word));
    tokio::time::timeout(limits::CONNECT_TIME, peer.flush()).await?
}

impl<S: Socket> Peer<S> {
    async fn answer(&mut self, request: Request, backend: &mut impl Backend) -> Result<Map> {
        match (request, self.logged_on) {
            (Request::Hello(hello), false) => {
                if self.version < (5, 1) {
                    backend.log_on(&hello)?;
                    self.logged_on = true;
                }
                return Ok([("server", AGENT.into()), ("connection_id", "bolt".into())].into());
            }
            (Request::Logon(login), false) => {
                backend.log_on(&login)?;
                self.logged_on = true;
            }
            (request @ (Request::Reset | Request::Rollback | Request::Logoff), true) => {
                backend.rollback();
                self.failed = false;
                self.results = BTreeMap::new();
                self.logged_on = !matches!(request, Request::Logoff);
            }
            (Request::Begin(options), true) => backend.begin(&options).await?,
            (Request::Commit, true) => {
                self.results.clear();
                backend.commit().await?;
            }
            (Request::Run { .. }, true) if self.results.len() >= limits::UNREAD_RESULTS => {
                let cause = format_args!(
                    "{} results are open; read or discard one first",
                    limits::UNREAD_RESULTS
                );
                return Err(Failure::new("Neo.ClientError.Request.Invalid", cause));
            }
            (Request::Run { query, parameters, extra }, true) => {
                let Rows { columns, records, changes } =
                    backend.run(&query, parameters, &extra).await?;
                let number = self.results.last_key_value().map_or(0, |(number, _)| number + 1);
                self.results.insert(number, (records.into(), changes));
                return Ok(
                    [("fields", columns.into_iter().collect()), ("qid", number.into())].into()
                );
            }
            (Request::Pull(portion), true) => return self.take(portion, true),
            (Request::Discard(portion), true) => return self.take(portion, false),
            (Request::Route { context, .. }, true) => {
                let here = |role: &str| {
                    Map::from([
                        ("role", role.into()),
                        ("addresses", Value::from_iter([context.field("address").clone()])),
                    ])
                };
                let table = [
                    ("ttl", Value::Int(300)),
                    ("db", "neo4j".into()),
                    ("servers", ["WRITE", "READ", "ROUTE"].into_iter().map(here).collect()),
                ];
                return Ok([("rt", Map::from(table).into())].into());
            }
            _ => return Err(out_of_place()),
        }
        Ok(Map::default())
    }

    fn take(&mut self, Portion { count, result }: Portion, send: bool) -> Result<Map> {
        let number =
            if result < 0 { self.results.keys().next_back().copied().unwrap_or(0) } else { result };
        let (mut records, changes) = self.results.remove(&number).ok_or_else(out_of_place)?;
        let count = usize::try_from(count).unwrap_or(usize::MAX).min(records.len());
        records
            .drain(..count)
            .filter(|_| send)
            .for_each(|record| self.respond(Response::Record(record)));
        // Memgraph's clients read `has_more` without checking for it, and every count as an integer.
        let mut summary = vec![("has_more", (!records.is_empty()).into())];
        if !records.is_empty() {
            self.results.insert(number, (records, changes));
        } else if !changes.is_empty() {
            summary.push((
                "stats",
                Value::Map(
                    changes.iter().filter(|(_, count)| count.as_int().is_some()).cloned().collect(),
                ),
            ));
        }
        Ok(summary.into_iter().collect())
    }

    async fn request(&mut self, most_bytes: usize) -> io::Result<Request> {
        // While a flight is still arriving, its responses can leave together.
        if self.socket.buffer().is_empty() || self.unsent.len() > 1 << 16 {
            self.flush().await?;
        }
        let mut message = Vec::new();
        let most_bytes = if self.logged_on { most_bytes } else { limits::BOLT_GREETING_BYTES };
        frame::read(&mut self.socket, &mut message, most_bytes).await?;
        Request::read(&message)
    }

    /// If it is interrupted, what it has not sent stays queued.
    async fn flush(&mut self) -> io::Result<()> {
        while self.sent < self.unsent.len() {
            self.sent += self.socket.write(&self.unsent[self.sent..]).await?;
        }
        (self.unsent, self.sent) = Default::default();
        self.socket.flush().await
    }

    fn respond(&mut self, response: Response) {
        response.write(self.version.0 == 4, &mut self.unsent);
    }
}

pub fn out_of_place() -> Failure {
    Failure::new("Neo.ClientError.Request.Invalid", "that request is not allowed in this state")
}
