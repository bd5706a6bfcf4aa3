//! Thin interfaces to the service's operations.

pub mod bolt;
pub mod http;
pub mod listener;
pub mod metrics;
pub mod statements;
