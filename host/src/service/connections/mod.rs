//! Named brokers, graphs and schema registries, and their credentials.

mod connection;
mod credentials;
mod store;

pub use self::connection::{Broker, CA, Connection, ServerKind};
pub use self::credentials::{Strings, check_operator_settings, mask, tidy_settings, unmask};
pub use self::store::{ConnectionUsers, Connections};
