//! Named tokens. Only their hashes are kept.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::grants::{ADMIN, Grant, Grants, Right, Role, Stored, Token, hash, new_secret};
use crate::data::{TENANT, TOKEN_FILE};
use crate::service::error::{Error, Result};
use crate::service::names::check_plain_name;
use crate::service::scope::Scope;
use crate::text::advice::NextStep;

#[derive(Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What it may do
    #[arg(long)]
    pub role: Role,
    /// When it stops working: a time such as 2030-01-01T00:00Z, or a span such as 90d or 12h [default: never]
    #[arg(long, value_name = "WHEN")]
    pub expires: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct TokenStatus {
    #[serde(flatten)]
    token: Token,
    expired: bool,
    /// The running streams that it owns, and that would stop with it. One of another tenant is
    /// written as `TENANT/NAME`.
    streams: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    token: Token,
    /// It is never shown again.
    secret: String,
}

/// One tenant's tokens.
pub struct Tokens {
    scope: Arc<Scope>,
    grants: Arc<Grants>,
}

impl Tokens {
    pub fn open(scope: Arc<Scope>, grants: Arc<Grants>) -> anyhow::Result<Self> {
        for (_, stored) in scope.catalog.all()? {
            grants.add(&scope.name, stored);
        }
        Ok(Self { scope, grants })
    }

    /// `owned_streams` names the running streams that a token owns.
    pub fn list(&self, owned_streams: impl Fn(&Grant) -> Vec<String>) -> Vec<TokenStatus> {
        let status = |grant: &Arc<Grant>| TokenStatus {
            token: grant.token.clone(),
            expired: !grant.is_valid(),
            streams: owned_streams(grant),
        };
        let grants = self.grants.matching(|grant| grant.tenant == self.scope.name);
        let mut tokens = Vec::from_iter(grants.iter().map(status));
        tokens.sort_by(|a, b| a.token.name.cmp(&b.token.name));
        tokens
    }

    /// The token of this name, if it may write in this tenant.
    pub fn writer(&self, name: &str) -> Option<Arc<Grant>> {
        let may_write = |grant: &Grant| {
            grant.name_in(&self.scope.name) == name
                && grant.require(Right::Operate, "").is_ok()
                && (grant.tenant == self.scope.name || grant.right() == Right::Operator)
        };
        self.grants.matching(may_write).pop()
    }

    pub async fn create(
        &self,
        name: &str,
        NewToken { role, expires }: NewToken,
    ) -> Result<IssuedToken> {
        check_plain_name(name)?;
        let _guard = self.scope.change_lock.lock().await;
        let known = self.grants.matching(|grant| grant.tenant == self.scope.name);
        if known.iter().any(|grant| grant.token.name == name) {
            return Err(Error::Conflict(format!(
                "there is a token {name} already. Revoke it, or choose another name"
            )));
        }
        self.scope.check_count(known.len(), "tokens")?;
        let token =
            Token { name: name.into(), role, expires: expires.as_deref().map(expiry).transpose()? };
        let secret = new_secret();
        let stored = Stored { token: token.clone(), hash: hash(&secret) };
        self.scope.catalog.put(name, &stored)?;
        self.grants.add(&self.scope.name, stored);
        Ok(IssuedToken { token, secret })
    }

    /// The token's open connections end, and the streams that it owns stop.
    pub async fn revoke(&self, name: &str) -> Result<()> {
        let _guard = self.scope.change_lock.lock().await;
        if (&*self.scope.name, name) == (TENANT, ADMIN) {
            return Err(Error::invalid(format_args!(
                "to replace {ADMIN}, delete {TOKEN_FILE} and restart the service"
            )));
        }
        if !self.scope.catalog.remove::<Stored>(name)? {
            return Err(Error::not_found(
                format!("there is no token {name}"),
                NextStep::list("token"),
            ));
        }
        self.grants.revoke(|grant| grant.tenant == self.scope.name && grant.token.name == name);
        Ok(())
    }
}

fn expiry(text: &str) -> Result<Timestamp> {
    let now = Timestamp::now();
    let after = |span: jiff::Span| {
        Some(now.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_add(span).ok()?.timestamp())
    };
    let time = text.parse().ok().or_else(|| after(text.parse().ok()?));
    time.filter(|time| *time > now).ok_or_else(|| {
        Error::invalid("a token expires at a time to come, such as 2030-01-01T00:00Z, or after a span, such as 90d or 12h")
    })
}
