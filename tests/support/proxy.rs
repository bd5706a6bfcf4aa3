//! Stands between the binary and a server, and interferes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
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
    open: Arc<AtomicBool>,
}

impl Gate {
    pub fn to(server: &'static str) -> Self {
        let (listener, open) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(true)));
        let gate = Self { address: listener.local_addr().unwrap().to_string(), open: open.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| open.load(Ordering::Relaxed)) {
                let server = TcpStream::connect(server).unwrap();
                relay(&client, &server);
                relay(&server, &client);
            }
        });
        gate
    }

    pub fn open(&self, open: bool) {
        self.open.store(open, Ordering::Relaxed);
    }
}

fn relay(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Both)
    });
}
