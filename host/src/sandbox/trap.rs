//! Why a call ended early, in words for the transform's author.

use wasmtime::{FrameInfo, Trap, WasmBacktrace};

use super::output;
use super::state::{Breach, GaveUp};
use crate::limits;
use crate::text::printable;

const SHOWN_FRAMES: usize = 8;
/// Source files of SDKs and of languages' own libraries.
const NOT_THE_AUTHORS: [&str; 5] =
    ["guest-sdk/", "/rustc/", "/registry/src/", "libc-", "/include/"];

pub fn explain(error: &wasmtime::Error, stderr: &str) -> String {
    let root = error.root_cause().to_string();
    let what = if let Some(GaveUp(reason)) = error.downcast_ref() {
        return format!("failed: {}", output::reason(reason));
    } else if let Some(breach) = error.downcast_ref::<Breach>() {
        return breach.to_string() + &stack(error);
    } else if root.contains("fuel allocated for hostcalls") {
        // Wasmtime keeps this error's type private.
        return format!(
            "passed its output limit of {} MiB. Return less for each message",
            limits::GUEST_OUTPUT_BYTES / limits::MIB
        );
    } else if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
        format!("exited with status {}", exit.0)
    } else if error.is::<Trap>() {
        format!("trapped ({})", root.trim_start_matches("wasm trap: "))
    } else {
        format!("broke the contract ({})", printable::line(&root, limits::GUEST_LOG_LINE_BYTES))
    };
    // Rust's advice to set a variable is of no use where there is no environment.
    let said: Vec<_> = stderr
        .lines()
        .filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"))
        .collect();
    if said.is_empty() {
        what + &stack(error)
    } else {
        format!("{what}, after it said: {}{}", output::reason(&said.join(" ")), stack(error))
    }
}

/// The author's own frames, where the module has debug information.
fn stack(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref().map(WasmBacktrace::frames).unwrap_or_default();
    let lines = frames.iter().flat_map(FrameInfo::symbols).filter_map(|symbol| {
        let file =
            symbol.file().filter(|file| !NOT_THE_AUTHORS.iter().any(|part| file.contains(part)))?;
        let name = addr2line::demangle_auto(symbol.name()?.into(), None);
        let frame = format!("  at {name} ({}:{})", file.trim_start_matches("./"), symbol.line()?);
        Some(format!("\n{}", printable::line(&frame, limits::GUEST_LOG_LINE_BYTES)))
    });
    lines.take(SHOWN_FRAMES).collect()
}
