//! Reads a graph's size, indexes and constraints, and makes an index.

use std::time::Duration;

use super::{Error, Graph, Result};
use crate::bolt::Rows;
use crate::cypher::{Constraint, Dialect, Index, MissingIndex, Schema, Shape, Statement, quote};
use crate::limits::TRANSACTION_TIME;
use crate::value::{Map, Text, Value};

/// Without checkpoints and dead letters.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Size {
    nodes: i64,
    relationships: i64,
}

impl Graph {
    /// Neo4j keeps these three counts, where one with a filter would take a scan.
    pub async fn size(&mut self, limit: Duration) -> Result<Size> {
        let all = self.count("()", limit).await?;
        let ours = self.count("(:_Sluicebox)", limit).await?;
        Ok(Size {
            nodes: (all - ours).max(0),
            relationships: self.count("()-[]->()", limit).await?,
        })
    }

    /// Neo4j keeps this count too.
    pub async fn label_size(&mut self, label: &str) -> Result<u64> {
        let count = self.count(&format!("(:{})", quote(label)), TRANSACTION_TIME).await?;
        Ok(count.unsigned_abs())
    }

    async fn count(&mut self, pattern: &str, limit: Duration) -> Result<i64> {
        let query = format!("MATCH {pattern} RETURN count(*)");
        let rows = self.run(&query, Map::default(), limit).await?;
        Ok(rows.records.first().and_then(|row| row[0].as_int()).unwrap_or(0))
    }

    pub async fn missing_indexes(&mut self, statements: &[Statement]) -> Result<Vec<MissingIndex>> {
        Ok(self.schema().await?.missing(statements).into_iter().collect())
    }

    pub async fn schema(&mut self) -> Result<Schema> {
        let memgraph = self.dialect == Dialect::Memgraph;
        let indexes = self.list(if memgraph { "SHOW INDEX INFO" } else { "SHOW INDEXES" }).await?;
        let constraints =
            self.list(if memgraph { "SHOW CONSTRAINT INFO" } else { "SHOW CONSTRAINTS" }).await?;
        let index = |row: &Map| {
            let kind = kind(row);
            // These take a value of any length.
            (!["FULLTEXT", "VECTOR", "LOOKUP"].contains(&&*kind)).then(|| Index {
                shape: shape(row),
                finds_nodes: ["RANGE", "BTREE", "LABEL+PROPERTY"].contains(&&*kind)
                    && is_for_nodes(row),
                is_built: row.get("state").is_none_or(|state| *state == "ONLINE".into()),
            })
        };
        let constraint = |row: &Map| {
            let kind = kind(row);
            let unique = (kind.contains("UNIQUE") || kind.ends_with("KEY")) && is_for_nodes(row);
            // Existence is checked only at the commit.
            (!kind.contains("EXIST")).then(|| Constraint {
                name: row.field("name").as_text().unwrap_or_default().into(),
                shape: shape(row),
                unique,
            })
        };
        Ok(Schema {
            indexes: indexes.iter().filter_map(index).collect(),
            constraints: constraints.iter().filter_map(constraint).collect(),
            ..Schema::default()
        })
    }

    /// Returns when it is built, or when that has taken long, with the commands that made it. Where
    /// the graph's nodes rule out the constraint, it makes a plain index.
    pub async fn create_index(&mut self, index: &MissingIndex) -> Result<String> {
        let plain = MissingIndex { is_unique: false, ..index.clone() };
        let made = match self.run_index_commands(index).await {
            Err(Error::Statement { .. } | Error::Conflict(_) | Error::Fatal(_))
                if index.is_unique =>
            {
                self.run_index_commands(&plain).await?
            }
            made => made?,
        };
        if self.dialect.is_neo4j() {
            // Until then the stream is only slower.
            let _ = self.run("CALL db.awaitIndexes(30)", Map::default(), TRANSACTION_TIME).await;
        }
        Ok(made)
    }

    async fn run_index_commands(&mut self, index: &MissingIndex) -> Result<String> {
        for command in index.commands(self.dialect) {
            self.run(&command, Map::default(), TRANSACTION_TIME).await?;
        }
        Ok(index.script(self.dialect))
    }

    async fn list(&mut self, command: &str) -> Result<Vec<Map>> {
        let Rows { columns, records, .. } =
            self.run(command, Map::default(), TRANSACTION_TIME).await?;
        let row = |record: &[Value]| columns.iter().cloned().zip(record.iter().cloned()).collect();
        Ok(records.iter().map(|record| row(record)).collect())
    }
}

/// Neo4j and Memgraph name their columns differently.
fn column<'a>(row: &'a Map, names: &[&str]) -> &'a Value {
    names.iter().find_map(|name| row.get(name)).unwrap_or(&Value::Null)
}

fn kind(row: &Map) -> String {
    column(row, &["type", "index type", "constraint type"])
        .as_text()
        .unwrap_or_default()
        .to_uppercase()
}

fn is_for_nodes(row: &Map) -> bool {
    *row.field("entityType") != "RELATIONSHIP".into()
}

fn shape(row: &Map) -> Shape {
    let names = |columns: &[&str]| {
        let value = column(row, columns);
        let items = value.as_list().unwrap_or(std::slice::from_ref(value));
        items.iter().filter_map(Value::as_text).map(Text::from).collect::<Vec<_>>()
    };
    Shape::new(names(&["labelsOrTypes", "label"]), names(&["properties", "property"]))
}
