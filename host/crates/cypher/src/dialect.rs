//! The kinds of graph that statements are planned for.

use std::sync::Arc;

/// What the graph's Cypher can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Neo4j 5.23 or later.
    Neo4j,
    /// Neo4j before 5.23, which has no `CALL (row) { ... }`.
    EarlierNeo4j,
    Memgraph,
    Embedded,
}

impl Dialect {
    /// Transactions run side by side, under locks, and each read sees the latest commit.
    pub fn is_neo4j(self) -> bool {
        matches!(self, Self::Neo4j | Self::EarlierNeo4j)
    }

    /// Marks a statement whose best plan does not depend on the graph's size. Neo4j would plan it
    /// again as the graph grows, which takes as long as a few thousand messages.
    pub fn planned_once(self, text: &str) -> Arc<str> {
        if self.is_neo4j() { format!("CYPHER replan=skip {text}").into() } else { text.into() }
    }
}
