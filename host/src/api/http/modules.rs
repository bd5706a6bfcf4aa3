//! Modules and connections.

use std::collections::BTreeMap;

use axum::extract::{Path, Query, Request};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Name, Reply, Routes, Who, read_body};
use crate::catalog::ModuleVersion;
use crate::limits;
use crate::service::Connection;
use crate::toolchain::Script;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(module_versions, upload_module, remove_module))
        .routes(routes!(module_script))
        .routes(routes!(list_modules))
        .routes(routes!(roll_module_back))
        .routes(routes!(list_connections))
        .routes(routes!(put_connection, remove_connection))
}

/// The latest version of each module.
#[utoipa::path(get, path = "/v1/modules", responses((status = 200, body = Vec<ModuleVersion>)))]
async fn list_modules(Extension(caller): Who) -> Reply<Vec<ModuleVersion>> {
    caller.modules().await.map(Json)
}

/// The versions that are kept of a module, the latest first.
#[utoipa::path(get, path = "/v1/modules/{name}", params(("name" = String, Path)), responses((status = 200, body = Vec<ModuleVersion>)))]
async fn module_versions(Extension(caller): Who, Path(name): Name) -> Reply<Vec<ModuleVersion>> {
    caller.module_versions(&name).await.map(Json)
}

/// The latest version's source, if it was built from one script. Else null.
#[utoipa::path(get, path = "/v1/modules/{name}/script", params(("name" = String, Path)), responses((status = 200, body = Option<Script>)))]
async fn module_script(Extension(caller): Who, Path(name): Name) -> Reply<Option<Script>> {
    caller.module_script(&name).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// Says that the body is a script, with this file name: NAME.py, NAME.js or NAME.ts.
    script: Option<String>,
}

/// Adds a version. Running streams take it between batches.
#[utoipa::path(put, path = "/v1/modules/{name}", params(("name" = String, Path), Upload), request_body(content_type = "application/wasm"), responses((status = 200, body = ModuleVersion)))]
async fn upload_module(
    Extension(caller): Who,
    Path(name): Name,
    Query(Upload { script }): Query<Upload>,
    request: Request,
) -> Reply<ModuleVersion> {
    let content = read_body(
        &caller,
        request,
        ("module_mib", caller.quotas().module_mib),
        limits::MODULE_BYTES,
    );
    caller.upload_module(&name, script, async { Ok(content.await?.into()) }).await.map(Json)
}

/// Returns to the version before.
#[utoipa::path(post, path = "/v1/modules/{name}/rollback", params(("name" = String, Path)), responses((status = 200, body = ModuleVersion)))]
async fn roll_module_back(Extension(caller): Who, Path(name): Name) -> Reply<ModuleVersion> {
    caller.roll_module_back(&name).await.map(Json)
}

/// Removes all its versions.
#[utoipa::path(delete, path = "/v1/modules/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn remove_module(Extension(caller): Who, Path(name): Name) -> Reply<()> {
    caller.remove_module(&name).await.map(Json)
}

/// Connections by name, with their secrets masked.
#[utoipa::path(get, path = "/v1/connections", responses((status = 200, body = BTreeMap<String, Connection>)))]
async fn list_connections(Extension(caller): Who) -> Reply<BTreeMap<String, Connection>> {
    Ok(Json(caller.connections().await?.into_iter().collect()))
}

/// Creates or replaces a connection.
#[utoipa::path(put, path = "/v1/connections/{name}", params(("name" = String, Path)), request_body = Connection, responses((status = 200)))]
async fn put_connection(
    Extension(caller): Who,
    Path(name): Name,
    Body(connection): Body<Connection>,
) -> Reply<()> {
    caller.put_connection(&name, connection).await.map(Json)
}

/// Removes a connection that no stream uses.
#[utoipa::path(delete, path = "/v1/connections/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn remove_connection(Extension(caller): Who, Path(name): Name) -> Reply<()> {
    caller.remove_connection(&name).await.map(Json)
}
