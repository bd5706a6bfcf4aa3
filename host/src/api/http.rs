//! HTTP. `/openapi.json` describes it, from these very routes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, OpenApi, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::statements;
use crate::bolt::Rows;
use crate::catalog::ModuleVersion;
use crate::limits;
use crate::service::letters::{self, Choice, Letter, Listed, Retried, Retry};
use crate::service::logs::LogLine;
use crate::service::{
    Check, Checked, Connection, Error, Limit, PartitionStatus, Saving, Seek, Service, Session,
    StreamSpec, StreamStatus,
};
use crate::value::{Map, Text, Value};

type Shared = State<Arc<Service>>;
type Name = Path<String>;
type Reply<T> = Result<Json<T>, Error>;

#[derive(OpenApi)]
#[openapi(info(title = "Sluicebox", description = "A failure has status 400 or above, and the body `{\"error\": text}`."), security(("token" = [])))]
struct Description;

pub fn router(service: Arc<Service>) -> Router {
    let (api, mut description) = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(upload_module, remove_module))
        .layer(DefaultBodyLimit::max(limits::MODULE_BYTES + 1))
        .routes(routes!(list_modules))
        .routes(routes!(roll_module_back))
        .routes(routes!(list_connections))
        .routes(routes!(put_connection, remove_connection))
        .routes(routes!(list_streams))
        .routes(routes!(show_stream, create_stream, put_stream, alter_stream, drop_stream))
        .routes(routes!(start_stream))
        .routes(routes!(stop_stream))
        .routes(routes!(check_stream))
        .routes(routes!(seek_stream))
        .routes(routes!(skip_message))
        .routes(routes!(list_letters))
        .routes(routes!(show_letter))
        .routes(routes!(retry_letters))
        .routes(routes!(drop_letters))
        .routes(routes!(stream_logs))
        .routes(routes!(query))
        .split_for_parts();
    description
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    api.fallback(async || Error::NotFound("there is no such path; /openapi.json lists them".into()))
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(service.clone(), admit))
        .route("/healthz", get("ok\n"))
        .route("/openapi.json", get(Json(description)))
        .with_state(service)
}

async fn admit(State(service): Shared, request: Request, next: Next) -> Result<Response, Error> {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    service.authorize(
        given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, token)| token),
    )?;
    // On its own task, an operation runs to its end even if the client leaves.
    tokio::spawn(next.run(request)).await.map_err(|panic| Error::Internal(panic.into()))
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Invalid(_) | Self::Graph(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(serde_json::json!({"error": self.to_string()}))).into_response()
    }
}

/// JSON whatever the content type, with no body standing for `{}`, and no integer rounded.
struct Body<T>(T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self, Error> {
        let bytes = Bytes::from_request(request, state).await.map_err(Error::invalid)?;
        let json = if bytes.is_empty() { b"{}" } else { &bytes[..] };
        jiter::serde::from_slice(json).map(Self).map_err(|error| {
            Error::invalid(format_args!("the body cannot be used: {}", error.description(json)))
        })
    }
}

/// The latest version of each module.
#[utoipa::path(get, path = "/v1/modules", responses((status = 200, body = Vec<ModuleVersion>)))]
async fn list_modules(State(service): Shared) -> Reply<Vec<ModuleVersion>> {
    service.modules().map(Json)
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
    State(service): Shared,
    Path(name): Name,
    Query(Upload { script }): Query<Upload>,
    body: Bytes,
) -> Reply<ModuleVersion> {
    match script {
        Some(file) => service.upload_script(&name, file, body.into()).await.map(Json),
        None => service.upload_module(&name, body.into()).await.map(Json),
    }
}

/// Returns to the version before.
#[utoipa::path(post, path = "/v1/modules/{name}/rollback", params(("name" = String, Path)), responses((status = 200, body = ModuleVersion)))]
async fn roll_module_back(State(service): Shared, Path(name): Name) -> Reply<ModuleVersion> {
    service.roll_module_back(&name).await.map(Json)
}

/// Removes all its versions.
#[utoipa::path(delete, path = "/v1/modules/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn remove_module(State(service): Shared, Path(name): Name) -> Reply<()> {
    service.remove_module(&name).await.map(Json)
}

/// Connections by name, with their secrets masked.
#[utoipa::path(get, path = "/v1/connections", responses((status = 200, body = BTreeMap<String, Connection>)))]
async fn list_connections(State(service): Shared) -> Reply<BTreeMap<String, Connection>> {
    Ok(Json(service.connections()?.into_iter().collect()))
}

/// Creates or replaces a connection.
#[utoipa::path(put, path = "/v1/connections/{name}", params(("name" = String, Path)), request_body = Connection, responses((status = 200)))]
async fn put_connection(
    State(service): Shared,
    Path(name): Name,
    Body(connection): Body<Connection>,
) -> Reply<()> {
    service.put_connection(&name, connection).map(Json)
}

/// Removes a connection that no stream uses.
#[utoipa::path(delete, path = "/v1/connections/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn remove_connection(State(service): Shared, Path(name): Name) -> Reply<()> {
    service.remove_connection(&name).map(Json)
}

/// All streams. Only running ones show partitions.
#[utoipa::path(get, path = "/v1/streams", responses((status = 200, body = Vec<StreamStatus>)))]
async fn list_streams(State(service): Shared) -> Json<Vec<StreamStatus>> {
    Json(service.streams())
}

/// Whether a stream is working, and if not, why.
#[utoipa::path(get, path = "/v1/streams/{name}", params(("name" = String, Path)), responses((status = 200, body = StreamStatus)))]
async fn show_stream(State(service): Shared, Path(name): Name) -> Reply<StreamStatus> {
    service.show_stream(&name).await.map(Json)
}

async fn save(
    service: Arc<Service>,
    name: String,
    spec: StreamSpec,
    saving: Saving,
) -> Reply<StreamStatus> {
    service.save_stream(&name, spec, saving).await?;
    service.stream_with_advice(&name).await.map(Json)
}

/// Creates a stream, stopped.
#[utoipa::path(post, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn create_stream(
    State(service): Shared,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(service, name, spec, Saving::Create).await
}

/// Creates a stream, or replaces its whole definition.
#[utoipa::path(put, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn put_stream(
    State(service): Shared,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(service, name, spec, Saving::Put).await
}

/// Changes the fields that are given.
#[utoipa::path(patch, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn alter_stream(
    State(service): Shared,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(service, name, spec, Saving::Alter).await
}

/// Stops and removes a stream. Its checkpoints stay.
#[utoipa::path(delete, path = "/v1/streams/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn drop_stream(State(service): Shared, Path(name): Name) -> Reply<()> {
    service.drop_stream(&name).await.map(Json)
}

/// Starts a stream. With a batch limit, answers when it has stopped again.
#[utoipa::path(post, path = "/v1/streams/{name}/start", params(("name" = String, Path)), request_body = Limit, responses((status = 200, body = StreamStatus)))]
async fn start_stream(
    State(service): Shared,
    Path(name): Name,
    Body(limit): Body<Limit>,
) -> Reply<StreamStatus> {
    service.start_stream(&name, limit).await?;
    service.stream(&name).map(Json)
}

/// Stops a stream after its open transaction.
#[utoipa::path(post, path = "/v1/streams/{name}/stop", params(("name" = String, Path)), responses((status = 200, body = StreamStatus)))]
async fn stop_stream(State(service): Shared, Path(name): Name) -> Reply<StreamStatus> {
    service.stop_stream(&name).await?;
    service.stream(&name).map(Json)
}

/// Transforms a stopped stream's next batches, and writes nothing.
#[utoipa::path(post, path = "/v1/streams/{name}/check", params(("name" = String, Path)), request_body = Check, responses((status = 200, body = Checked)))]
async fn check_stream(
    State(service): Shared,
    Path(name): Name,
    Body(check): Body<Check>,
) -> Reply<Checked> {
    service.check_stream(&name, check).await.map(Json)
}

/// Moves a stream's positions.
#[utoipa::path(post, path = "/v1/streams/{name}/seek", params(("name" = String, Path)), request_body = Seek, responses((status = 200, body = Vec<PartitionStatus>)))]
async fn seek_stream(
    State(service): Shared,
    Path(name): Name,
    Body(seek): Body<Seek>,
) -> Reply<Vec<PartitionStatus>> {
    service.seek_stream(&name, &seek, false).await.map(Json)
}

/// Sets aside the message that has stopped the stream.
#[utoipa::path(post, path = "/v1/streams/{name}/skip", params(("name" = String, Path)), responses((status = 200, body = Vec<Letter>)))]
async fn skip_message(State(service): Shared, Path(name): Name) -> Reply<Vec<Letter>> {
    service.skip_message(&name).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Most {
    /// Default: 100.
    limit: Option<usize>,
}

/// A stream's dead letters, without their messages.
#[utoipa::path(get, path = "/v1/streams/{name}/dead-letters", params(("name" = String, Path), Most), responses((status = 200, body = Listed)))]
async fn list_letters(
    State(service): Shared,
    Path(name): Name,
    Query(Most { limit }): Query<Most>,
) -> Reply<Listed> {
    letters::list(&mut service.ledger(&name).await?, limit.unwrap_or(letters::LISTED))
        .await
        .map(Json)
}

/// The dead letters with this id, with their messages.
#[utoipa::path(get, path = "/v1/streams/{name}/dead-letters/{id}", params(("name" = String, Path), ("id" = String, Path)), responses((status = 200, body = Vec<Letter>)))]
async fn show_letter(
    State(service): Shared,
    Path((name, id)): Path<(String, String)>,
) -> Reply<Vec<Letter>> {
    letters::show(&mut service.ledger(&name).await?, id).await.map(Json)
}

/// Writes dead letters with the stream's transform as it is now, after any newer messages.
#[utoipa::path(post, path = "/v1/streams/{name}/dead-letters/retry", params(("name" = String, Path)), request_body = Retry, responses((status = 200, body = Retried)))]
async fn retry_letters(
    State(service): Shared,
    Path(name): Name,
    Body(retry): Body<Retry>,
) -> Reply<Retried> {
    service.retry_letters(&name, retry).await.map(Json)
}

/// Deletes dead letters, and gives their number.
#[utoipa::path(post, path = "/v1/streams/{name}/dead-letters/drop", params(("name" = String, Path)), request_body = Choice, responses((status = 200, body = usize)))]
async fn drop_letters(
    State(service): Shared,
    Path(name): Name,
    Body(choice): Body<Choice>,
) -> Reply<usize> {
    letters::drop(&mut service.ledger(&name).await?, choice).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct After {
    /// Only lines with a higher number.
    after: Option<u64>,
}

/// The latest lines from a stream and its transform.
#[utoipa::path(get, path = "/v1/streams/{name}/logs", params(("name" = String, Path), After), responses((status = 200, body = Vec<LogLine>)))]
async fn stream_logs(
    State(service): Shared,
    Path(name): Name,
    Query(After { after }): Query<After>,
) -> Reply<Vec<LogLine>> {
    service.stream_logs(&name, after.unwrap_or(0)).map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// A stream statement, or Cypher.
    statement: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    parameters: Map,
    /// In milliseconds. Default: 60000.
    timeout: Option<u32>,
    /// Gives each value as text for people.
    #[serde(default)]
    text: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Answer {
    #[schema(value_type = Vec<String>)]
    pub columns: Vec<Text>,
    /// A list of values for each row.
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    pub rows: Vec<Vec<Value>>,
    /// Counts such as `nodes-created`.
    #[schema(value_type = Object)]
    pub changes: Map,
}

impl Answer {
    pub fn new(Rows { columns, records, changes }: Rows, as_text: bool) -> Self {
        let cell = |value: &Value| if as_text { value.to_string().into() } else { value.clone() };
        Self {
            columns,
            rows: records.iter().map(|record| record.iter().map(cell).collect()).collect(),
            changes,
        }
    }
}

/// Runs one statement.
#[utoipa::path(post, path = "/v1/query", request_body = Question, responses((status = 200, body = Answer)))]
async fn query(
    State(service): Shared,
    Body(Question { statement, parameters, timeout, text }): Body<Question>,
) -> Reply<Answer> {
    let limit = Duration::from_millis(timeout.unwrap_or(limits::QUERY_TIME_MS).max(1).into());
    let result =
        statements::execute(&mut Session::new(service), &statement, parameters, limit).await?;
    Ok(Json(Answer::new(result, text)))
}
