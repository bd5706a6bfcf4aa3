//! Opens each tenant from its parts, and lets the operator manage them.

mod cleanup;
mod registry;
mod tenant;

pub use self::registry::{Removed, Tenants, USUAL_DATABASES};
pub use self::tenant::{Tenant, TenantStatus, Usage};
