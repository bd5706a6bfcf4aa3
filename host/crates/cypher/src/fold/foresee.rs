//! Tells from a statement's parameters alone that the graph would refuse it. That spares the failed
//! transactions which it takes to find such a statement among many.

use super::compile::program::{Change, Search, Step, Subject, Term};
use crate::value::{Text, Value};
use crate::{Dialect, Statement};

impl Statement {
    /// Why the graph would refuse the statement, whatever it holds. `None` promises nothing.
    pub fn sure_failure(&self, dialect: Dialect) -> Option<String> {
        let stored = |key: &Text, value: &Value| {
            let what = unstorable(value).filter(|_| dialect != Dialect::Memgraph)?;
            Some(format!(
                "the property `{key:.100}` is {what}, and property values can only be of primitive types or lists of them"
            ))
        };
        let set = |entries: &[(Text, Term)]| {
            entries.iter().find_map(|(key, term)| stored(key, term.given(&self.values)?))
        };
        let merged = |Subject { properties, .. }: &Subject| {
            let is_null = |term: &Term| term.given(&self.values).is_some_and(Value::is_null);
            let (key, _) = properties.iter().find(|(_, term)| is_null(term))?;
            Some(format!("it cannot merge on a null property value for `{key:.100}`"))
        };
        for step in &self.query().program.as_ref().ok()?.stages[0].steps {
            let failure = match step {
                Step::Merge { search: Search::ByKey(subject), .. } => merged(subject),
                Step::Create(Subject { properties, .. })
                | Step::Set(Change::Properties(_, properties)) => set(properties),
                Step::Set(Change::Map { map, .. }) => {
                    let map = map.given(&self.values).and_then(Value::as_map);
                    map.and_then(|map| map.iter().find_map(|(key, value)| stored(key, value)))
                }
                Step::Merge { .. } | Step::Set(_) | Step::Let(..) => None,
                // Any other step may leave no row to go on, or a null to write to.
                _ => return None,
            };
            if failure.is_some() {
                return failure;
            }
        }
        None
    }
}

fn unstorable(value: &Value) -> Option<&'static str> {
    match value {
        Value::Map(_) => Some("a map"),
        Value::List(items) => items.iter().find_map(|item| match item {
            Value::Null => Some("a list with a null"),
            Value::Map(_) => Some("a list of maps"),
            Value::List(_) => Some("a list of lists"),
            _ => None,
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::value::{Map, Value};
    use crate::{Dialect, QueryCache};

    #[test]
    fn only_a_failure_that_no_graph_could_avoid_is_foreseen() {
        let map = Value::from(Map::from([("inner", Map::default().into())]));
        let parameters = Map::from([("null", Value::Null), ("map", map)]);
        for (text, on_neo4j, on_memgraph) in [
            ("MERGE (:A {id: $null})", true, true),
            ("WITH $map AS event CREATE (:B) MERGE (:A {id: event.absent})", true, true),
            ("MERGE (a:A {id: 1}) SET a.x = $map", true, false),
            ("MERGE (a:A {id: 1}) SET a += $map", true, false),
            ("CREATE (:A {x: $map.inner})", true, false),
            ("CREATE (:A {id: $null})", false, false),
            ("MERGE (:A {id: coalesce($null, 1)})", false, false),
            ("MERGE (a:A {id: 1}) ON CREATE SET a.x = $map", false, false),
            ("MATCH (:B {id: 1}) MERGE (:A {id: $null})", false, false),
            ("OPTIONAL MATCH (b:B {id: 1}) SET b.x = $map", false, false),
            ("UNWIND [] AS x MERGE (:A {id: $null})", false, false),
        ] {
            let template = QueryCache::default().exact(text).unwrap();
            let statement = template.fill(&parameters, None).unwrap();
            let fails = |dialect| statement.sure_failure(dialect).is_some();
            assert_eq!(
                [Dialect::Neo4j, Dialect::Memgraph].map(fails),
                [on_neo4j, on_memgraph],
                "{text}"
            );
        }
    }
}
