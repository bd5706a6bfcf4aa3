use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Message, Result, Statement};

const QUERY: &str =
    "MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) MERGE (b)-[:SEEN_AT]->(d)";

#[derive(Deserialize, Serialize)]
struct Sighting {
    serial: String,
    dock: i64,
}

fn bikes(message: &Message) -> Result<Statement> {
    let sighting: Sighting = message.json()?;
    Ok(Statement::new(QUERY).params(sighting))
}

sluicebox_sdk::export!(bikes);
