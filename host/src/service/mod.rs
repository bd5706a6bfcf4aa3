//! The service's operations. They do not know through which interface a request came.
//!
//! An interface gets a [`Caller`] for a token, and can reach a tenant only through that. An operation
//! must run to its end: interfaces never drop one that has begun.
//!
//! Each folder imports only those before it: `auth`, `connections` and `modules`, `streams`,
//! `preview`, `tenants`.

mod auth;
pub mod backup;
mod caller;
mod connections;
mod error;
pub mod letters;
pub mod logs;
mod modules;
mod names;
mod operations;
mod precondition;
mod preview;
mod scope;
mod session;
mod settings;
mod streams;
mod tenants;

pub use self::auth::{IssuedToken, NewToken, TokenStatus};
pub use self::caller::{Caller, Identity, Service};
pub use self::connections::{Broker, CA, Connection, ServerKind, Strings};
pub use self::error::{Error, Result};
pub use self::operations::Coverage;
pub use self::precondition::Precondition;
pub use self::preview::{Check, Checked, Connected, Sample, Trial, Tried};
pub use self::scope::Defaults;
pub use self::session::CypherSession;
pub use self::settings::{TenantChange, bytes};
pub use self::streams::{
    Backlogs, DesiredState, IfRunning, Limit, Move, PartitionStatus, Reading, Rollback, Saving,
    Seek, StreamSpec, StreamState, StreamStatus, StreamVersion, Watched, seek,
};
pub use self::tenants::{Removed, TenantStatus, USUAL_DATABASES, Usage};
