//! The real `cfg-if`, behind a build script that names the tools which the build lacks.
//!
//! Cargo first builds what most else waits for. So it would run a check of our own crate last, and
//! runs this one first.

#![no_std]

pub use real::cfg_if;
