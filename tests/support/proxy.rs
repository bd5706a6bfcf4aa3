//! Stands between the binary and a server, and interferes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::NEO4J;

const COMMIT: [u8; 6] = [0, 2, 0xB0, 0x12, 0, 0];

pub enum Fate {
    Pass,
    /// The server never gets it.
    Drop,
    /// The server gets it after the client's connection is cut.
    LoseReply,
}

/// Returns the address for `--to`. `judge` may block, which holds the transaction open.
pub fn start(judge: impl Fn() -> Fate + Send + Sync + 'static) -> String {
    let (listener, judge) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(judge));
    let address = format!("bolt://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, judge) = (TcpStream::connect(NEO4J).unwrap(), judge.clone());
            relay(&server, &client);
            thread::spawn(move || forward(client, server, &*judge));
        }
    });
    address
}

fn forward(
    mut client: TcpStream,
    mut server: TcpStream,
    judge: &dyn Fn() -> Fate,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        match if buffer[..length] == COMMIT { judge() } else { Fate::Pass } {
            Fate::Pass => server.write_all(&buffer[..length])?,
            Fate::Drop => break,
            Fate::LoseReply => {
                return client.shutdown(Shutdown::Both).and(server.write_all(&COMMIT));
            }
        }
    }
    server.shutdown(Shutdown::Both).and(client.shutdown(Shutdown::Both))
}

/// A way to a server that can be shut, as if the server were down.
pub struct Gate {
    pub address: String,
    /// The clients that it let through. Nothing while it is shut.
    clients: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Gate {
    pub fn to(server: &'static str) -> Self {
        Self::at("127.0.0.1:0", server)
    }

    pub fn at(address: &str, server: &'static str) -> Self {
        let (listener, clients) =
            (TcpListener::bind(address).unwrap(), Arc::new(Mutex::new(Some(Vec::new()))));
        let gate =
            Self { address: listener.local_addr().unwrap().to_string(), clients: clients.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Some(clients) = &mut *clients.lock().unwrap() {
                    let server = TcpStream::connect(server).unwrap();
                    relay(&client, &server);
                    relay(&server, &client);
                    clients.push(client);
                }
            }
        });
        gate
    }

    /// Either way, this cuts the connections so far.
    pub fn open(&self, open: bool) {
        let clients = std::mem::replace(&mut *self.clients.lock().unwrap(), open.then(Vec::new));
        clients.iter().flatten().for_each(|client| _ = client.shutdown(Shutdown::Both));
    }
}

fn relay(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Both)
    });
}
