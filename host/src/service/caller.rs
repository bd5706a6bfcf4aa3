//! Who is calling, and how each of their operations is checked and audited.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use super::auth::{Grant, Right, Token};
use super::error::{Error, Result};
use super::precondition::Precondition;
use super::scope::Defaults;
use super::settings::Quotas;
use super::tenants::{Tenant, Tenants};
use crate::data::Folder;

/// All that an interface has of the service: one token, at work in one tenant.
#[derive(Clone)]
pub struct Caller {
    pub(super) service: Arc<Service>,
    pub(super) tenant: Arc<Tenant>,
    pub(super) grant: Arc<Grant>,
    /// For a change to a stream, a module, a connection or a tenant.
    pub precondition: Precondition,
    /// Cancelled when the client no longer waits for its answer.
    pub abandoned: CancellationToken,
    /// Counts against the quota of the token's own tenant, so no tenant can shut the operator out.
    _permit: Arc<OwnedSemaphorePermit>,
}

/// A token, and the tenant that it is at work in.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Identity {
    tenant: String,
    token: Token,
    /// It may manage tenants, and act for them.
    operator: bool,
    /// For streams that name no server.
    kafka_servers: Option<String>,
    pulsar_url: Option<String>,
    /// Those of a new tenant.
    default_quotas: Quotas,
}

pub struct Service {
    pub(super) tenants: Tenants,
}

impl Service {
    pub fn open(data: Folder, defaults: Defaults) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { tenants: Tenants::open(data, defaults)? }))
    }

    /// Lets every stream finish its open transaction.
    pub async fn close(&self) {
        self.tenants.close().await
    }

    /// Call it for each connection, or each request that stands alone. With no `tenant`, the
    /// caller is in the token's own.
    pub fn admit(self: &Arc<Self>, secret: &str, tenant: Option<&str>) -> Result<Caller> {
        let grant = self.tenants.find_grant(secret).ok_or(Error::Unauthorized)?;
        let own = self.tenants.get(&grant.tenant)?;
        if own.scope().settings.suspended {
            return Err(Error::Forbidden(format!(
                "the tenant {} is suspended; ask the operator",
                own.scope().name
            )));
        }
        let permit = own.admit_client()?;
        Caller {
            service: self.clone(),
            tenant: own,
            grant,
            precondition: Precondition::None,
            abandoned: CancellationToken::new(),
            _permit: permit.into(),
        }
        .visit(tenant)
    }
}

impl Caller {
    /// The same caller in that tenant, or in the token's own. Only the operator learns whether
    /// another exists.
    pub fn visit(&self, tenant: Option<&str>) -> Result<Self> {
        let name = tenant.unwrap_or(&self.grant.tenant);
        if name == self.tenant.scope().name {
            return Ok(self.clone());
        }
        self.grant.require(Right::Operator, "act for another tenant")?;
        Ok(Self { tenant: self.service.tenants.get(name)?, ..self.clone() })
    }

    /// Call it for each request.
    pub fn count_request(&self) -> Result<()> {
        if self.grant.tenant != self.tenant.scope().name {
            return Ok(());
        }
        self.tenant.count_request()
    }

    /// For work that grows with what the client sent. It counts against the tenant's quota of
    /// cores, so it holds up no other tenant.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        self.tenant.scope().allowance.work(work)
    }

    pub(super) fn describe(&self) -> Identity {
        let defaults = &self.tenant.scope().defaults;
        Identity {
            tenant: self.tenant.scope().name.clone(),
            token: self.grant.token.clone(),
            operator: self.grant.right() == Right::Operator,
            kafka_servers: defaults.kafka_servers.clone(),
            pulsar_url: defaults.pulsar_url.clone(),
            default_quotas: Quotas::default(),
        }
    }

    pub fn quotas(&self) -> &Quotas {
        &self.tenant.scope().settings.quotas
    }

    /// Waits until the client must be disconnected, and says why.
    pub async fn ended(&self) -> Error {
        tokio::select! {
            biased;
            () = self.grant.ended() => Error::Unauthorized,
            () = self.tenant.scope().closing.cancelled() => Error::closing(),
        }
    }

    /// `work` is not begun unless the caller has the right.
    pub(super) async fn read<T>(
        &self,
        right: Right,
        action: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.grant.require(right, action)?;
        self.tenant.run(work).await
    }

    /// Checks the right and runs `work` as [`Self::read`] does, then adds an entry to the audit log.
    pub(super) async fn change<T>(
        &self,
        right: Right,
        action: &str,
        target: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = self.read(right, action, work).await;
        self.note(action, target, &result);
        result
    }

    pub(super) fn note<T>(&self, action: &str, target: &str, result: &Result<T>) {
        let outcome = match result {
            Ok(_) => "done",
            Err(Error::Forbidden(_) | Error::Unauthorized) => "refused",
            Err(_) => "failed",
        };
        let tenant = &self.tenant.scope().name;
        let target = crate::text::printable::line(target, 200);
        let by = self.grant.name_in(tenant);
        tracing::info!(target: "audit", "audit: tenant {tenant}, token {by}: {action} {target}: {outcome}");
        if let Err(error) = self.tenant.scope().catalog.note(&by, action, &target, outcome) {
            tracing::error!(
                "the audit log of {tenant} lacks that {by} did `{action} {target}`: {error:#}"
            );
        }
    }
}
