//! Tenants, tokens, usage, metrics, the audit log and the key.

use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Name, Reply, Routes, TENANT_HEADER, Who};
use crate::catalog::AuditEntry;
use crate::service::{
    Coverage, Error, Identity, IssuedToken, NewToken, Removed, TenantChange, TenantStatus,
    TokenStatus, Usage,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tenants))
        .routes(routes!(show_tenant, create_tenant, alter_tenant, remove_tenant))
        .routes(routes!(preview_tenant))
        .routes(routes!(list_tokens))
        .routes(routes!(create_token, revoke_token))
        .routes(routes!(identity))
        .routes(routes!(usage))
        .routes(routes!(metrics))
        .routes(routes!(audit))
        .routes(routes!(rotate_key))
}

/// The tenant's streams for Prometheus. The operator gets those of all tenants, unless they name one.
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, content_type = "text/plain")))]
async fn metrics(Extension(caller): Who, headers: HeaderMap) -> Result<Response, Error> {
    let coverage = if headers.contains_key(TENANT_HEADER) {
        Coverage::OneTenant
    } else {
        Coverage::AllTenants
    };
    let streams = caller.watch_streams(coverage).await?;
    Ok(caller.work(|| crate::api::metrics::page(&streams)))
}

/// All tenants, with their settings and usage.
#[utoipa::path(get, path = "/v1/tenants", responses((status = 200, body = Vec<TenantStatus>)))]
async fn list_tenants(Extension(caller): Who) -> Reply<Vec<TenantStatus>> {
    caller.tenants().await.map(Json)
}

/// One tenant's settings and usage.
#[utoipa::path(get, path = "/v1/tenants/{name}", params(("name" = String, Path)), responses((status = 200, body = TenantStatus)))]
async fn show_tenant(Extension(caller): Who, Path(name): Name) -> Reply<TenantStatus> {
    caller.show_tenant(&name).await.map(Json)
}

/// Creates a tenant. It has no token yet.
#[utoipa::path(post, path = "/v1/tenants/{name}", params(("name" = String, Path)), request_body = TenantChange, responses((status = 200, body = TenantStatus)))]
async fn create_tenant(
    Extension(caller): Who,
    Path(name): Name,
    Body(body): Body<TenantChange>,
) -> Reply<TenantStatus> {
    caller.create_tenant(&name, body).await.map(Json)
}

/// Changes the settings that are given. Its streams go on with them.
#[utoipa::path(patch, path = "/v1/tenants/{name}", params(("name" = String, Path)), request_body = TenantChange, responses((status = 200, body = TenantStatus)))]
async fn alter_tenant(
    Extension(caller): Who,
    Path(name): Name,
    Body(body): Body<TenantChange>,
) -> Reply<TenantStatus> {
    caller.alter_tenant(&name, body).await.map(Json)
}

/// The running streams that could no longer reach their servers with these settings. It changes nothing.
#[utoipa::path(post, path = "/v1/tenants/{name}/preview", params(("name" = String, Path)), request_body = TenantChange, responses((status = 200, body = Vec<String>)))]
async fn preview_tenant(
    Extension(caller): Who,
    Path(name): Name,
    Body(body): Body<TenantChange>,
) -> Reply<Vec<String>> {
    caller.preview_tenant(&name, body).await.map(Json)
}

/// Removes a tenant, and all that it has.
#[utoipa::path(delete, path = "/v1/tenants/{name}", params(("name" = String, Path)), responses((status = 200, body = Removed)))]
async fn remove_tenant(Extension(caller): Who, Path(name): Name) -> Reply<Removed> {
    caller.remove_tenant(&name).await.map(Json)
}

/// The tenant's tokens, without their secrets.
#[utoipa::path(get, path = "/v1/tokens", responses((status = 200, body = Vec<TokenStatus>)))]
async fn list_tokens(Extension(caller): Who) -> Reply<Vec<TokenStatus>> {
    caller.tokens().await.map(Json)
}

/// Creates a token, and shows its secret this once.
#[utoipa::path(post, path = "/v1/tokens/{name}", params(("name" = String, Path)), request_body = NewToken, responses((status = 200, body = IssuedToken)))]
async fn create_token(
    Extension(caller): Who,
    Path(name): Name,
    Body(body): Body<NewToken>,
) -> Reply<IssuedToken> {
    caller.create_token(&name, body).await.map(Json)
}

/// Revokes a token. Its connections end, and the streams that it owns stop.
#[utoipa::path(delete, path = "/v1/tokens/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn revoke_token(Extension(caller): Who, Path(name): Name) -> Reply<()> {
    caller.revoke_token(&name).await.map(Json)
}

/// The token's name, role and tenant.
#[utoipa::path(get, path = "/v1/me", responses((status = 200, body = Identity)))]
async fn identity(Extension(caller): Who) -> Reply<Identity> {
    caller.identity().await.map(Json)
}

/// What the tenant has used, and its quotas.
#[utoipa::path(get, path = "/v1/usage", responses((status = 200, body = Usage)))]
async fn usage(Extension(caller): Who) -> Reply<Usage> {
    caller.usage().await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Latest {
    /// Default: 100.
    limit: Option<u32>,
}

/// Who has lately changed what in the tenant, oldest first.
#[utoipa::path(get, path = "/v1/audit", params(Latest), responses((status = 200, body = Vec<AuditEntry>)))]
async fn audit(
    Extension(caller): Who,
    Query(Latest { limit }): Query<Latest>,
) -> Reply<Vec<AuditEntry>> {
    caller.audit(limit.unwrap_or(100)).await.map(Json)
}

/// Encrypts all secrets with a new key.
#[utoipa::path(post, path = "/v1/key/rotate", responses((status = 200)))]
async fn rotate_key(Extension(caller): Who) -> Reply<()> {
    caller.rotate_key().await.map(Json)
}
