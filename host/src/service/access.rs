//! Who is calling, and the one check of what they may do.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use super::tokens::Grant;
use super::{Error, Precondition, Quotas, Result, Role, Service, Tenant, Token};
use crate::data::TENANT;

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Right {
    View,
    Operate,
    Administer,
    /// The operator's: that of an administrator of the default tenant.
    Host,
}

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
    /// Among the connections of the token's own tenant, so no tenant can shut the operator out.
    _place: Arc<OwnedSemaphorePermit>,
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

impl Grant {
    pub(super) fn right(&self) -> Right {
        match self.token.role {
            Role::View => Right::View,
            Role::Operate => Right::Operate,
            Role::Administer if self.tenant == TENANT => Right::Host,
            Role::Administer => Right::Administer,
        }
    }

    /// The one check. `action` completes "may not".
    pub(super) fn require(&self, right: Right, action: &str) -> Result<()> {
        let needed = match right {
            _ if !self.is_valid() => return Err(Error::Unauthorized),
            _ if self.right() >= right => return Ok(()),
            Right::View | Right::Operate => "a token with the role operate",
            Right::Administer => "a token with the role administer",
            Right::Host => "the operator",
        };
        Err(Error::Forbidden(format!(
            "the token {} may not {action}; that takes {needed}",
            self.token.name
        )))
    }
}

impl Service {
    /// Call it for each connection, or each request that stands alone. With no `tenant`, the
    /// caller is in the token's own.
    pub fn admit(self: &Arc<Self>, secret: &str, tenant: Option<&str>) -> Result<Caller> {
        let grant = self.own.host.grants.find(secret).ok_or(Error::Unauthorized)?;
        let own = self.tenant(&grant.tenant)?;
        if own.settings.suspended {
            return Err(Error::Forbidden(format!(
                "the tenant {} is suspended; ask the operator",
                own.name
            )));
        }
        let place = own.clients.clone().try_acquire_owned().map_err(|_| {
            Error::quota("connections", own.settings.quotas.connections, "Close a connection")
        })?;
        Caller {
            service: self.clone(),
            tenant: own,
            grant,
            precondition: Precondition::None,
            abandoned: CancellationToken::new(),
            _place: place.into(),
        }
        .visit(tenant)
    }
}

impl Caller {
    /// The same caller in that tenant, or in the token's own. Only the operator learns whether
    /// another exists.
    pub fn visit(&self, tenant: Option<&str>) -> Result<Self> {
        let name = tenant.unwrap_or(&self.grant.tenant);
        if name == self.tenant.name {
            return Ok(self.clone());
        }
        self.grant.require(Right::Host, "act for another tenant")?;
        Ok(Self { tenant: self.service.tenant(name)?, ..self.clone() })
    }

    /// Call it for each request.
    pub fn count_request(&self) -> Result<()> {
        if self.grant.tenant != self.tenant.name {
            return Ok(());
        }
        if !self.tenant.requests.try_admit() {
            return Err(Error::quota("request_rate", self.quotas().request_rate, "Wait a moment"));
        }
        self.tenant.allowance.spend(|spent| spent.requests += 1);
        Ok(())
    }

    /// For work that grows with what the client sent. It takes a turn at the tenant's cores, so
    /// it holds up no other tenant.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        self.tenant.allowance.work(work)
    }

    pub(super) fn describe(&self) -> Identity {
        let defaults = &self.tenant.host.defaults;
        Identity {
            tenant: self.tenant.name.clone(),
            token: self.grant.token.clone(),
            operator: self.grant.right() == Right::Host,
            kafka_servers: defaults.kafka_servers.clone(),
            pulsar_url: defaults.pulsar_url.clone(),
            default_quotas: Quotas::default(),
        }
    }

    pub fn quotas(&self) -> &Quotas {
        &self.tenant.settings.quotas
    }

    /// Waits until its connection must end, and says why.
    pub async fn ended(&self) -> Error {
        tokio::select! {
            biased;
            () = self.grant.ended() => Error::Unauthorized,
            () = self.tenant.closing.cancelled() => Error::closing(),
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
        let _counted = self.tenant.operations.token();
        self.tenant.closing.run_until_cancelled(work).await.unwrap_or_else(|| Err(Error::closing()))
    }

    /// The same, with an entry in the audit log.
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
        let tenant = &self.tenant.name;
        let target = crate::text::printable::line(target, 200);
        let by = self.grant.name_in(tenant);
        tracing::info!(target: "audit", "audit: tenant {tenant}, token {by}: {action} {target}: {outcome}");
        if let Err(error) = self.tenant.catalog.note(&by, action, &target, outcome) {
            tracing::error!(
                "the audit log of {tenant} lacks that {by} did `{action} {target}`: {error:#}"
            );
        }
    }
}
