//! The tokens that the service knows, and the one check of what each may do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::catalog::Definition;
use crate::data::TENANT;
use crate::service::error::{Error, Result};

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

/// Each right includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Right {
    View,
    Operate,
    Administer,
    /// The operator's right. An administrator of the default tenant has it.
    Operator,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub name: String,
    pub role: Role,
    #[schema(value_type = Option<String>)]
    pub expires: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub token: Token,
    pub hash: String,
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

/// All tenants' tokens, by their hash. A token has 256 random bits, so a quick hash is enough.
#[derive(Default)]
pub struct Grants(Mutex<HashMap<String, Arc<Grant>>>);

pub(super) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub fn new_secret() -> String {
    format!("sbx_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

impl Grant {
    pub fn right(&self) -> Right {
        match self.token.role {
            Role::View => Right::View,
            Role::Operate => Right::Operate,
            Role::Administer if self.tenant == TENANT => Right::Operator,
            Role::Administer => Right::Administer,
        }
    }

    /// The one check of rights. `action` completes the words "may not" in the error.
    pub fn require(&self, right: Right, action: &str) -> Result<()> {
        let needed = match right {
            _ if !self.is_valid() => return Err(Error::Unauthorized),
            _ if self.right() >= right => return Ok(()),
            Right::View | Right::Operate => "a token with the role operate",
            Right::Administer => "a token with the role administer",
            Right::Operator => "the operator",
        };
        Err(Error::Forbidden(format!(
            "the token {} may not {action}; that takes {needed}",
            self.token.name
        )))
    }

    pub fn is_valid(&self) -> bool {
        !self.revoked.is_cancelled()
            && self.token.expires.is_none_or(|time| Timestamp::now() < time)
    }

    /// Waits until the token is revoked or has expired.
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

    /// The token's name as `tenant` sees it: `TENANT/NAME` if it belongs to another tenant.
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

    pub(super) fn add(&self, tenant: &str, Stored { token, hash }: Stored) {
        let grant =
            || Arc::new(Grant { tenant: tenant.into(), token, revoked: CancellationToken::new() });
        self.0.lock().unwrap().entry(hash).or_insert_with(grant);
    }
}
