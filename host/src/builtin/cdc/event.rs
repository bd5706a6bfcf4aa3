//! A change event from Neo4j, in the current shape or the old, as one form.

use crate::builtin::fields::Fields;
use crate::builtin::writer::Result;
use crate::decode::logical::untag;
use crate::value::{Map, Point, Text, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Create,
    Update,
    Delete,
}

const OPS: [(&str, Op); 3] = [
    ("create c created", Op::Create),
    ("update u updated", Op::Update),
    ("delete d deleted", Op::Delete),
];
const KINDS: [(&str, bool); 2] = [("node n", true), ("relationship r", false)];

pub struct Event {
    pub op: Op,
    pub subject: Subject,
    /// Each is empty where the event has none. For an update, they may hold only what changed.
    pub before: State,
    pub after: State,
}

pub enum Subject {
    Node(Node),
    Link(Link),
}

pub struct Node {
    /// In the source.
    pub id: Text,
    /// Each key, with its label.
    pub keys: Vec<(Text, Map)>,
}

pub struct Link {
    pub id: Text,
    pub kind: Text,
    pub ends: [Node; 2],
    pub keys: Map,
}

#[derive(Default)]
pub struct State {
    pub labels: Vec<Text>,
    pub properties: Map,
}

impl Event {
    pub fn read(value: &Value, is_old: bool) -> Result<Self> {
        let record = Fields::of(value)?;
        match record.optional_map("event")? {
            Some(event) => Self::of_current_shape(&event),
            None if record.has("meta") => Self::of_old_shape(&record, is_old),
            None => Err("it is no change event: it has neither `event` nor `meta`".into()),
        }
    }

    /// The properties to add with `+=`: those that are new or changed, and null for those that are gone.
    pub fn difference(&self) -> Map {
        let before = &self.before.properties;
        let after = &self.after.properties;
        let gone = before
            .iter()
            .filter(|(name, _)| after.get(name).is_none())
            .map(|(name, _)| (name.clone(), Value::Null));
        after
            .iter()
            .filter(|(name, value)| before.get(name) != Some(value))
            .cloned()
            .chain(gone)
            .collect()
    }

    /// The labels that it gains, other than those `known`, and the labels that it loses.
    pub fn relabelling(&self, known: &[Text]) -> [Vec<Text>; 2] {
        let only_in = |one: &State, other: &[&[Text]]| {
            one.labels
                .iter()
                .filter(|label| !other.iter().any(|labels| labels.contains(label)))
                .cloned()
                .collect()
        };
        [
            only_in(&self.after, &[&self.before.labels, known]),
            only_in(&self.before, &[&self.after.labels]),
        ]
    }

    fn of_current_shape(event: &Fields) -> Result<Self> {
        let op = event.one_of("operation", &OPS)?;
        let [before, after] = states(&event.inner("state")?, op, |_, value| unwrapped(value))?;
        let node = |node: &Fields| -> Result<_> {
            let mut keys = Vec::new();
            for (label, all) in node.entries("keys")?.iter() {
                keys.extend(key_maps(node, all)?.into_iter().map(|key| (label.clone(), key)));
            }
            Ok(Node { id: node.text("elementId")?.into(), keys })
        };
        let subject = match event.one_of("eventType", &KINDS)? {
            true => Subject::Node(node(event)?),
            false => Subject::Link(Link {
                id: event.text("elementId")?.into(),
                kind: event.text("type")?.into(),
                ends: [node(&event.inner("start")?)?, node(&event.inner("end")?)?],
                keys: key_maps(event, event.map.field("keys"))?
                    .iter()
                    .flat_map(|key| key.iter().cloned())
                    .collect(),
            }),
        };
        Ok(Self { op, subject, before, after })
    }

    fn of_old_shape(record: &Fields, is_old: bool) -> Result<Self> {
        let op = record.inner("meta")?.one_of("operation", &OPS)?;
        let payload = record.inner("payload")?;
        let schema = record.entries("schema")?;
        let is_point = |name: &str| {
            schema
                .field("properties")
                .as_map()
                .is_some_and(|types| types.field(name).as_text() == Some("PointValue"))
        };
        let [before, after] =
            states(
                &payload,
                op,
                |name, value| if is_point(name) { point(value) } else { Ok(value.clone()) },
            )?;
        let constraints =
            schema.field("constraints").as_list().unwrap_or_default().iter().filter_map(
                |constraint| {
                    let constraint = Fields::of(constraint)
                        .ok()
                        .filter(|constraint| constraint.text("type") == Ok("UNIQUE"))?;
                    Some((
                        Text::from(constraint.text("label").ok()?),
                        constraint.names("properties").ok()?,
                    ))
                },
            );
        // The old connector takes only whole keys.
        let keys_in = |labels: &[Text], properties: &Map| -> Vec<(Text, Map)> {
            let key = |(label, names): (Text, Vec<Text>)| {
                let key: Map =
                    properties.iter().filter(|(name, _)| names.contains(name)).cloned().collect();
                (labels.contains(&label)
                    && !key.is_empty()
                    && (!is_old || key.len() == names.len()))
                .then_some((label, key))
            };
            constraints.clone().filter_map(key).collect()
        };
        let id = |entity: &Fields| {
            let read = |id: &Value| {
                id.as_text().map(Text::from).or(id.as_int().map(|id| id.to_string().into()))
            };
            entity.required("id", entity.optional("id", "text", read)?)
        };
        let end = |key| -> Result<_> {
            let end = payload.inner(key)?;
            let labels = end.names("labels")?;
            let ids = end.entries("ids")?;
            let by_first_label = labels
                .first()
                .filter(|_| !ids.is_empty())
                .map(|label| (label.clone(), ids.clone()));
            let constrained =
                Some(keys_in(&labels, &ids)).filter(|keys| is_old && !keys.is_empty());
            Ok(Node { id: id(&end)?, keys: constrained.unwrap_or(Vec::from_iter(by_first_label)) })
        };
        let state = if op == Op::Create || op == Op::Update && is_old { &after } else { &before };
        let subject = match payload.one_of("type", &KINDS)? {
            true => Subject::Node(Node {
                id: id(&payload)?,
                keys: keys_in(&state.labels, &state.properties),
            }),
            false => {
                let kind = Text::from(payload.text("label")?);
                let keys = keys_in(std::slice::from_ref(&kind), &state.properties)
                    .iter()
                    .flat_map(|(_, key)| key.to_vec())
                    .collect();
                Subject::Link(Link {
                    id: id(&payload)?,
                    kind,
                    ends: [end("start")?, end("end")?],
                    keys,
                })
            }
        };
        Ok(Self { op, subject, before, after })
    }
}

/// Before and after.
fn states(
    holder: &Fields,
    op: Op,
    read: impl Fn(&str, &Value) -> Result<Value>,
) -> Result<[State; 2]> {
    let state = |key, is_needed| match (holder.optional_map(key)?, is_needed) {
        (Some(state), true) => Ok(State {
            labels: state.names("labels")?,
            properties: properties(&state.entries("properties")?, &read)?,
        }),
        (None, false) => Ok(State::default()),
        (Some(_), false) => holder.wrong(key, "must be null for this operation"),
        (None, true) => holder.wrong(key, "is missing"),
    };
    Ok([state("before", op != Op::Create)?, state("after", op != Op::Delete)?])
}

/// Without nulls, which a schema gives for what an entity lacks.
fn properties(given: &Map, read: impl Fn(&str, &Value) -> Result<Value>) -> Result<Map> {
    let entry = |(name, value): &(Text, _)| {
        Ok((name.clone(), read(name, value).map_err(|cause| format!("`{name:.100}`: {cause}"))?))
    };
    given.iter().filter(|(_, value)| !value.is_null()).map(entry).collect()
}

fn unwrapped(value: &Value) -> Result<Value> {
    value.as_map().and_then(untag).unwrap_or_else(|| Ok(value.clone()))
}

/// Those that are not empty.
fn key_maps(entity: &Fields, list: &Value) -> Result<Vec<Map>> {
    let maps: Option<Vec<_>> = if list.is_null() {
        Some(Vec::new())
    } else {
        list.as_list().and_then(|keys| keys.iter().map(Value::as_map).collect())
    };
    let Some(maps) = maps else { return entity.wrong("keys", "must hold lists of maps") };
    let keys = maps.into_iter().map(|key| properties(key, |_, value| unwrapped(value)));
    keys.filter(|key| !key.as_ref().is_ok_and(|key| key.is_empty())).collect()
}

fn point(value: &Value) -> Result<Value> {
    let point = Fields::of(value)?;
    let srid = point.one_of(
        "crs",
        &[("cartesian", 7203), ("cartesian-3d", 9157), ("wgs-84", 4326), ("wgs-84-3d", 4979)],
    )?;
    let axis = |key| point.required(key, point.optional(key, "a number", Value::as_float)?);
    let [x, y, z] = if srid > 7000 { ["x", "y", "z"] } else { ["longitude", "latitude", "height"] };
    Ok(Point::new(
        srid,
        axis(x)?,
        axis(y)?,
        [9157, 4979].contains(&srid).then(|| axis(z)).transpose()?,
    )?
    .into())
}
