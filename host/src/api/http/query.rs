//! Statements.

use std::time::Duration;

use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Reply, Routes, Who};
use crate::api::statements;
use crate::bolt::Rows;
use crate::limits;
use crate::service::CypherSession;
use crate::value::{Drawing, Map, Text, Value};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(query))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// A stream statement, or Cypher.
    statement: String,
    /// Runs it on the graph that this stream writes to. Default: the service's graph.
    stream: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    parameters: Map,
    /// In milliseconds. Default: 60000.
    timeout: Option<u32>,
    /// Gives each value as text for people.
    #[serde(default)]
    text: bool,
    /// Gives no more rows than this.
    row_limit: Option<usize>,
    /// Also gives the nodes and relationships in those rows.
    #[serde(default)]
    graph: bool,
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
    /// It deleted every node, and the checkpoints too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wiped: bool,
    /// By `row_limit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rows_left_out: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    graph: Option<Drawing>,
}

impl Answer {
    pub fn new(Rows { columns, records, changes }: Rows, as_text: bool, wiped: bool) -> Self {
        let cell = |value: &Value| if as_text { value.to_string().into() } else { value.clone() };
        Self {
            columns,
            rows: records.iter().map(|record| record.iter().map(cell).collect()).collect(),
            changes,
            wiped,
            rows_left_out: None,
            graph: None,
        }
    }
}

/// Runs one statement.
#[utoipa::path(post, path = "/v1/query", request_body = Question, responses((status = 200, body = Answer)))]
async fn query(
    Extension(caller): Who,
    Body(Question { statement, stream, parameters, timeout, text, row_limit, graph }): Body<
        Question,
    >,
) -> Reply<Answer> {
    let limit = Duration::from_millis(timeout.unwrap_or(limits::QUERY_TIME_MS).max(1).into());
    let mut session = match stream {
        Some(stream) => CypherSession::for_stream(caller, &stream)?,
        None => CypherSession::new(caller),
    };
    let mut result = statements::execute(&mut session, &statement, parameters, limit).await?;
    Ok(Json(session.caller.work(|| {
        let rows_left_out = row_limit.map(|most| result.records.len().saturating_sub(most));
        result.records.truncate(row_limit.unwrap_or(usize::MAX));
        let graph = graph.then(|| Drawing::of(&result.records));
        Answer { rows_left_out, graph, ..Answer::new(result, text, session.has_wiped) }
    })))
}
