//! The nodes and relationships among some values, for whoever draws them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Map, Value};

/// Each is there once, by its id. A relationship's ends may be missing.
#[derive(Default, Serialize, serde::Deserialize, ToSchema)]
pub struct Drawing {
    nodes: BTreeMap<u64, DrawnNode>,
    relationships: BTreeMap<u64, DrawnRelationship>,
}

/// Values and ids are text, as JavaScript rounds large numbers.
type Properties = BTreeMap<String, String>;

#[derive(Serialize, serde::Deserialize, ToSchema)]
struct DrawnNode {
    labels: Vec<String>,
    properties: Properties,
}

#[derive(Serialize, serde::Deserialize, ToSchema)]
struct DrawnRelationship {
    #[serde(rename = "type")]
    kind: String,
    start: String,
    end: String,
    properties: Properties,
}

impl Drawing {
    pub fn of(rows: &[Arc<[Value]>]) -> Self {
        let mut drawing = Self::default();
        rows.iter().flat_map(|row| row.iter()).for_each(|value| drawing.add(value));
        drawing
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Node(node) => {
                self.nodes.entry(node.id).or_insert_with(|| DrawnNode {
                    labels: node.labels.iter().map(ToString::to_string).collect(),
                    properties: texts(&node.properties),
                });
            }
            Value::Relationship(relationship) => {
                self.relationships.entry(relationship.id).or_insert_with(|| DrawnRelationship {
                    kind: relationship.kind.to_string(),
                    start: relationship.start.to_string(),
                    end: relationship.end.to_string(),
                    properties: texts(&relationship.properties),
                });
            }
            Value::List(items) | Value::Path(items) => items.iter().for_each(|item| self.add(item)),
            Value::Map(map) => map.iter().for_each(|(_, item)| self.add(item)),
            _ => {}
        }
    }
}

fn texts(properties: &Map) -> Properties {
    properties.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}
