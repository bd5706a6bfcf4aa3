//! Named tokens. Only their hashes are kept.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::spec::check_plain_name;
use super::{Error, Result, Tenant};
use crate::catalog::Definition;
use crate::data::{TENANT, TOKEN_FILE};
use crate::text::advice::NextStep;

/// The name of the token in [`TOKEN_FILE`].
pub const ADMIN: &str = "admin";

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// See streams, modules, logs, dead letters and usage, and read the graph
    View,
    /// Also change streams, modules and dead letters, and write to the graph
    Operate,
    /// Also manage tokens, connections and rules, and read the audit log
    Administer,
}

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

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub name: String,
    pub role: Role,
    #[schema(value_type = Option<String>)]
    pub expires: Option<Timestamp>,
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

#[derive(Serialize, Deserialize)]
struct Stored {
    token: Token,
    hash: String,
}

impl Definition for Stored {
    const KIND: &str = "token";
}

/// A token that the service knows now.
pub struct Grant {
    pub tenant: String,
    pub token: Token,
    revoked: CancellationToken,
}

/// Those of all tenants, by their hash. A token has 256 random bits, so a quick hash is enough.
#[derive(Default)]
pub struct Grants(Mutex<HashMap<String, Arc<Grant>>>);

fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub(super) fn new_secret() -> String {
    format!("sbx_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

impl Grant {
    pub fn is_valid(&self) -> bool {
        !self.revoked.is_cancelled()
            && self.token.expires.is_none_or(|time| Timestamp::now() < time)
    }

    /// Waits until it is revoked or has expired.
    pub async fn ended(&self) {
        while self.is_valid() {
            let left =
                self.token.expires.map(|time| Timestamp::now().duration_until(time).unsigned_abs());
            let _ = tokio::time::timeout(
                left.unwrap_or(std::time::Duration::MAX),
                self.revoked.cancelled(),
            )
            .await;
        }
    }

    /// What that tenant calls it.
    pub fn name_in(&self, tenant: &str) -> String {
        if tenant == self.tenant {
            self.token.name.clone()
        } else {
            format!("{}/{}", self.tenant, self.token.name)
        }
    }
}

impl Grants {
    pub fn find(&self, secret: &str) -> Option<Arc<Grant>> {
        self.0.lock().unwrap().get(&hash(secret)).filter(|grant| grant.is_valid()).cloned()
    }

    pub fn matching(&self, fits: impl Fn(&Grant) -> bool) -> Vec<Arc<Grant>> {
        self.0.lock().unwrap().values().filter(|grant| fits(grant)).cloned().collect()
    }

    pub fn revoke(&self, fits: impl Fn(&Grant) -> bool) {
        self.0
            .lock()
            .unwrap()
            .extract_if(|_, grant| fits(grant))
            .for_each(|(_, grant)| grant.revoked.cancel());
    }

    pub fn add_admin(&self, secret: &str) {
        let token = Token { name: ADMIN.into(), role: Role::Administer, expires: None };
        self.add(TENANT, Stored { token, hash: hash(secret) });
    }

    fn add(&self, tenant: &str, Stored { token, hash }: Stored) {
        let grant =
            || Arc::new(Grant { tenant: tenant.into(), token, revoked: CancellationToken::new() });
        self.0.lock().unwrap().entry(hash).or_insert_with(grant);
    }
}

impl Tenant {
    pub(super) fn load_tokens(&self) -> anyhow::Result<()> {
        self.catalog
            .all()?
            .into_iter()
            .for_each(|(_, stored)| self.host.grants.add(&self.name, stored));
        Ok(())
    }

    /// `tenants` are those in which its tokens may own streams.
    pub(super) fn tokens(&self, tenants: &[Arc<Tenant>]) -> Vec<TokenStatus> {
        let owned = |grant: &Grant, tenant: &Tenant| {
            let owner = grant.name_in(&tenant.name);
            let prefix =
                if tenant.name == self.name { String::new() } else { format!("{}/", tenant.name) };
            let mut slots = tenant.slots();
            slots.retain(|slot| {
                let record = &slot.state().record;
                record.running && record.owner == owner
            });
            Vec::from_iter(slots.iter().map(|slot| prefix.clone() + &slot.name))
        };
        let status = |grant: &Arc<Grant>| TokenStatus {
            token: grant.token.clone(),
            expired: !grant.is_valid(),
            streams: tenants.iter().flat_map(|tenant| owned(grant, tenant)).collect(),
        };
        let grants = self.host.grants.matching(|grant| grant.tenant == self.name);
        let mut tokens = Vec::from_iter(grants.iter().map(status));
        tokens.sort_by(|a, b| a.token.name.cmp(&b.token.name));
        tokens
    }

    pub(super) async fn create_token(
        &self,
        name: &str,
        NewToken { role, expires }: NewToken,
    ) -> Result<IssuedToken> {
        check_plain_name(name)?;
        let _turn = self.turn.lock().await;
        let known = self.host.grants.matching(|grant| grant.tenant == self.name);
        if known.iter().any(|grant| grant.token.name == name) {
            return Err(Error::Conflict(format!(
                "there is a token {name} already. Revoke it, or choose another name"
            )));
        }
        self.check_count(known.len(), "tokens")?;
        let token =
            Token { name: name.into(), role, expires: expires.as_deref().map(expiry).transpose()? };
        let secret = new_secret();
        let stored = Stored { token: token.clone(), hash: hash(&secret) };
        self.catalog.put(name, &stored)?;
        self.host.grants.add(&self.name, stored);
        Ok(IssuedToken { token, secret })
    }

    /// Its open connections end, and the streams that it owns stop.
    pub(super) async fn revoke_token(&self, name: &str) -> Result<()> {
        let _turn = self.turn.lock().await;
        if (&*self.name, name) == (TENANT, ADMIN) {
            return Err(Error::invalid(format_args!(
                "to replace {ADMIN}, delete {TOKEN_FILE} and restart the service"
            )));
        }
        if !self.catalog.remove::<Stored>(name)? {
            return Err(Error::not_found(
                format!("there is no token {name}"),
                NextStep::list("token"),
            ));
        }
        self.host.grants.revoke(|grant| grant.tenant == self.name && grant.token.name == name);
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
