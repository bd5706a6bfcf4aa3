//! Protobuf, by a schema that is known only as the message arrives.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use prost_reflect::{DynamicMessage, FileDescriptor, Kind, MapKey, ReflectMessage, Value as Field};
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver};

use super::implied_protos::implied;
use super::logical::Logical;
use super::{LogicalTypes, take_varint, widen};
use crate::value::{Budget, Duration, Map, Temporal, Text, Value};

type Result<T> = std::result::Result<T, String>;

const ROOT: &str = "sluicebox-schema.proto";

pub struct Schema {
    file: FileDescriptor,
    types: LogicalTypes,
}

/// By name. It opens no real file.
struct Sources(HashMap<String, String>);

impl FileResolver for Sources {
    /// A registry gives a schema as text or, where it was asked to and can, as a descriptor in base64.
    fn open_file(&self, name: &str) -> std::result::Result<File, protox::Error> {
        let text = self.0.get(name).ok_or_else(|| protox::Error::file_not_found(name))?;
        let Ok(descriptor) = BASE64_STANDARD.decode(text) else {
            return File::from_source(name, text);
        };
        let file =
            File::decode_file_descriptor_proto(&descriptor[..]).map_err(protox::Error::new)?;
        let mut descriptor = file.file_descriptor_proto().clone();
        descriptor.name = Some(name.into());
        Ok(File::from_file_descriptor_proto(descriptor))
    }
}

impl Schema {
    /// Each comes with the name by which the others import it. The schema itself has none.
    pub fn new<'a>(
        texts: impl Iterator<Item = (&'a str, &'a str)>,
        types: LogicalTypes,
    ) -> Result<Self> {
        let given = texts
            .map(|(name, text)| (if name.is_empty() { ROOT } else { name }.into(), text.into()));
        let mut files = ChainFileResolver::new();
        files.add(GoogleFileResolver::new());
        files.add(Sources(implied().chain(given).collect()));
        let mut compiler = protox::Compiler::with_file_resolver(files);
        let pool = compiler.open_file(ROOT).map_err(|error| error.to_string())?.descriptor_pool();
        Ok(Self { file: pool.get_file_by_name(ROOT).expect("it was just opened"), types })
    }

    /// `path` leads to the message's type in the file. With no `body` apart, that follows it.
    pub fn decode(&self, mut path: &[u8], body: Option<&[u8]>) -> Result<Value> {
        let count = take_varint(&mut path)?;
        let mut index = || take_varint(&mut path).map(|index| index as usize);
        let mut kind = self.file.messages().nth(if count == 0 { 0 } else { index()? });
        for _ in 1..count {
            let index = index()?;
            kind = kind.and_then(|outer| outer.child_messages().nth(index));
        }
        let message = DynamicMessage::decode(
            kind.ok_or("it names a message type that is not there")?,
            body.unwrap_or(path),
        );
        self.message(&message.map_err(|error| error.to_string())?, &mut Budget::default(), 0)
    }

    fn message(
        &self,
        message: &DynamicMessage,
        budget: &mut Budget,
        depth: usize,
    ) -> Result<Value> {
        let kind = message.descriptor();
        let mut entries = Vec::<(Text, _)>::new();
        for field in kind.fields() {
            if field.supports_presence() && !message.has_field(&field) {
                continue;
            }
            let value = self.field(&message.get_field(&field), &field.kind(), budget, depth + 1);
            let value = value.map_err(|cause| format!("`{}`: {cause}", field.name()))?;
            entries.push(match field.containing_oneof().filter(|choice| !choice.is_synthetic()) {
                Some(choice) => {
                    let number = kind
                        .oneofs()
                        .position(|known| known == choice)
                        .filter(|_| self.types == LogicalTypes::Connector);
                    let suffix = number.map(|number| format!("_{number}")).unwrap_or_default();
                    (
                        format!("{}{suffix}", choice.name()).into(),
                        Map::from([(field.name(), value)]).into(),
                    )
                }
                None => (field.name().into(), value),
            });
        }
        self.well_known(kind.full_name(), entries.into())
    }

    fn field(
        &self,
        field: &Field,
        kind: &Kind,
        budget: &mut Budget,
        depth: usize,
    ) -> Result<Value> {
        budget.spend(depth)?;
        Ok(match field {
            Field::Bool(value) => (*value).into(),
            Field::I32(value) => Value::Int((*value).into()),
            Field::U32(value) => Value::Int((*value).into()),
            Field::I64(value) => (*value).into(),
            Field::U64(value) if value.cast_signed() < 0 && self.types == LogicalTypes::All => {
                return Err(format!("{value} is too large for Cypher's integers; send it as text"));
            }
            Field::U64(value) => value.cast_signed().into(),
            Field::F32(value) => widen(*value).into(),
            Field::F64(value) => (*value).into(),
            Field::String(text) => text.as_str().into(),
            Field::Bytes(bytes) => Value::Bytes(bytes[..].into()),
            Field::EnumNumber(number) => {
                let known = kind.as_enum().and_then(|kind| kind.get_value(*number));
                known.map_or(number.to_string(), |known| known.name().into()).into()
            }
            Field::Message(message) => self.message(message, budget, depth)?,
            Field::List(items) => items
                .iter()
                .map(|item| self.field(item, kind, budget, depth + 1))
                .collect::<Result<_>>()?,
            Field::Map(entries) => {
                let kind =
                    kind.as_message().expect("a map has entries").map_entry_value_field().kind();
                let entry = |(key, value): (&MapKey, _)| {
                    let key = self.field(&key.clone().into(), &kind, budget, depth)?;
                    let key: Text =
                        key.as_text().map_or_else(|| key.to_string().into(), Into::into);
                    Ok((key, self.field(value, &kind, budget, depth + 1)?))
                };
                entries.iter().map(entry).collect::<Result<Map>>()?.into()
            }
        })
    }

    fn well_known(&self, name: &str, fields: Map) -> Result<Value> {
        let int = |key| fields.field(key).as_int().unwrap_or(0);
        let all = self.types == LogicalTypes::All;
        Ok(match name {
            "google.protobuf.Timestamp" => {
                Temporal::datetime(int("seconds"), int("nanos"), None)?.into()
            }
            "google.protobuf.Duration" if all => {
                Temporal::Duration(Duration::new(0, 0, int("seconds"), int("nanos"))?).into()
            }
            "google.type.Date" => Logical::Text("date").apply(
                format!("{:04}-{:02}-{:02}", int("year"), int("month"), int("day")).into(),
            )?,
            "google.type.TimeOfDay" => {
                let seconds = (int("hours") * 60 + int("minutes")) * 60 + int("seconds");
                Temporal::time(
                    seconds.saturating_mul(1_000_000_000).saturating_add(int("nanos")),
                    None,
                )?
                .into()
            }
            "confluent.type.Decimal" => Logical::ScaledDecimal.apply(fields.into())?,
            // The wrappers of single values, such as Int32Value.
            _ if all
                && name.starts_with("google.protobuf.")
                && let [(key, value)] = &fields[..]
                && key == "value" =>
            {
                value.clone()
            }
            _ => fields.into(),
        })
    }
}
