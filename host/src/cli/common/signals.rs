//! Ctrl-C and SIGTERM.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::process::exit;

/// The first Ctrl-C or SIGTERM lets the open transaction finish. A second one does not wait.
pub fn stop() -> Result<CancellationToken> {
    let token = CancellationToken::new();
    let stop = token.clone();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if stop.is_cancelled() {
                exit(130);
            }
            tracing::info!(
                "Stopping after the open transaction. A second signal stops at once, and loses nothing."
            );
            stop.cancel();
        }
    });
    Ok(token)
}
