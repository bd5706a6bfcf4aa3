//! A guest's log, standard output and standard error: cut, escaped and rate-limited.
//!
//! Writing never fails and never waits, so a chatty guest still works.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::bindings::host::Level;
use crate::limits::{GUEST_LOG_LINE_BYTES, GUEST_LOG_LINES_PER_SECOND};
use crate::text::printable;

/// When the current second began, and the lines written in it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Option<(Instant, u32)>>>);

#[derive(Clone)]
pub struct Pipe {
    log: Log,
    buffers: Arc<Mutex<Buffers>>,
}

#[derive(Default)]
struct Buffers {
    line: Vec<u8>,
    /// The latest bytes. Runtimes print why they are about to trap.
    tail: Vec<u8>,
}

impl Log {
    pub fn write(&self, level: Level, line: &str) {
        let unwanted =
            level == Level::Debug && !tracing::enabled!(target: "transform", tracing::Level::DEBUG);
        if unwanted || !self.admit() {
            return;
        }
        let line = printable::line(line, GUEST_LOG_LINE_BYTES);
        match level {
            Level::Debug => {
                tracing::debug!(target: "transform", stage = "transform", "transform: {line}")
            }
            Level::Info => {
                tracing::info!(target: "transform", stage = "transform", "transform: {line}")
            }
            Level::Warn => {
                tracing::warn!(target: "transform", stage = "transform", "transform: {line}")
            }
            Level::Error => {
                tracing::error!(target: "transform", stage = "transform", "transform: {line}")
            }
        }
    }

    pub fn pipe(&self) -> Pipe {
        Pipe { log: self.clone(), buffers: Arc::default() }
    }

    fn admit(&self) -> bool {
        let mut window = self.0.lock().unwrap();
        window.take_if(|(start, _)| start.elapsed() > Duration::from_secs(1));
        let (_, lines) = window.get_or_insert_with(|| (Instant::now(), 0));
        *lines = lines.saturating_add(1);
        if *lines == GUEST_LOG_LINES_PER_SECOND + 1 {
            tracing::warn!(
                "the transform logs more than {GUEST_LOG_LINES_PER_SECOND} lines a second; dropping the rest of this second's. Log less"
            );
        }
        *lines <= GUEST_LOG_LINES_PER_SECOND
    }
}

impl Pipe {
    pub fn end_line(&self) {
        let line = std::mem::take(&mut self.buffers.lock().unwrap().line);
        if !line.is_empty() {
            self.log.write(Level::Info, &String::from_utf8_lossy(&line));
        }
    }

    pub fn take_tail(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.buffers.lock().unwrap().tail)).into()
    }
}

impl OutputStream for Pipe {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let ended = piece.strip_suffix(b"\n");
            {
                let Buffers { line, tail } = &mut *self.buffers.lock().unwrap();
                // One byte over the limit, so that the line is marked as cut.
                line.extend(
                    ended.unwrap_or(piece).iter().take(GUEST_LOG_LINE_BYTES + 1 - line.len()),
                );
                tail.extend_from_slice(piece);
                tail.drain(..tail.len().saturating_sub(GUEST_LOG_LINE_BYTES));
            }
            if ended.is_some() {
                self.end_line();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 16)
    }
}

#[async_trait::async_trait]
impl Pollable for Pipe {
    async fn ready(&mut self) {}
}

impl IsTerminal for Pipe {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Pipe {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 would use this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}
