//! One `MESSAGE` node per message. A quick way to see what a topic holds.

use sluicebox_sdk::{Message, Result, Statement};

const QUERY: &str = "CREATE (:MESSAGE {timestamp: $timestamp, payload: $payload, topic: $topic})";

fn messages(message: &Message) -> Result<Statement> {
    // A tombstone has no payload, and a null parameter sets no property.
    let payload = message.payload.map(|_| message.text()).transpose()?;
    Ok(Statement::new(QUERY)
        .param("timestamp", message.timestamp)
        .param("payload", payload)
        .param("topic", message.topic))
}

sluicebox_sdk::export!(messages);
