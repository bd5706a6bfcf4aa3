//! Shows what a stream would do, without writing its messages.

mod connection_checks;
mod dry_run;
mod indexes;
mod samples;
mod transform;

use std::sync::Arc;

pub use self::connection_checks::Connected;
pub use self::dry_run::{Check, Checked, inspect};
pub use self::samples::Sample;
pub use self::transform::{Trial, Tried};
use crate::service::modules::Modules;
use crate::service::scope::Scope;
use crate::service::streams::Streams;

pub struct Previewer {
    scope: Arc<Scope>,
    modules: Arc<Modules>,
    streams: Arc<Streams>,
    /// A tenant tests one transform at a time.
    test_lock: tokio::sync::Mutex<()>,
}

impl Previewer {
    pub fn new(scope: Arc<Scope>, modules: Arc<Modules>, streams: Arc<Streams>) -> Self {
        Self { scope, modules, streams, test_lock: Default::default() }
    }
}
