//! Values from JSON and as JSON.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiter::{JsonError, JsonErrorType, serde::JiterDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{Budget, Map, Text, Value};

impl Value {
    /// Reads one JSON value. Of an object, keeps only `fields` if they are given.
    pub fn from_json(json: &[u8], fields: Option<&[Text]>) -> Result<Self, String> {
        Self::within_json(json, fields, &mut Budget::default(), 0)
    }

    /// The same, as a part of a larger value.
    pub fn within_json(
        json: &[u8],
        fields: Option<&[Text]>,
        budget: &mut Budget,
        depth: usize,
    ) -> Result<Self, String> {
        let mut input = JiterDeserializer::new(json);
        let reader = Reader { budget, depth, fields };
        let value = reader.deserialize(&mut input);
        value.and_then(|value| input.finish().map(|()| value)).map_err(|error| match error {
            jiter::serde::Error::Syntax(JsonError {
                error_type: JsonErrorType::NumberOutOfRange,
                ..
            }) => {
                format!("{}: it does not fit 64 bits, so send it as text", error.description(json))
            }
            jiter::serde::Error::Syntax(JsonError { index: 0, .. }) => {
                "it does not start as JSON does".into()
            }
            _ => error.description(json),
        })
    }
}

struct Reader<'a> {
    budget: &'a mut Budget,
    depth: usize,
    fields: Option<&'a [Text]>,
}

impl Reader<'_> {
    fn inner(&mut self) -> Reader<'_> {
        Reader { budget: self.budget, depth: self.depth + 1, fields: None }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        self.budget.spend(self.depth).map_err(Error::custom)?;
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        value.try_into().map(Value::Int).map_err(E::custom)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(self.inner())? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut input: A) -> Result<Value, A::Error> {
        let mut entries = Vec::with_capacity(8);
        while let Some(key) = input.next_key::<Text>()? {
            if self.fields.is_none_or(|fields| fields.contains(&key)) {
                entries.push((key, input.next_value_seed(self.inner())?));
            } else {
                input.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Map::from(entries).into())
    }
}

/// What JSON lacks becomes text: bytes in base64, and the rest as Cypher's `toString` has it.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => output.serialize_unit(),
            Self::Bool(value) => output.serialize_bool(*value),
            Self::Int(value) => output.serialize_i64(*value),
            Self::Float(value) if value.is_finite() => output.serialize_f64(*value),
            Self::Text(text) => output.serialize_str(text),
            Self::Bytes(bytes) => output.serialize_str(&BASE64_STANDARD.encode(bytes)),
            Self::List(items) | Self::Path(items) => output.collect_seq(items.iter()),
            Self::Map(map) => map.serialize(output),
            Self::Temporal(temporal) => output.collect_str(temporal),
            Self::Float(_) | Self::Point(_) => output.collect_str(self),
            Self::Node(node) => output.collect_map([
                ("id", Self::Int(node.id as i64)),
                ("labels", node.labels.iter().cloned().collect()),
                ("properties", node.properties.clone().into()),
            ]),
            Self::Relationship(relationship) => output.collect_map([
                ("id", Self::Int(relationship.id as i64)),
                ("type", relationship.kind.clone().into()),
                ("start", Self::Int(relationship.start as i64)),
                ("end", Self::Int(relationship.end as i64)),
                ("properties", relationship.properties.clone().into()),
            ]),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> serde::Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Reader { budget: &mut Budget::default(), depth: 0, fields: None }.deserialize(input)
    }
}

impl<'de> serde::Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::Map(map) => Ok(map),
            Value::Null => Ok(Self::default()),
            other => {
                Err(Error::custom(format_args!("expected an object, not a {}", other.type_name())))
            }
        }
    }
}
