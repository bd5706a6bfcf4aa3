//! The embedded graph: a child process that serves one folder over Bolt, on a private socket.
//!
//! Grafeo stores the graph, logs it and recovers it. Statements are run here, on the tree that
//! the policy and the planner also read, because Grafeo's own Cypher differs from Neo4j's in
//! silence. Whatever is not written here is refused, so the subset is an allow-list by
//! construction.

mod check;
mod connection;
mod engine;
mod execute;
mod gauge;
mod store;

use sluicebox_bolt as bolt;
use sluicebox_cypher as cypher;
use sluicebox_limits as limits;
use sluicebox_os::{confine, data};
use sluicebox_value as value;

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use tokio::net::UnixListener;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::engine::Engine;
pub use self::gauge::Caps;
use self::gauge::Gauge;
use crate::bolt::Failure;
use crate::confine::Cell;
use crate::cypher::{parser, tokenize};
use crate::data::Folder;
use crate::limits::MIB;

const UNSUPPORTED: &str = "Neo.ClientError.Statement.UnsupportedOperationError";

/// The process that serves a folder holds this file's lock.
pub const LOCK_FILE: &str = "lock";

/// Searching recurses for each step of a statement. Only the pages that it touches are used.
const STACK_BYTES: usize = 256 * MIB;
/// How long a closing graph waits for other processes' transactions.
const CLOSING_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Server {
    engine: OnceLock<Arc<Mutex<Engine>>>,
    connections: TaskTracker,
    closing: CancellationToken,
}

/// With no `caps`, it may use the machine's memory and disk.
pub fn serve(path: &Path, caps: Option<Caps>) -> Result<()> {
    let folder = Folder::open(path)?;
    let gauge = caps.map(Gauge::new).transpose()?;
    let machine = rustix::system::sysinfo();
    let memory_bytes = caps.map_or(machine.totalram * u64::from(machine.mem_unit), |caps| {
        u64::from(caps.memory_mib) * MIB as u64
    });
    // The gauge fails a statement long before the kernel ends the process.
    let memory_bytes = 2 * memory_bytes + 4 * STACK_BYTES as u64;
    Cell { folder: Some(path), memory_bytes, cpu_seconds: None, is_humble: false }.enter()?;

    let server: &Server = Box::leak(Box::default());
    thread::spawn(|| server.end_with_parent());
    let lock = folder.lock_file(LOCK_FILE)?;
    lock.lock()?;
    // Only the lock's holder listens, so a socket that is there now is a dead one's.
    let _ = folder.dir.remove_file("socket");
    let engine = Engine::open(Folder::open(path)?, gauge)
        .with_context(|| format!("cannot open the embedded graph in {}", path.display()))?;
    let engine = server.engine.get_or_init(|| Arc::new(Mutex::new(engine)));

    // Transactions take turns anyway, so one thread serves all connections.
    let listener = std::os::unix::net::UnixListener::bind(folder.socket())?;
    let accept = async move {
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        while let Some(accepted) = server.closing.run_until_cancelled(listener.accept()).await {
            let serving = connection::serve(accepted?.0, engine.clone(), server.closing.clone());
            server.connections.spawn_local(serving);
        }
        std::future::pending().await
    };
    let serve =
        move || -> io::Result<()> { tokio::task::LocalSet::new().block_on(&runtime()?, accept) };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        serve()
            .unwrap_or_else(|error| tracing::error!("the embedded graph cannot listen: {error}"));
        process::exit(1)
    })?;
    runtime()?.block_on(server.close(engine));
    Ok(())
}

/// Why the embedded graph would refuse a statement, whatever its data.
pub enum Objection {
    /// Neo4j would refuse it too.
    Mistake(String),
    Unsupported(String),
}

pub fn objection(text: &str) -> Option<Objection> {
    let failure = connection::failure(check::check(text).err()?);
    let is_complete =
        tokenize(text).and_then(|tokens| parser::parse(text, &tokens)?.into_complete()).is_ok();
    Some(match is_complete && failure.code.ends_with(".SyntaxError") {
        true => Objection::Mistake(failure.message),
        false => Objection::Unsupported(failure.message),
    })
}

/// Whether Neo4j may take a statement that the embedded graph has refused.
pub fn may_differ(failure: &Failure) -> bool {
    failure.code == UNSUPPORTED || failure.code.ends_with(".SyntaxError")
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

impl Server {
    /// A parent that ends in good order writes a byte first.
    fn end_with_parent(&self) -> ! {
        if let Ok(1) = io::stdin().read(&mut [0])
            && self.engine.get().is_some()
        {
            self.closing.cancel();
            loop {
                thread::park();
            }
        }
        process::exit(0)
    }

    /// All that was committed is on disk either way: closing only spares other clients an error,
    /// and the next start some time.
    async fn close(&self, engine: &Mutex<Engine>) {
        self.closing.cancelled().await;
        self.connections.close();
        let idle = tokio::time::timeout(CLOSING_TIME, self.connections.wait()).await;
        if let (Ok(()), Ok(engine)) = (idle, engine.try_lock()) {
            engine.store.tidy();
        }
    }
}
