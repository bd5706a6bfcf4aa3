//! Commands that call the service. A few can also work directly on the graph of a `run`.

pub mod apply;
pub mod connection;
mod definition;
mod dry_run;
pub mod letters;
pub mod module;
pub mod query;
mod seek;
mod shell;
pub mod stream;
pub mod tenant;
pub mod token;
