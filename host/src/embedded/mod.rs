//! The embedded graph: a child process that serves one folder over Bolt, on a private socket.
//!
//! Grafeo stores the graph, logs it and recovers it. Statements are run here, on the tree that
//! the policy and the planner also read, because Grafeo's own Cypher differs from Neo4j's in
//! silence. Whatever is not written here is refused, so the subset is an allow-list by
//! construction.

mod check;
mod compare;
mod connection;
mod engine;
mod error;
mod execute;
mod functions;
mod operators;
mod store;

use std::io::{self, Read};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use tokio::sync::Mutex;

use self::engine::Engine;
use crate::data::Folder;
use crate::limits;

/// Searching recurses for each step of a statement. Only the pages that it touches are used.
const STACK_BYTES: usize = 256 * limits::MIB;
/// How long a parting child waits for another process's transaction.
const PARTING_TIME: Duration = Duration::from_secs(2);

pub fn serve(path: &Path) -> Result<()> {
    let opened = Arc::new(std::sync::OnceLock::new());
    thread::spawn({
        let opened = opened.clone();
        move || end_with_parent(&opened)
    });

    let folder = Folder::open(path)?;
    let lock = folder.lock_file("lock")?;
    lock.lock()?;
    // Only the lock's holder listens, so a socket that is there now is a dead one's.
    let _ = folder.dir.remove_file("socket");
    let engine = Engine::open(Folder::open(path)?)
        .with_context(|| format!("cannot open the embedded graph in {}", path.display()))?;
    let engine = opened.get_or_init(|| Arc::new(Mutex::new(engine)));

    for socket in UnixListener::bind(folder.socket())?.incoming() {
        let (socket, engine) = (socket?, engine.clone());
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || -> io::Result<()> {
            socket.set_nonblocking(true)?;
            runtime()?.block_on(async {
                connection::serve(tokio::net::UnixStream::from_std(socket)?, engine).await
            })
        })?;
    }
    Ok(())
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// A parent that ends in good order writes a byte first. All that was committed is on disk
/// either way; tidying only makes the next start quicker.
fn end_with_parent(opened: &std::sync::OnceLock<Arc<Mutex<Engine>>>) -> ! {
    if let (Ok(1), Some(engine), Ok(runtime)) =
        (io::stdin().read(&mut [0]), opened.get(), runtime())
        && let Ok(engine) =
            runtime.block_on(async { tokio::time::timeout(PARTING_TIME, engine.lock()).await })
    {
        engine.store.tidy();
        process::exit(0);
    }
    process::exit(0)
}
