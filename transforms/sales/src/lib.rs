//! Sales of tokens between accounts. Each message creates a `Sale`, so a repeat would show.

use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Message, Result, Statement};

const QUERY: &str = "\
CREATE (s:Sale {id: $sale_id, payment_token: $payment_token, price: $price, datetime: $datetime})
MERGE (p:Project {id: $project_id})
MERGE (seller:Account {id: $seller_id})
MERGE (buyer:Account {id: $buyer_id})
MERGE (t:Token {id: $token_id})
CREATE (p)-[:HAS]->(s), (seller)-[:IS_SELLING]->(s),
       (buyer)-[:IS_BUYING]->(s), (t)-[:IS_SOLD_IN]->(s)";

#[derive(Deserialize, Serialize)]
struct Sale {
    sale_id: String,
    project_id: String,
    token_id: String,
    seller_id: String,
    buyer_id: String,
    payment_token: String,
    /// Stays text, as prices can exceed Cypher's 64-bit integers.
    price: String,
    datetime: String,
}

fn sales(message: &Message) -> Result<Statement> {
    let sale: Sale = message.json()?;
    Ok(Statement::new(QUERY).params(sale))
}

sluicebox_sdk::export!(sales);
