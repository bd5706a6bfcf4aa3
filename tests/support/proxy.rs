//! Stands between the binary and a server, and interferes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::NEO4J;

pub const COMMIT: [u8; 6] = [0, 2, 0xB0, 0x12, 0, 0];

#[derive(Clone, Copy)]
pub enum Fate {
    Pass,
    /// The server never gets it.
    Drop,
    /// The server gets it after the client's connection is cut.
    LoseReply,
    /// The server never gets it, and the client is told of a deadlock.
    Deadlock,
}

/// Returns the address for `--to`. `judge` may block, which holds the transaction open.
pub fn start(judge: impl Fn() -> Fate + Send + Sync + 'static) -> String {
    at(&COMMIT, judge)
}

/// The same for any request with these bytes in it.
pub fn at(needle: &'static [u8], judge: impl Fn() -> Fate + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let judge = Arc::new(judge);
    let address = format!("bolt://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(NEO4J).unwrap();
            let judge = judge.clone();
            relay(&server, &client, Arc::default());
            thread::spawn(move || forward(client, server, needle, &*judge));
        }
    });
    address
}

fn forward(
    mut client: TcpStream,
    mut server: TcpStream,
    needle: &[u8],
    judge: &dyn Fn() -> Fate,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let request = &buffer[..length];
        match if request.windows(needle.len()).any(|part| part == needle) { judge() } else { Fate::Pass } {
            Fate::Pass => server.write_all(request)?,
            Fate::Drop => break,
            Fate::LoseReply => {
                let _ = client.shutdown(Shutdown::Both);
                return server.write_all(request);
            }
            Fate::Deadlock => client.write_all(
                b"\0\x45\xb1\x7f\xa2\x84code\xd0\x2fNeo.TransientError.Transaction.DeadlockDetected\x87message\x83one\0\0",
            )?,
        }
    }
    server.shutdown(Shutdown::Both).and(client.shutdown(Shutdown::Both))
}

/// A way to a server that can be shut, as if the server were down.
pub struct Gate {
    pub address: String,
    /// The clients that it let through. Nothing while it is shut.
    clients: Arc<Mutex<Option<Vec<TcpStream>>>>,
    delay: Arc<Mutex<Duration>>,
}

impl Gate {
    pub fn to(server: &'static str) -> Self {
        Self::at("127.0.0.1:0", server)
    }

    pub fn at(address: &str, server: &'static str) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let clients = Arc::new(Mutex::new(Some(Vec::new())));
        let address = listener.local_addr().unwrap().to_string();
        let delay = Arc::<Mutex<_>>::default();
        let gate = Self { address, clients: clients.clone(), delay: delay.clone() };
        let listening = Arc::downgrade(&clients);
        thread::spawn(move || {
            for (client, clients) in listener
                .incoming()
                .flatten()
                .map_while(|client| Some((client, listening.upgrade()?)))
            {
                if let Some(clients) = &mut *clients.lock().unwrap()
                    && let Ok(server) = TcpStream::connect(server)
                {
                    relay(&client, &server, delay.clone());
                    relay(&server, &client, delay.clone());
                    clients.push(client);
                }
            }
        });
        gate
    }

    /// Holds back all that passes. What it holds is still delivered after a cut.
    pub fn delay(&self, delay: Duration) {
        *self.delay.lock().unwrap() = delay;
    }

    /// Either way, this cuts the connections so far.
    pub fn open(&self, open: bool) {
        let clients = std::mem::replace(&mut *self.clients.lock().unwrap(), open.then(Vec::new));
        clients.iter().flatten().for_each(|client| _ = client.shutdown(Shutdown::Both));
    }
}

impl Drop for Gate {
    /// Frees its port, by waking its thread once that has nothing left to serve.
    fn drop(&mut self) {
        self.open(false);
        self.clients = Arc::default();
        while TcpStream::connect(&self.address).is_ok() {}
    }
}

fn relay(from: &TcpStream, to: &TcpStream, delay: Arc<Mutex<Duration>>) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let delay = *delay.lock().unwrap();
            thread::sleep(delay);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both)
    });
}

/// Gives an address for Pulsar. A broker that stands alone tells clients to stay at the address
/// that they came by. Here it sends them on to the one that it advertises, as a cluster does.
pub fn pulsar_as_in_a_cluster() -> String {
    use tokio_util::codec::{Decoder, Encoder};
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let rewrite = |mut server: TcpStream, mut client: TcpStream| -> std::io::Result<()> {
        let mut heard = bytes::BytesMut::new();
        let mut buffer = [0; 4096];
        while let length @ 1.. = server.read(&mut buffer)? {
            heard.extend(&buffer[..length]);
            while let Some(mut frame) = pulsar::message::Codec.decode(&mut heard).unwrap() {
                frame
                    .command
                    .lookup_topic_response
                    .iter_mut()
                    .for_each(|found| found.proxy_through_service_url = None);
                let mut said = bytes::BytesMut::new();
                pulsar::message::Codec.encode(frame, &mut said).unwrap();
                client.write_all(&said)?;
            }
        }
        Ok(())
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server =
                TcpStream::connect(super::pulsar::PULSAR.trim_start_matches("pulsar://")).unwrap();
            relay(&client, &server, Arc::default());
            thread::spawn(move || rewrite(server, client));
        }
    });
    address
}

/// Stands for a member of a cluster whose routing table names this `writer`. Gives its address,
/// and the number of statements that it has passed on.
pub fn router(writer: &str) -> (String, Arc<AtomicU32>) {
    let text = |text: &str| [&[0xD0, text.len() as u8], text.as_bytes()].concat();
    let server =
        [&[0xA2][..], &text("role"), &text("WRITE"), &text("addresses"), &[0x91], &text(writer)]
            .concat();
    let table = [&[0xB1, 0x70, 0xA1][..], &text("rt"), &[0xA1], &text("servers"), &[0x91], &server]
        .concat();
    let answer = [&(table.len() as u16).to_be_bytes()[..], &table, &[0, 0]].concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let statements = Arc::<AtomicU32>::default();
    let result = (listener.local_addr().unwrap().to_string(), statements.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(NEO4J).unwrap();
            let mut buffer = [0; 1 << 16];
            relay(&server, &client, Arc::default());
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                statements.fetch_add(u32::from(buffer[3] == 0x10), Ordering::Relaxed);
                let _ = if buffer[3] == 0x66 {
                    client.write_all(&answer)
                } else {
                    server.write_all(&buffer[..length])
                };
            }
        }
    });
    result
}
