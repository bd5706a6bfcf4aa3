//! Commands that work on their own, with no running service.

pub mod backup;
mod expect;
mod identity;
pub mod migrate;
pub mod project;
mod report;
pub mod run;
pub mod serve;
pub mod test;
mod watch;
