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

mod store;

use std::io::{self, Read};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use tokio::net::UnixStream;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::engine::Engine;
use crate::bolt::Failure;
use crate::data::Folder;
use crate::limits;

/// Searching recurses for each step of a statement. Only the pages that it touches are used.
const STACK_BYTES: usize = 256 * limits::MIB;
/// How long a closing graph waits for other processes' transactions.
const CLOSING_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Server {
    engine: OnceLock<Arc<Mutex<Engine>>>,
    connections: TaskTracker,
    closing: CancellationToken,
}

pub fn serve(path: &Path) -> Result<()> {
    let server: &Server = Box::leak(Box::default());
    thread::spawn(|| server.end_with_parent());

    let folder = Folder::open(path)?;
    let lock = folder.lock_file("lock")?;
    lock.lock()?;
    // Only the lock's holder listens, so a socket that is there now is a dead one's.
    let _ = folder.dir.remove_file("socket");
    let engine = Engine::open(Folder::open(path)?)
        .with_context(|| format!("cannot open the embedded graph in {}", path.display()))?;
    let engine = server.engine.get_or_init(|| Arc::new(Mutex::new(engine)));

    for socket in UnixListener::bind(folder.socket())?.incoming() {
        let (socket, counted) = (socket?, server.connections.token());
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || -> io::Result<()> {
            let _counted = counted;
            socket.set_nonblocking(true)?;
            runtime()?.block_on(async {
                connection::serve(
                    UnixStream::from_std(socket)?,
                    engine.clone(),
                    server.closing.clone(),
                )
                .await
            })
        })?;
    }
    Ok(())
}

/// Why the embedded graph would refuse a statement, whatever its data.
pub fn objection(text: &str) -> Option<String> {
    Some(Failure::from(check::check(text).err()?).message)
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

impl Server {
    /// A parent that ends in good order writes a byte first. All that was committed is on disk
    /// either way: closing only spares other clients an error, and the next start some time.
    fn end_with_parent(&self) -> ! {
        if let (Ok(1), Some(engine), Ok(runtime)) =
            (io::stdin().read(&mut [0]), self.engine.get(), runtime())
        {
            self.closing.cancel();
            self.connections.close();
            let idle = async { tokio::time::timeout(CLOSING_TIME, self.connections.wait()).await };
            if let (Ok(()), Ok(engine)) = (runtime.block_on(idle), engine.try_lock()) {
                engine.store.tidy();
            }
        }
        process::exit(0)
    }
}
