//! HTTP. `/openapi.json` describes it, from these very routes.

#[cfg(feature = "console")]
mod console;
mod hosting;
mod letters;
mod modules;
mod query;
mod setup;
mod streams;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router, routing::get};
use serde::{Serialize, de::DeserializeOwned};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;

pub use self::query::Answer;
use super::listener::Listener;
use crate::limits;
use crate::service::{Caller, Error, Precondition, Service, bytes};
use crate::text::advice::Explanation;

/// With it, the operator acts for that tenant.
pub const TENANT_HEADER: &str = "Sluicebox-Tenant";

type Who = Extension<Caller>;
type Name = Path<String>;
type Reply<T> = Result<Json<T>, Error>;
type Routes = OpenApiRouter;

#[derive(OpenApi)]
#[openapi(info(title = "Sluicebox", description = "A failure has status 400 or above, and a `Refusal` as its body. A change to a stream, a module, a connection or a tenant takes `If-Match` with the `revision` that you read, or `If-None-Match: *` to make only a new one; the status is 412 if that does not hold. A request is about its token's tenant or, for the operator, the one in the header `Sluicebox-Tenant`."), security(("token" = [])), components(schemas(Refusal)))]
struct Description;

#[derive(Serialize, ToSchema)]
struct Refusal {
    /// Its cause and its next step, as the command line words them.
    error: String,
    /// `unauthorized`, `forbidden`, `quota`, `invalid`, `graph`, `not_found`, `conflict`, `stale`,
    /// `unavailable` or `internal`.
    code: &'static str,
    #[serde(flatten)]
    explanation: Explanation,
}

pub async fn serve(listener: Listener, service: Arc<Service>) {
    listener.serve_http(router(service)).await
}

fn router(service: Arc<Service>) -> Router {
    let parts = [
        modules::routes(),
        streams::routes(),
        setup::routes(),
        letters::routes(),
        query::routes(),
        hosting::routes(),
    ];
    let (api, mut description) = parts
        .into_iter()
        .fold(Routes::with_openapi(Description::openapi()), Routes::merge)
        .split_for_parts();
    description
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let router = api
        .fallback(async || {
            Error::NotFound("there is no such path; /openapi.json lists them".into())
        })
        .layer(middleware::from_fn_with_state(service, admit))
        .route("/healthz", get("ok\n"))
        // The interfaces listen only once the catalog is read, and one stream's outage is not the service's.
        .route("/readyz", get("ok\n"))
        .route("/openapi.json", get(Json(description)));
    #[cfg(feature = "console")]
    let router = router.merge(console::routes());
    router
}

async fn admit(
    State(service): State<Arc<Service>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Error> {
    let mut caller = {
        let text = |name| {
            request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
        };
        let login = text(header::AUTHORIZATION.as_str()).unwrap_or_default();
        let token =
            login.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        service.admit(token.map_or("", |(_, token)| token), text(TENANT_HEADER).as_deref())?
    };
    caller.count_request()?;
    caller.precondition = precondition(request.headers())?;
    let _waiting = caller.abandoned.clone().drop_guard();
    request.extensions_mut().insert(caller);
    // On its own task, an operation runs to its end even if the client leaves.
    tokio::spawn(next.run(request)).await.map_err(|panic| Error::Internal(panic.into()))
}

fn precondition(headers: &HeaderMap) -> Result<Precondition, Error> {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    match (text(header::IF_MATCH), text(header::IF_NONE_MATCH).filter(|tags| tags == "*")) {
        (None, None) => Ok(Precondition::None),
        (None, Some(_)) => Ok(Precondition::Absent),
        // A proxy that compresses an answer marks its tag as weak.
        (Some(tag), None) => {
            Ok(Precondition::Revision(tag.trim_start_matches("W/").trim_matches('"').into()))
        }
        (Some(_), Some(_)) => Err(Error::invalid("give If-Match or If-None-Match, not both")),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, code) = match self.kind() {
            Self::Unauthorized => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::Quota(_) => (StatusCode::TOO_MANY_REQUESTS, "quota"),
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, "invalid"),
            Self::Graph(_) => (StatusCode::BAD_REQUEST, "graph"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::Conflict(_) => (StatusCode::CONFLICT, "conflict"),
            Self::Stale(_) => (StatusCode::PRECONDITION_FAILED, "stale"),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::Internal(_) | Self::Advised(..) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "internal")
            }
        };
        let refusal = Refusal { error: self.to_string(), code, explanation: self.explanation() };
        (status, Json(refusal)).into_response()
    }
}

/// No more than the tenant's quota of this name, nor than `most_bytes`.
async fn read_body(
    caller: &Caller,
    request: Request,
    (quota, mib): (&str, u32),
    most_bytes: usize,
) -> Result<Bytes, Error> {
    let reading = tokio::time::timeout(
        limits::BODY_TIME,
        axum::body::to_bytes(request.into_body(), bytes(mib).min(most_bytes)),
    );
    tokio::select! {
        ended = caller.ended() => Err(ended),
        body = reading => match body {
            Ok(Ok(body)) => Ok(body),
            Ok(Err(_)) if bytes(mib) < most_bytes => Err(Error::quota(quota, mib, "Send less")),
            _ => Err(Error::invalid(format_args!(
                "the body must come whole within {} s, and have at most {} MiB",
                limits::BODY_TIME.as_secs(),
                most_bytes / limits::MIB
            ))),
        },
    }
}

/// JSON whatever the content type, with no body standing for `{}`, and no integer rounded.
struct Body<T>(T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self, Error> {
        let caller = request.extensions().get::<Caller>().cloned().ok_or(Error::Unauthorized)?;
        let bytes = read_body(
            &caller,
            request,
            ("request_mib", caller.quotas().request_mib),
            limits::REQUEST_BYTES,
        )
        .await?;
        let json = if bytes.is_empty() { b"{}" } else { &bytes[..] };
        caller.work(|| jiter::serde::from_slice(json)).map(Self).map_err(|error| {
            let cause = crate::text::printable::unquoted(&error.description(json));
            Error::invalid(format_args!("the body cannot be used: {cause}"))
        })
    }
}
