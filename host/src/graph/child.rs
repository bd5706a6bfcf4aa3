//! Starts the embedded graph's process when no other process has.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use super::{Error, Result};
use crate::bolt::client::{Connection, Flight};
use crate::confine;
use crate::data::Folder;
use crate::embedded::Caps;

const STOP_TIME: Duration = Duration::from_secs(60);

pub struct Embedded {
    folder: Folder,
    /// A hosted tenant's has them.
    caps: Option<Caps>,
    /// It ends when its standard input closes, which it does however this process ends.
    child: Mutex<Option<Child>>,
    /// The child's id, and the CPU time of it that was taken.
    meter: std::sync::Mutex<Option<(u32, u64)>>,
}

impl Embedded {
    pub fn new(folder: Folder, caps: Option<Caps>) -> Self {
        Self { folder, caps, child: Mutex::default(), meter: Default::default() }
    }

    /// Children of several processes queue for the folder's lock, and whichever holds it serves
    /// them all. So this waits for as long as its own child lives.
    pub async fn connect(&self) -> Result<Connection> {
        let folder = &self.folder;
        let mut child = self.child.lock().await;
        let fail = |cause| Error::Unavailable(format!("{self} {cause}"));
        let mut started = false;
        loop {
            // One that is ending may still accept a connection, but does not greet it.
            if let Ok(socket) = UnixStream::connect(folder.socket()).await
                && let Ok((connection, Flight { failure: None, .. })) =
                    Connection::open(Box::new(socket), None, None).await
            {
                return Ok(connection);
            }
            match child.as_mut().map(Child::try_wait) {
                Some(Ok(None)) => tokio::time::sleep(Duration::from_millis(5)).await,
                Some(Ok(Some(status))) if started => {
                    return Err(fail(format!("did not start ({status})")));
                }
                _ => {
                    let new = self
                        .spawn()
                        .map_err(|error| fail(format!("cannot be started: {error}")))?;
                    *self.meter.lock().unwrap() = child.insert(new).id().map(|id| (id, 0));
                    started = true;
                }
            }
        }
    }

    pub async fn stop(&self) {
        if let Some(mut child) = self.child.lock().await.take() {
            // Errors here mean that it has ended already. What it committed is on disk.
            if let Some(input) = &mut child.stdin {
                let _ = input.write_all(b"\n").await;
            }
            *self.meter.lock().unwrap() = None;
            // It may be in the middle of a long statement.
            if tokio::time::timeout(STOP_TIME, child.wait()).await.is_err() {
                let _ = child.kill().await;
            }
        }
    }

    pub fn take_cpu_seconds(&self) -> f64 {
        let ticks = self.meter.lock().unwrap().as_mut().and_then(|(id, taken)| {
            let status = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
            let user_and_system = status.rsplit_once(')')?.1.split(' ').skip(12).take(2);
            let ticks: u64 = user_and_system.filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
            ticks.checked_sub(std::mem::replace(taken, ticks))
        });
        ticks.unwrap_or(0) as f64 / rustix::param::clock_ticks_per_second() as f64
    }

    fn spawn(&self) -> std::io::Result<Child> {
        let mut command = Command::from(confine::child("embedded-graph"));
        command.arg(&self.folder.path).stdin(Stdio::piped()).stdout(Stdio::null());
        if let Some(Caps { memory_mib, storage_mib }) = self.caps {
            command.args([
                format!("--memory-mib={memory_mib}"),
                format!("--storage-mib={storage_mib}"),
            ]);
            // So that what the process holds is what the graph needs.
            command.envs([("MIMALLOC_PURGE_DELAY", "0"), ("MIMALLOC_ARENA_EAGER_COMMIT", "0")]);
        }
        // In its own process group, it misses the Ctrl-C and can finish the open transaction.
        command.process_group(0).spawn()
    }
}

/// A hosted tenant learns no path.
impl fmt::Display for Embedded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.caps {
            Some(_) => write!(formatter, "the tenant's embedded graph"),
            None => write!(formatter, "the embedded graph in {}", self.folder.path.display()),
        }
    }
}
