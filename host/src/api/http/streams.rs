//! Streams.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Name, Reply, Routes, Who};
use crate::service::letters::Letter;
use crate::service::logs::LogLine;
use crate::service::{
    Backlogs, Caller, Check, Checked, IfRunning, Limit, Move, PartitionStatus, Reading, Rollback,
    Saving, Seek, StreamSpec, StreamStatus, StreamVersion,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_streams))
        .routes(routes!(show_stream, create_stream, put_stream, alter_stream, drop_stream))
        .routes(routes!(adopt_stream))
        .routes(routes!(start_stream))
        .routes(routes!(stop_stream))
        .routes(routes!(check_stream))
        .routes(routes!(seek_stream))
        .routes(routes!(preview_seek))
        .routes(routes!(stream_history))
        .routes(routes!(roll_stream_back))
        .routes(routes!(stream_readings))
        .routes(routes!(lags))
        .routes(routes!(skip_message))
        .routes(routes!(stream_logs))
}

/// All streams. Only running ones show partitions.
#[utoipa::path(get, path = "/v1/streams", responses((status = 200, body = Vec<StreamStatus>)))]
async fn list_streams(Extension(caller): Who) -> Reply<Vec<StreamStatus>> {
    caller.streams().await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Depth {
    /// Gives it as the list does, without asking its broker or its graph.
    #[serde(default)]
    brief: bool,
}

/// Whether a stream is working, and if not, why.
#[utoipa::path(get, path = "/v1/streams/{name}", params(("name" = String, Path), Depth), responses((status = 200, body = StreamStatus)))]
async fn show_stream(
    Extension(caller): Who,
    Path(name): Name,
    Query(Depth { brief }): Query<Depth>,
) -> Reply<StreamStatus> {
    if brief { caller.stream(&name).await } else { caller.show_stream(&name).await }.map(Json)
}

async fn save(
    caller: Caller,
    name: String,
    spec: StreamSpec,
    saving: Saving,
) -> Reply<StreamStatus> {
    caller.save_stream(&name, spec, saving).await?;
    caller.stream_with_advice(&name).await.map(Json)
}

/// Creates a stream, stopped.
#[utoipa::path(post, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn create_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(caller, name, spec, Saving::Create).await
}

/// Creates a stream, or replaces its whole definition.
#[utoipa::path(put, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn put_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(caller, name, spec, Saving::Put).await
}

/// Changes the fields that are given.
#[utoipa::path(patch, path = "/v1/streams/{name}", params(("name" = String, Path)), request_body = StreamSpec, responses((status = 200, body = StreamStatus)))]
async fn alter_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(spec): Body<StreamSpec>,
) -> Reply<StreamStatus> {
    save(caller, name, spec, Saving::Alter).await
}

/// Makes the caller's token its owner.
#[utoipa::path(post, path = "/v1/streams/{name}/adopt", params(("name" = String, Path)), responses((status = 200, body = StreamStatus)))]
async fn adopt_stream(Extension(caller): Who, Path(name): Name) -> Reply<StreamStatus> {
    caller.adopt_stream(&name).await?;
    caller.stream(&name).await.map(Json)
}

/// Stops and removes a stream. Its checkpoints stay.
#[utoipa::path(delete, path = "/v1/streams/{name}", params(("name" = String, Path)), responses((status = 200)))]
async fn drop_stream(Extension(caller): Who, Path(name): Name) -> Reply<()> {
    caller.drop_stream(&name).await.map(Json)
}

/// Starts a stream. With a batch limit, answers when it has stopped again.
#[utoipa::path(post, path = "/v1/streams/{name}/start", params(("name" = String, Path)), request_body = Limit, responses((status = 200, body = StreamStatus)))]
async fn start_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(limit): Body<Limit>,
) -> Reply<StreamStatus> {
    caller.start_stream(&name, limit).await?;
    caller.stream(&name).await.map(Json)
}

/// Stops a stream after its open transaction.
#[utoipa::path(post, path = "/v1/streams/{name}/stop", params(("name" = String, Path)), responses((status = 200, body = StreamStatus)))]
async fn stop_stream(Extension(caller): Who, Path(name): Name) -> Reply<StreamStatus> {
    caller.stop_stream(&name).await?;
    caller.stream(&name).await.map(Json)
}

/// Transforms a stopped stream's next batches, and writes nothing.
#[utoipa::path(post, path = "/v1/streams/{name}/check", params(("name" = String, Path)), request_body = Check, responses((status = 200, body = Checked)))]
async fn check_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(check): Body<Check>,
) -> Reply<Checked> {
    caller.check_stream(&name, check).await.map(Json)
}

/// Moves a stream's positions.
#[utoipa::path(post, path = "/v1/streams/{name}/seek", params(("name" = String, Path)), request_body = Seek, responses((status = 200, body = Vec<PartitionStatus>)))]
async fn seek_stream(
    Extension(caller): Who,
    Path(name): Name,
    Body(seek): Body<Seek>,
) -> Reply<Vec<PartitionStatus>> {
    caller.seek_stream(&name, &seek, IfRunning::Restart).await.map(Json)
}

/// What a seek would do to each partition. It moves nothing.
#[utoipa::path(post, path = "/v1/streams/{name}/seek/preview", params(("name" = String, Path)), request_body = Seek, responses((status = 200, body = Vec<Move>)))]
async fn preview_seek(
    Extension(caller): Who,
    Path(name): Name,
    Body(seek): Body<Seek>,
) -> Reply<Vec<Move>> {
    caller.preview_seek(&name, &seek).await.map(Json)
}

/// A stream's definition and its earlier ones, the latest first.
#[utoipa::path(get, path = "/v1/streams/{name}/history", params(("name" = String, Path)), responses((status = 200, body = Vec<StreamVersion>)))]
async fn stream_history(Extension(caller): Who, Path(name): Name) -> Reply<Vec<StreamVersion>> {
    caller.stream_history(&name).await.map(Json)
}

/// Saves an earlier definition as a new version. It moves no position.
#[utoipa::path(post, path = "/v1/streams/{name}/rollback", params(("name" = String, Path)), request_body = Rollback, responses((status = 200, body = StreamStatus)))]
async fn roll_stream_back(
    Extension(caller): Who,
    Path(name): Name,
    Body(rollback): Body<Rollback>,
) -> Reply<StreamStatus> {
    caller.roll_stream_back(&name, rollback).await?;
    caller.stream_with_advice(&name).await.map(Json)
}

/// A stream's rate, lag and commit time over its latest 15 minutes of running, the oldest first.
#[utoipa::path(get, path = "/v1/streams/{name}/readings", params(("name" = String, Path)), responses((status = 200, body = Vec<Reading>)))]
async fn stream_readings(Extension(caller): Who, Path(name): Name) -> Reply<Vec<Reading>> {
    caller.stream_readings(&name).await.map(Json)
}

/// The lag of each stream but the drafts, or null where it is not known. It asks their brokers.
#[utoipa::path(get, path = "/v1/lags", responses((status = 200, body = BTreeMap<String, Option<u64>>)))]
async fn lags(Extension(caller): Who) -> Reply<Backlogs> {
    caller.lags().await.map(Json)
}

/// Makes a dead letter of the message that has stopped the stream.
#[utoipa::path(post, path = "/v1/streams/{name}/skip", params(("name" = String, Path)), responses((status = 200, body = Vec<Letter>)))]
async fn skip_message(Extension(caller): Who, Path(name): Name) -> Reply<Vec<Letter>> {
    caller.skip_message(&name).await.map(Json)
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
    Extension(caller): Who,
    Path(name): Name,
    Query(After { after }): Query<After>,
) -> Reply<Vec<LogLine>> {
    caller.stream_logs(&name, after.unwrap_or(0)).await.map(Json)
}
