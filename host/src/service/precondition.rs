//! Keeps a write from undoing one that its author has not seen.

use super::error::{Error, Result};
use crate::text::advice::NextStep;

/// What the caller takes a stream, a module, a connection or a tenant's settings to be.
#[derive(Clone, Default)]
pub enum Precondition {
    #[default]
    None,
    Absent,
    Revision(String),
}

impl Precondition {
    /// `revision` is that of the definition now, if there is one. Call it under the lock that puts
    /// changes to that definition in order.
    pub(super) fn check(&self, kind: &str, name: &str, revision: Option<&str>) -> Result<()> {
        let event = match (self, revision) {
            (Self::Absent, Some(_)) => {
                let cause = format!(
                    "there is a {kind} {name} already. Change that one, or choose another name"
                );
                return Err(Error::Stale(cause));
            }
            (Self::Revision(_), None) => "removed",
            (Self::Revision(read), Some(revision)) if read != revision => "changed",
            _ => return Ok(()),
        };
        let cause =
            format!("the {kind} {name} has been {event} since you read it, so nothing was done");
        Err(Error::advised(Error::Stale, NextStep::ReadAgain.after(cause)))
    }
}
