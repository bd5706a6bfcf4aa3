//! The benchmark's workloads, each as the plain statement for one message.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Json, Message, Result, Statement, setting};

#[derive(Deserialize, Serialize)]
struct Order<Key = i64> {
    u: Key,
    name: String,
    p: i64,
    title: String,
    qty: i64,
    at: i64,
}

const ORDER: &str = "MERGE (u:Customer {id: $u}) SET u.name = $name \
    MERGE (p:Product {id: $p}) SET p.title = $title \
    MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at";

fn orders(message: &Message) -> Result<Statement> {
    Ok(Statement::new(ORDER).params(message.json::<Order>()?))
}

/// Lets a missing customer through, for the graph to refuse.
fn lenient(message: &Message) -> Result<Statement> {
    Ok(Statement::new(ORDER).params(message.json::<Order<Option<i64>>>()?))
}

/// Only for messages that hold no quote. A real transform should pass parameters.
fn formatted(message: &Message) -> Result<Statement> {
    let Order::<i64> { u, name, p, title, qty, at } = message.json()?;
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

/// As sensors, after about a tenth of a millisecond of arithmetic.
fn heavy(message: &Message) -> Result<Statement> {
    let mix = |state: u64, round| (state ^ state >> 7).wrapping_mul(31).wrapping_add(round);
    std::hint::black_box((0..50_000).fold(message.offset as u64, mix));
    sensors(message)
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

fn spin(_: &Message) -> Statement {
    loop {
        std::hint::black_box(());
    }
}

/// The statements of the setting `statements`, each with the message's fields as its parameters.
fn given(message: &Message) -> Result<Vec<Statement>> {
    static TEXTS: OnceLock<String> = OnceLock::new();
    let texts = TEXTS.get_or_init(|| setting("statements").expect("the benchmark sets it"));
    let fields: Json = message.json()?;
    Ok(texts.split(';').map(|text| Statement::new(text).params(&fields)).collect())
}

sluicebox_sdk::export!(spin, orders, lenient, formatted, sensors, heavy, replies, given);
