//! Starts the embedded graph's process when no other process has.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use super::{Error, Result};
use crate::bolt::client::{Connection, Flight};
use crate::data::Folder;

pub struct Embedded {
    pub folder: Folder,
    /// It ends when its standard input closes, which it does however this process ends.
    child: Mutex<Option<Child>>,
}

impl Embedded {
    pub fn new(folder: Folder) -> Self {
        Self { folder, child: Mutex::default() }
    }

    /// Children of several processes queue for the folder's lock, and whichever holds it serves
    /// them all. So this waits for as long as its own child lives.
    pub async fn connect(&self) -> Result<Connection> {
        let (folder, mut child) = (&self.folder, self.child.lock().await);
        let fail = |cause| {
            Error::Unavailable(format!("the embedded graph in {} {cause}", folder.path.display()))
        };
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
                    *child = Some(
                        spawn(folder)
                            .map_err(|error| fail(format!("cannot be started: {error}")))?,
                    );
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
            let _ = child.wait().await;
        }
    }
}

fn spawn(folder: &Folder) -> std::io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("embedded-graph")
        .arg(&folder.path)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    // In its own process group, it misses the Ctrl-C and can finish the open transaction.
    command.process_group(0).spawn()
}
