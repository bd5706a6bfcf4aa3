//! Functions on lists, maps, nodes, relationships and paths.

use super::{Context, Signatures};
use crate::evaluate::compare::equal;
use crate::evaluate::error::{Result, bad_value, check_rows, unsupported};

use crate::value::Value::{self, Bytes, Int, List, Map, Node, Path, Relationship, Text};

pub const SIGNATURES: Signatures = &[
    (
        "head last tail size isempty reverse keys properties labels type id elementid startnode endnode nodes relationships length",
        1..=1,
    ),
    ("nullif", 2..=2),
    ("range", 2..=3),
];

pub fn call(name: &str, arguments: &[Value], context: &dyn Context) -> Result<Option<Value>> {
    let size = |size: usize| Int(size as i64);
    Ok(Some(match (name, arguments) {
        ("head", [List(items)]) => items.first().cloned().into(),
        ("last", [List(items)]) => items.last().cloned().into(),
        ("tail", [List(items)]) => items.iter().skip(1).cloned().collect(),
        ("size", [List(items)]) => size(items.len()),
        ("size", [Bytes(bytes)]) => size(bytes.len()),
        ("size", [Text(text)]) => size(text.chars().count()),
        ("isempty", [List(items)]) => items.is_empty().into(),
        ("isempty", [Map(map)]) => map.is_empty().into(),
        ("isempty", [Text(text)]) => text.is_empty().into(),
        ("reverse", [List(items)]) => items.iter().rev().cloned().collect(),
        ("reverse", [Text(text)]) => text.chars().rev().collect::<String>().into(),
        ("keys", [map @ (Map(_) | Node(_) | Relationship(_))]) => {
            context.as_map(map)?.iter().map(|(key, _)| key.clone()).collect()
        }
        ("properties", [map @ (Map(_) | Node(_) | Relationship(_))]) => context.as_map(map)?.into(),
        ("labels", [Node(node)]) => context.labels(node.id)?.into_iter().collect(),
        ("type", [Relationship(relationship)]) => relationship.kind.clone().into(),
        ("id", [Node(node)]) => Int(node.id as i64),
        ("id", [Relationship(relationship)]) => Int(relationship.id as i64),
        ("elementid", [Node(node)]) => format!("n{}", node.id).into(),
        ("elementid", [Relationship(relationship)]) => format!("r{}", relationship.id).into(),
        ("startnode", [Relationship(relationship)]) => Value::node(relationship.start),
        ("endnode", [Relationship(relationship)]) => Value::node(relationship.end),
        ("nodes", [Path(elements)]) => elements.iter().step_by(2).cloned().collect(),
        ("relationships", [Path(elements)]) => {
            elements.iter().skip(1).step_by(2).cloned().collect()
        }
        ("length", [Path(elements)]) => size(elements.len() / 2),
        ("nullif", [a, b]) => (equal(a, b) != Some(true)).then(|| a.clone()).into(),
        ("range", [Int(first), Int(last)]) => range(*first, *last, 1)?,
        ("range", [Int(first), Int(last), Int(step)]) if *step != 0 => range(*first, *last, *step)?,
        ("range", _) => return bad_value("range() takes integers, and a step that is not 0"),
        _ => return Ok(None),
    }))
}

fn range(first: i64, last: i64, step: i64) -> Result<Value> {
    let first = i128::from(first);
    let span = i128::from(last) - first;
    let step = i128::from(step);
    let count = (span / step + 1).max(0);
    if count > 0 && span.signum() == -step.signum() {
        // Neo4j 5 gives the first number, although it is past the last.
        return unsupported("a range() that ends less than a step before it starts");
    }
    check_rows(count.try_into().unwrap_or(usize::MAX))?;
    Ok((0..count).map(|index| (first + index * step) as i64).collect())
}
