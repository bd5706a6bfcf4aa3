//! Avro's binary encoding, straight into values.
//!
//! The Avro crates drop the attributes by which Kafka Connect and Debezium name their types, and
//! put no bound on what a few bytes may unfold into.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::logical::Logical;
use super::{LogicalTypes, take_varint, widen};
use crate::value::{Budget, Map, Text, Value};

type Result<T> = std::result::Result<T, String>;
/// An index into [`Schema::types`].
type Id = usize;

enum Type {
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<Text>),
    Array(Id),
    Map(Id),
    Record(Vec<(Text, Id)>),
    /// Where it has a choice besides null, a value is a map with its branch's name.
    Union(Vec<(Option<Text>, Id)>),
    Logical(Logical, Id),
}

#[derive(Default)]
pub struct Schema {
    types: Vec<Type>,
    /// By their full names.
    named: HashMap<String, Id>,
    root: Id,
}

struct Reader<'a> {
    schema: &'a Schema,
    input: &'a [u8],
    budget: Budget,
}

impl Schema {
    /// Each text may use the names of those before it. The last is the schema itself.
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>, types: LogicalTypes) -> Result<Self> {
        let mut schema = Self::default();
        for text in texts {
            schema.root = schema.add(
                &serde_json::from_str(text).map_err(|error| error.to_string())?,
                "",
                types,
            )?;
        }
        Ok(schema)
    }

    pub fn decode(&self, input: &[u8], fields: Option<&[Text]>) -> Result<Value> {
        let mut reader = Reader { schema: self, input, budget: Budget::default() };
        let value = reader.value(self.root, fields, 0)?;
        if reader.input.is_empty() {
            Ok(value)
        } else {
            Err("there are bytes after its end".into())
        }
    }

    fn add(&mut self, json: &Json, namespace: &str, types: LogicalTypes) -> Result<Id> {
        let made = match json {
            Json::String(name) => match &**name {
                "null" => Type::Null,
                "boolean" => Type::Boolean,
                "int" | "long" => Type::Integer,
                "float" => Type::Float,
                "double" => Type::Double,
                "bytes" => Type::Bytes,
                "string" => Type::String,
                _ => {
                    let found =
                        self.named.get(&full_name(namespace, name)).or(self.named.get(name));
                    return found.copied().ok_or_else(|| format!("the type {name} is not defined"));
                }
            },
            Json::Array(branches) => {
                let is_choice = branches.iter().filter(|branch| *branch != "null").count() > 1;
                let branch = |json: &Json| {
                    let name = json["name"].as_str().or(json["type"].as_str()).or(json.as_str());
                    let name = name
                        .and_then(|name| name.rsplit('.').next())
                        .filter(|name| is_choice && *name != "null");
                    Ok((name.map(Into::into), self.add(json, namespace, types)?))
                };
                Type::Union(branches.iter().map(branch).collect::<Result<_>>()?)
            }
            Json::Object(_) => return self.add_described(json, namespace, types),
            _ => return Err(format!("{json} is not a type")),
        };
        Ok(self.push(made))
    }

    fn add_described(&mut self, json: &Json, namespace: &str, types: LogicalTypes) -> Result<Id> {
        // A record may hold itself, so it has its place before its fields do.
        let id = self.push(Type::Null);
        let items = |key: &str| json[key].as_array().into_iter().flatten();
        let name = json["name"]
            .as_str()
            .map(|name| full_name(json["namespace"].as_str().unwrap_or(namespace), name));
        self.named.extend(name.clone().map(|name| (name, id)));
        let inner = name
            .as_deref()
            .map_or(namespace, |name| name.rsplit_once('.').map_or("", |(namespace, _)| namespace));
        let scale = json["scale"]
            .as_i64()
            .or(json["connect.parameters"]["scale"].as_str().and_then(|scale| scale.parse().ok()));
        let names = [
            json["connect.name"].as_str(),
            json["logicalType"].as_str().filter(|name| is_valid_logical_type(name, json)),
            name.as_deref().filter(|name| name.contains('.')),
        ];
        let mut logical = names
            .into_iter()
            .flatten()
            .find_map(|name| Logical::named(name, scale.unwrap_or(0), types));
        let plain = match json["type"].as_str() {
            Some("record" | "error") => {
                let field = |field: &Json| {
                    Ok((
                        field["name"].as_str().unwrap_or_default().into(),
                        self.add(&field["type"], inner, types)?,
                    ))
                };
                let fields: Vec<(Text, _)> = items("fields").map(field).collect::<Result<_>>()?;
                logical = logical.or(Logical::of_fields(fields.iter().map(|(name, _)| &**name)));
                Type::Record(fields)
            }
            Some("enum") => {
                Type::Enum(items("symbols").filter_map(Json::as_str).map(Into::into).collect())
            }
            Some("fixed") => {
                Type::Fixed(json["size"].as_u64().ok_or("a fixed type has no size")? as usize)
            }
            Some("array") => Type::Array(self.add(&json["items"], inner, types)?),
            Some("map") => Type::Map(self.add(&json["values"], inner, types)?),
            _ => {
                let plain = self.add(&json["type"], inner, types)?;
                return Ok(
                    logical.map_or(plain, |logical| self.push(Type::Logical(logical, plain)))
                );
            }
        };
        self.types[id] = match logical {
            Some(logical) => Type::Logical(logical, self.push(plain)),
            None => plain,
        };
        Ok(id)
    }

    fn push(&mut self, made: Type) -> Id {
        self.types.push(made);
        self.types.len() - 1
    }
}

/// Avro's specification has a reader ignore a logical type that does not fit its underlying type.
fn is_valid_logical_type(name: &str, schema: &Json) -> bool {
    let size = schema["size"].as_u64();
    let most_digits = match (name, schema["type"].as_str().unwrap_or_default(), size) {
        ("decimal", "bytes", _) => u64::MAX,
        ("decimal", "fixed", Some(size @ 1..)) => {
            ((size as f64 * 8.0 - 1.0) * std::f64::consts::LOG10_2) as u64
        }
        ("date" | "time-millis", underlying, _) => return underlying == "int",
        ("duration", underlying, _) => return (underlying, size) == ("fixed", Some(12)),
        ("decimal", ..) => return false,
        (_, underlying, _) => return underlying == "long",
    };
    let precision = schema["precision"].as_u64().filter(|it| (1..=most_digits).contains(it));
    let scale = schema.get("scale").map_or(Some(0), Json::as_u64);
    precision.zip(scale).is_some_and(|(precision, scale)| scale <= precision)
}

fn full_name(namespace: &str, name: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.into()
    } else {
        format!("{namespace}.{name}")
    }
}

impl<'a> Reader<'a> {
    fn value(&mut self, id: Id, wanted: Option<&[Text]>, depth: usize) -> Result<Value> {
        self.budget.spend(depth)?;
        Ok(match &self.schema.types[id] {
            Type::Null => Value::Null,
            Type::Boolean => (self.array()? != [0]).into(),
            Type::Integer => take_varint(&mut self.input)?.into(),
            Type::Float => widen(f32::from_le_bytes(self.array()?)).into(),
            Type::Double => f64::from_le_bytes(self.array()?).into(),
            Type::Bytes => Value::Bytes(self.sized()?.into()),
            Type::String => self.text()?.into(),
            Type::Fixed(size) => Value::Bytes(self.take(*size)?.into()),
            Type::Enum(symbols) => self.one_of(symbols)?.clone().into(),
            Type::Array(item) => self.blocks(|reader| reader.value(*item, None, depth + 1))?.into(),
            Type::Map(item) => Map::from(self.blocks(|reader| {
                Ok((reader.text()?.into(), reader.value(*item, None, depth + 1)?))
            })?)
            .into(),
            Type::Record(fields) => {
                let mut entries = Vec::with_capacity(fields.len());
                for (name, field) in fields {
                    let value = self
                        .value(*field, None, depth + 1)
                        .map_err(|cause| format!("`{name}`: {cause}"))?;
                    entries.extend(
                        wanted
                            .is_none_or(|wanted| wanted.contains(name))
                            .then(|| (name.clone(), value)),
                    );
                }
                Map::from(entries).into()
            }
            Type::Union(branches) => match self.one_of(branches)? {
                (Some(name), branch) => {
                    Map::from([(&**name, self.value(*branch, None, depth + 1)?)]).into()
                }
                (None, branch) => self.value(*branch, None, depth + 1)?,
            },
            Type::Logical(logical, plain) => {
                logical.apply(self.value(*plain, None, depth + 1)?)?
            }
        })
    }

    fn blocks<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            let count = take_varint(&mut self.input)?;
            match count {
                0 => return Ok(items),
                // Then the block's size follows.
                ..0 => _ = take_varint(&mut self.input)?,
                _ => {}
            }
            for _ in 0..count.unsigned_abs() {
                items.push(item(self)?);
            }
        }
    }

    fn one_of<'s, T>(&mut self, choices: &'s [T]) -> Result<&'s T> {
        let index = take_varint(&mut self.input)?;
        choices.get(index as usize).ok_or_else(|| format!("there is no choice {index}"))
    }

    fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.sized()?).map_err(|_| "a string is not UTF-8".into())
    }

    fn sized(&mut self) -> Result<&'a [u8]> {
        take_varint(&mut self.input).and_then(|size| self.take(size as usize))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| bytes.try_into().expect("it has that size"))
    }

    fn take(&mut self, size: usize) -> Result<&'a [u8]> {
        self.input.split_off(..size).ok_or_else(|| "it ends too soon".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invalid_logical_type_gives_way_to_its_underlying_type() {
        let bytes = || Value::Bytes([2].into());
        for (schema, input, expected) in [
            (r#"{"type": "string", "logicalType": "date"}"#, &b"\x02a"[..], "a".into()),
            (r#"{"type": "int", "logicalType": "timestamp-millis"}"#, b"\x02", Value::Int(1)),
            (r#"{"type": "long", "logicalType": "date"}"#, b"\x02", Value::Int(1)),
            (r#"{"type": "bytes", "logicalType": "decimal"}"#, b"\x02\x02", bytes()),
            (
                r#"{"type": "bytes", "logicalType": "decimal", "precision": 1, "scale": 2}"#,
                b"\x02\x02",
                bytes(),
            ),
            (
                r#"{"type": "fixed", "size": 1, "logicalType": "decimal", "precision": 3}"#,
                b"\x02",
                bytes(),
            ),
            (r#"{"type": "fixed", "size": 1, "logicalType": "duration"}"#, b"\x02", bytes()),
            (
                r#"{"type": "fixed", "size": 1, "logicalType": "decimal", "precision": 2, "scale": 1}"#,
                b"\x02",
                "0.2".into(),
            ),
        ] {
            let read = Schema::new([schema].into_iter(), LogicalTypes::All).unwrap();
            assert_eq!(read.decode(input, None), Ok(expected), "{schema}");
        }
    }
}
