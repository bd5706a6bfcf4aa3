//! Movie ratings: users, the movies that they rated, and those movies' genres.

use serde::{Deserialize, Serialize};
use sluicebox_sdk::{Message, Result, Statement};

const QUERY: &str = "\
MERGE (u:User {id: $userId})
MERGE (m:Movie {id: $movieId}) SET m.title = $title
MERGE (u)-[x:RATED]->(m) SET x.rating = toFloat($rating), x.timestamp = $timestamp
WITH u, m UNWIND $genres AS genre
MERGE (g:Genre {name: genre})
MERGE (m)-[:OF_GENRE]->(g)";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rating {
    user_id: String,
    movie: Movie,
    rating: String,
    timestamp: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Movie {
    movie_id: String,
    title: String,
    genres: Vec<String>,
}

fn ratings(message: &Message) -> Result<Statement> {
    let rating: Rating = message.json()?;
    // Cypher's toFloat would turn it into null, and the rating would be lost unnoticed.
    if !rating.rating.parse().is_ok_and(f64::is_finite) {
        return Err(message.reject(format!("the rating {:?} is not a number", rating.rating)));
    }
    Ok(Statement::new(QUERY)
        .params(rating.movie)
        .param("userId", rating.user_id)
        .param("rating", rating.rating)
        .param("timestamp", rating.timestamp))
}

sluicebox_sdk::export!(ratings);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rating_must_be_a_number() {
        let good = r#"{"userId": "1", "rating": "4.5", "timestamp": "9",
                       "movie": {"movieId": "7", "title": "Ebb", "genres": []}}"#;
        let statement = ratings(&Message::new(good)).unwrap();
        assert_eq!(statement.parameters().unwrap()["movieId"], "7");

        let error = ratings(&Message::new(&good.replace("4.5", "fine"))).unwrap_err();
        assert_eq!(error.to_string(), r#"the rating "fine" is not a number"#);
    }
}
