//! The benchmark's workloads, each as the plain statement for one message.

use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Message, Result, Statement};

#[derive(Deserialize, Serialize)]
struct Order {
    u: i64,
    name: String,
    p: i64,
    title: String,
    qty: i64,
    at: i64,
}

fn orders(message: &Message) -> Result<Statement> {
    const QUERY: &str = "MERGE (u:Customer {id: $u}) SET u.name = $name \
        MERGE (p:Product {id: $p}) SET p.title = $title \
        MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at";
    Ok(Statement::new(QUERY).params(message.json::<Order>()?))
}

/// Only for messages that hold no quote. A real transform should pass parameters.
fn formatted(message: &Message) -> Result<Statement> {
    let Order { u, name, p, title, qty, at } = message.json()?;
    Ok(Statement::new(format!(
        "MERGE (u:Customer {{id: {u}}}) SET u.name = '{name}' \
        MERGE (p:Product {{id: {p}}}) SET p.title = '{title}' \
        MERGE (u)-[b:BOUGHT]->(p) SET b.qty = {qty}, b.at = {at}"
    )))
}

#[derive(Deserialize, Serialize)]
struct Reading {
    id: i64,
    t: f64,
    at: i64,
}

fn sensors(message: &Message) -> Result<Statement> {
    const QUERY: &str = "MERGE (s:Sensor {id: $id}) SET s.t = $t, s.at = $at";
    Ok(Statement::new(QUERY).params(message.json::<Reading>()?))
}

#[derive(Deserialize, Serialize)]
struct Comment {
    id: i64,
    parent: Option<i64>,
    text: String,
}

fn replies(message: &Message) -> Result<Statement> {
    const ROOT: &str = "CREATE (:Comment {id: $id, text: $text})";
    const REPLY: &str = "MATCH (p:Comment {id: $parent}) \
        CREATE (:Comment {id: $id, text: $text})-[:REPLY_TO]->(p)";
    let comment: Comment = message.json()?;
    Ok(Statement::new(if comment.parent.is_some() { REPLY } else { ROOT }).params(comment))
}

sluicebox_sdk::export!(orders, formatted, sensors, replies);
