//! Options, output and the HTTP client, which several commands share.

pub mod client;
pub mod direct;
pub mod explain;
pub mod options;
pub mod output;
pub mod process;
pub mod signals;
