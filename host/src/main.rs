//! Sluicebox: messages, through a sandboxed transform, into a graph, exactly once.
//!
//! docs/architecture.md maps these modules.

#![cfg_attr(feature = "fuzz", no_main, allow(dead_code, unused_imports))]

mod api;
mod builtin;
mod catalog;
mod cli;
mod connector;
mod decode;
#[cfg(any(test, feature = "fuzz"))]
mod fuzz;
mod graph;
mod message;
mod net;
mod quota;
mod sandbox;
mod service;
mod source;
mod stream;
mod text;
mod toolchain;
mod transform;

use sluicebox_bolt as bolt;
use sluicebox_cypher as cypher;
use sluicebox_embedded as embedded;
use sluicebox_limits as limits;
use sluicebox_os::{confine, data};
use sluicebox_value as value;

/// Each stage frees what the one before it allocated, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    cli::main()
}
