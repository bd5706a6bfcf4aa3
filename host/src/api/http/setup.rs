//! What helps to set a stream up, and to mend it.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::http::header::ETAG;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Name, Reply, Routes, Who};
use crate::builtin::{self, Setting};
use crate::graph::Size;
use crate::service::{Connected, Error, Sample, StreamSpec, Trial, Tried};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(stream_definition))
        .routes(routes!(built_ins))
        .routes(routes!(offered_topics))
        .routes(routes!(samples))
        .routes(routes!(connect_stream))
        .routes(routes!(graph_size))
        .routes(routes!(create_indexes))
        .routes(routes!(try_transform))
}

/// A stream as it was saved, with no default filled in. PUT takes it back, masks and all. The header `ETag` has its revision.
#[utoipa::path(get, path = "/v1/streams/{name}/definition", params(("name" = String, Path)), responses((status = 200, body = StreamSpec)))]
async fn stream_definition(
    Extension(caller): Who,
    Path(name): Name,
) -> Result<impl IntoResponse, Error> {
    let (definition, revision) = caller.stream_definition(&name).await?;
    Ok(([(ETAG, format!("\"{revision}\""))], Json(definition)))
}

/// The settings that each built-in takes.
#[utoipa::path(get, path = "/v1/built-ins", responses((status = 200, body = BTreeMap<String, Vec<Setting>>)))]
async fn built_ins() -> Json<BTreeMap<String, Vec<Setting>>> {
    Json(builtin::settings())
}

/// The topics on a stream's broker. For Pulsar, those in `public/default`.
#[utoipa::path(get, path = "/v1/streams/{name}/topics", params(("name" = String, Path)), responses((status = 200, body = Vec<String>)))]
async fn offered_topics(Extension(caller): Who, Path(name): Name) -> Reply<Vec<String>> {
    caller.offered_topics(&name).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Topics {
    /// With commas between them. Default: the stream's.
    topics: Option<String>,
}

/// The latest messages in a stream's topics. It moves no position.
#[utoipa::path(get, path = "/v1/streams/{name}/samples", params(("name" = String, Path), Topics), responses((status = 200, body = Vec<Sample>)))]
async fn samples(
    Extension(caller): Who,
    Path(name): Name,
    Query(Topics { topics }): Query<Topics>,
) -> Reply<Vec<Sample>> {
    let topics = topics.map(|list| list.split(',').map(String::from).collect());
    caller.samples(&name, topics).await.map(Json)
}

/// Checks the broker, login, topics, transform, graph and indexes. A draft that passes becomes a stream.
#[utoipa::path(post, path = "/v1/streams/{name}/connect", params(("name" = String, Path)), responses((status = 200, body = Connected)))]
async fn connect_stream(Extension(caller): Who, Path(name): Name) -> Reply<Connected> {
    caller.connect_stream(&name).await.map(Json)
}

/// The nodes and relationships in a stream's graph, whoever wrote them.
#[utoipa::path(get, path = "/v1/streams/{name}/graph", params(("name" = String, Path)), responses((status = 200, body = Size)))]
async fn graph_size(Extension(caller): Who, Path(name): Name) -> Reply<Size> {
    caller.graph_size(&name).await.map(Json)
}

/// Makes the indexes that a stream lacks, and gives their commands.
#[utoipa::path(post, path = "/v1/streams/{name}/indexes", params(("name" = String, Path)), responses((status = 200, body = Vec<String>)))]
async fn create_indexes(Extension(caller): Who, Path(name): Name) -> Reply<Vec<String>> {
    caller.create_indexes(&name).await.map(Json)
}

/// Shows what a transform makes of some messages, and the graph that this would make from nothing.
#[utoipa::path(post, path = "/v1/trial", request_body = Trial, responses((status = 200, body = Tried)))]
async fn try_transform(Extension(caller): Who, Body(trial): Body<Trial>) -> Reply<Tried> {
    caller.try_transform(trial).await.map(Json)
}
