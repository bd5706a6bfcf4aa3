//! Each message is a statement, `{"query": ..., "parameters": ...}`, and is passed on as it is.
//! Whoever can write to the topic can then change any data in the graph.

use serde::Deserialize;
use sluicebox_sdk::{Json, Message, Result, Statement};

#[derive(Deserialize)]
struct Given {
    query: String,
    #[serde(default)]
    parameters: Json,
}

fn statements(message: &Message) -> Result<Statement> {
    let given: Given = message.json()?;
    Ok(Statement::new(given.query).params(given.parameters))
}

sluicebox_sdk::export!(statements);
