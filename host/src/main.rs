//! Sluicebox: messages, through a sandboxed transform, into a graph, exactly once.
//!
//! docs/architecture.md maps these modules.

mod advice;
mod allowance;
mod api;
mod backup;
mod bolt;
mod builtin;
mod catalog;
mod cli;
mod confine;
mod connector;
mod cypher;
mod data;
mod decode;
mod egress;
mod embedded;
mod graph;
mod letter;
mod limits;
mod message;
mod printable;
mod reach;
mod sandbox;
mod service;
mod source;
mod stream;
mod throttle;
mod toolchain;
mod transform;
mod value;

/// Each stage frees what the one before it allocated, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    cli::main()
}
