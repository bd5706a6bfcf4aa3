//! JSON that comes with a schema: Kafka Connect's own, or a JSON Schema.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};

use super::logical::{Logical, decimal_text, from_base64};
use super::{Error, LogicalTypes};
use crate::limits;
use crate::value::{Budget, Map, Text, Value};

type Result<T> = std::result::Result<T, String>;

const CONNECT_TYPES: [&str; 12] = [
    "struct", "array", "map", "string", "bytes", "boolean", "int8", "int16", "int32", "int64",
    "float", "double",
];
/// The parts of a JSON Schema that are followed, and how deep. It may refer to itself.
const MOST_PARTS: usize = 100_000;
const MOST_DEPTH: usize = 16;

/// What a schema says that the JSON itself does not.
#[derive(Default)]
pub enum Shape {
    #[default]
    Plain,
    Float,
    Bytes,
    List(Box<Shape>),
    /// The fields, and any others.
    Map(BTreeMap<Text, Shape>, Box<Shape>),
    Logical(Logical, Box<Shape>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    #[serde(borrow)]
    schema: &'a RawValue,
    payload: &'a RawValue,
}

/// Every message repeats its schema, so this keeps the latest by their text.
#[derive(Default)]
pub struct Envelopes(Mutex<HashMap<u128, Arc<Shape>>>);

/// A JSON Schema, and those that it refers to by name.
struct Documents {
    named: HashMap<String, Json>,
    types: LogicalTypes,
}

/// It goes by the first key, which spares other messages a second reading.
pub fn may_be_envelope(json: &[u8]) -> bool {
    let first = json.trim_ascii_start().strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    first.starts_with(br#""schema""#) || first.starts_with(br#""payload""#)
}

impl Envelopes {
    /// Nothing if it is no envelope.
    pub fn open(&self, json: &[u8], types: LogicalTypes) -> super::Result<Option<Value>> {
        let Ok(Envelope { schema, payload }) = serde_json::from_slice(json) else {
            return Ok(None);
        };
        let key = xxhash_rust::xxh3::xxh3_128(schema.get().as_bytes());
        let mut shapes = self.0.lock().unwrap();
        if !shapes.contains_key(&key) {
            let schema: Json =
                serde_json::from_str(schema.get()).map_err(|error| error.to_string())?;
            if !schema.is_null() && !CONNECT_TYPES.iter().any(|known| schema["type"] == *known) {
                return Ok(None);
            }
            if shapes.len() >= limits::SCHEMAS {
                shapes.clear();
            }
            shapes.insert(key, Shape::of_connect(&schema, types).into());
        }
        shapes[&key].decode(payload.get().as_bytes(), None).map(Some).map_err(Error::Message)
    }
}

impl Shape {
    /// Each comes with the name by which the others refer to it. The last is the schema itself.
    pub fn of_json_schema<'a>(
        texts: impl Iterator<Item = (&'a str, &'a str)>,
        types: LogicalTypes,
    ) -> Result<Self> {
        let parse = |(name, text): (&str, _)| {
            serde_json::from_str(text).map(|json| (name.to_owned(), json))
        };
        let named = texts
            .map(parse)
            .collect::<serde_json::Result<_>>()
            .map_err(|error| error.to_string())?;
        let documents = Documents { named, types };
        let mut parts = 0;
        Ok(documents.shape(&documents.named[""], &documents.named[""], 0, &mut parts))
    }

    pub fn decode(&self, json: &[u8], fields: Option<&[Text]>) -> Result<Value> {
        match self {
            Self::Plain => Value::from_json(json, fields),
            _ => self.read(
                parse(str::from_utf8(json).map_err(|_| "it is not UTF-8")?)?,
                &mut Budget::default(),
                0,
            ),
        }
    }

    fn of_connect(schema: &Json, types: LogicalTypes) -> Self {
        let of = |inner| Self::of_connect(inner, types);
        let fields: Vec<_> = schema["fields"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|field| Some((field["field"].as_str()?, field)))
            .collect();
        let plain = match schema["type"].as_str().unwrap_or_default() {
            "float" | "double" => Self::Float,
            "bytes" => Self::Bytes,
            "array" => Self::list(of(&schema["items"])),
            "map" => Self::map([], of(&schema["values"])),
            _ => Self::map(fields.iter().map(|(name, field)| (*name, of(field))), Self::Plain),
        };
        let logical =
            schema["name"].as_str().and_then(|name| named(name, &schema["parameters"], types));
        plain.standing_for(logical.or(Logical::of_fields(fields.iter().map(|(name, _)| *name))))
    }

    fn list(item: Self) -> Self {
        if let Self::Plain = item { item } else { Self::List(item.into()) }
    }

    fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>, others: Self) -> Self {
        let fields: BTreeMap<Text, _> =
            fields.into_iter().map(|(name, shape)| (name.into(), shape)).collect();
        let is_plain = fields.values().chain([&others]).all(|shape| matches!(shape, Self::Plain));
        if is_plain { Self::Plain } else { Self::Map(fields, others.into()) }
    }

    fn standing_for(self, logical: Option<Logical>) -> Self {
        match logical {
            Some(decimal @ Logical::Decimal(_)) => Self::Logical(decimal, Self::Bytes.into()),
            Some(logical) => Self::Logical(logical, self.into()),
            None => self,
        }
    }

    fn read(&self, json: &RawValue, budget: &mut Budget, depth: usize) -> Result<Value> {
        let text = json.get();
        budget.spend(depth)?;
        Ok(match (self, text.as_bytes()[0]) {
            (Self::Float, b'-' | b'0'..=b'9') => parse::<f64>(text)?.into(),
            (Self::Bytes, b'"') => from_base64(&parse::<String>(text)?)?,
            (Self::List(item), b'[') => parse::<Vec<&RawValue>>(text)?
                .iter()
                .map(|json| item.read(json, budget, depth + 1))
                .collect::<Result<_>>()?,
            (Self::Map(fields, others), b'{') => {
                let entry = |(name, json): (Text, &RawValue)| match fields
                    .get(&name)
                    .unwrap_or(others)
                    .read(json, budget, depth + 1)
                {
                    Ok(value) => Ok((name, value)),
                    Err(cause) => Err(format!("`{name}`: {cause}")),
                };
                parse::<BTreeMap<_, _>>(text)?
                    .into_iter()
                    .map(entry)
                    .collect::<Result<Map>>()?
                    .into()
            }
            // As a float, it would lose digits.
            (Self::Logical(Logical::Decimal(_), _), b'-' | b'0'..=b'9') if text.len() < 1000 => {
                decimal_text(text.parse().map_err(|_| "a decimal is out of range")?)?
            }
            (Self::Logical(logical, plain), _) => {
                logical.apply(plain.read(json, budget, depth)?)?
            }
            _ => Value::within_json(text.as_bytes(), None, budget, depth)?,
        })
    }
}

impl Documents {
    fn shape(&self, schema: &Json, document: &Json, depth: usize, parts: &mut usize) -> Shape {
        *parts += 1;
        if !schema.is_object() || depth > MOST_DEPTH || *parts > MOST_PARTS {
            return Shape::Plain;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let document = self.named.get(name).filter(|_| !name.is_empty()).unwrap_or(document);
            return self.shape(
                document.pointer(pointer).unwrap_or(&Json::Null),
                document,
                depth + 1,
                parts,
            );
        }
        let mut of = |inner| self.shape(inner, document, depth + 1, parts);
        let choices = ["oneOf", "anyOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
        if let [only] = choices.filter(|choice| choice["type"] != "null").collect::<Vec<_>>()[..] {
            return of(only);
        }
        let is = |kind: &str| {
            schema["type"] == kind
                || schema["type"].as_array().is_some_and(|all| all.iter().any(|one| one == kind))
        };
        let plain = if schema["connect.type"] == "bytes" {
            Shape::Bytes
        } else if is("number") && !is("integer") {
            Shape::Float
        } else if is("array") {
            Shape::list(of(&schema["items"]))
        } else {
            let others = of(&schema["additionalProperties"]);
            Shape::map(
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, field)| (&**name, of(field))),
                others,
            )
        };
        plain.standing_for(
            schema["title"]
                .as_str()
                .and_then(|name| named(name, &schema["connect.parameters"], self.types)),
        )
    }
}

/// Only a name with a namespace is Connect's.
fn named(name: &str, parameters: &Json, types: LogicalTypes) -> Option<Logical> {
    let scale = parameters["scale"].as_str().and_then(|scale| scale.parse().ok());
    Logical::named(name, scale.unwrap_or(0), types).filter(|_| name.contains('.'))
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| error.to_string())
}
