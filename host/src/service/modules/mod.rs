//! Uploaded Wasm modules.

mod hot_reload;
mod store;

pub use self::hot_reload::Following;
pub use self::store::{ModuleUsers, Modules};
