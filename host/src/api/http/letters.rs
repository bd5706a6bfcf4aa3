//! Dead letters.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use utoipa_axum::routes;

use super::{Body, Name, Reply, Routes, Who};
use crate::service::Backlogs;
use crate::service::letters::{Choice, Letter, Listed, Page, Retried, Retry};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(letter_counts))
        .routes(routes!(list_letters))
        .routes(routes!(show_letter))
        .routes(routes!(retry_letters))
        .routes(routes!(drop_letters))
}

/// How many dead letters each stream but the drafts has, or null where that is not known.
#[utoipa::path(get, path = "/v1/dead-letters", responses((status = 200, body = BTreeMap<String, Option<u64>>)))]
async fn letter_counts(Extension(caller): Who) -> Reply<Backlogs> {
    caller.letter_counts().await.map(Json)
}

/// A stream's dead letters, without their messages.
#[utoipa::path(get, path = "/v1/streams/{name}/dead-letters", params(("name" = String, Path), Page), responses((status = 200, body = Listed)))]
async fn list_letters(
    Extension(caller): Who,
    Path(name): Name,
    Query(page): Query<Page>,
) -> Reply<Listed> {
    caller.list_letters(&name, page).await.map(Json)
}

/// The dead letters with this id, with their messages.
#[utoipa::path(get, path = "/v1/streams/{name}/dead-letters/{id}", params(("name" = String, Path), ("id" = String, Path)), responses((status = 200, body = Vec<Letter>)))]
async fn show_letter(
    Extension(caller): Who,
    Path((name, id)): Path<(String, String)>,
) -> Reply<Vec<Letter>> {
    caller.show_letter(&name, id).await.map(Json)
}

/// Writes dead letters with the stream's transform as it is now, after any newer messages.
#[utoipa::path(post, path = "/v1/streams/{name}/dead-letters/retry", params(("name" = String, Path)), request_body = Retry, responses((status = 200, body = Retried)))]
async fn retry_letters(
    Extension(caller): Who,
    Path(name): Name,
    Body(retry): Body<Retry>,
) -> Reply<Retried> {
    caller.retry_letters(&name, retry).await.map(Json)
}

/// Deletes dead letters, and gives their number.
#[utoipa::path(post, path = "/v1/streams/{name}/dead-letters/drop", params(("name" = String, Path)), request_body = Choice, responses((status = 200, body = usize)))]
async fn drop_letters(
    Extension(caller): Who,
    Path(name): Name,
    Body(choice): Body<Choice>,
) -> Reply<usize> {
    caller.drop_letters(&name, choice).await.map(Json)
}
