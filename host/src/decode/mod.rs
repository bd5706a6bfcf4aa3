//! A message's bytes into values: JSON, Connect's envelope, and Avro, Protobuf and JSON in a schema
//! registry's framing. It knows no Wasm and no graph.

pub mod avro;
mod implied_protos;
mod json;
mod key;
pub mod logical;
mod protobuf;
mod registry;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::json::Envelopes;
pub use self::key::KeyFormat;
use self::registry::{Lookup, SchemaId};
pub use self::registry::{REGISTRY_PASSWORD_VARIABLE, Registry};
use crate::message::Message;
use crate::value::{Map, Text, Value};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    /// This message cannot be used.
    Message(String),
    /// The registry cannot be used just now.
    Unavailable(String),
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// JSON, taken out of Connect's envelope if it is in one
    #[default]
    Auto,
    /// JSON as it is
    Json,
    /// JSON in Connect's envelope
    ConnectJson,
    /// JSON as it is or, where it is none, text or bytes
    Text,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum LogicalTypes {
    /// Each becomes the Cypher type that it stands for
    #[default]
    All,
    /// Only those that Neo4j's connector converts
    Connector,
}

/// As every interface takes it. What is left out has its default.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct DecodeOptions {
    /// How to read a value that has no schema in the registry [default: auto for built-ins and with a registry; otherwise json]
    #[arg(long, value_name = "FORMAT")]
    pub value_format: Option<Format>,
    /// How to read a key [default: auto]
    #[arg(long, value_name = "FORMAT")]
    pub key_format: Option<KeyFormat>,
    /// Which of a schema's logical types to convert [default: all]
    #[arg(long, value_name = "WHICH")]
    pub logical_types: Option<LogicalTypes>,
}

#[derive(Default)]
pub struct Decoder {
    registry: Option<Registry>,
    /// Nothing if the user has not said.
    format: Option<Format>,
    key_format: KeyFormat,
    types: LogicalTypes,
    envelopes: Envelopes,
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self::Message(cause)
    }
}

impl DecodeOptions {
    pub fn or(self, old: Self) -> Self {
        Self {
            value_format: self.value_format.or(old.value_format),
            key_format: self.key_format.or(old.key_format),
            logical_types: self.logical_types.or(old.logical_types),
        }
    }

    pub fn decoder(self, registry: Option<Registry>) -> Decoder {
        Decoder {
            registry,
            format: self.value_format,
            key_format: self.key_format.unwrap_or_default(),
            types: self.logical_types.unwrap_or_default(),
            envelopes: Envelopes::default(),
        }
    }
}

impl Decoder {
    /// Null for a tombstone. Of a map, it may leave out all but these `fields`. It may block.
    pub fn value(&self, message: &Message, fields: Option<&[Text]>) -> Result<Value> {
        let Some(payload) = message.payload.as_deref() else { return Ok(Value::Null) };
        match self.typed_value(message, fields)? {
            Some(value) => Ok(value),
            None if self.format == Some(Format::Text) => Ok(untyped(payload)),
            None => Value::from_json(payload, fields).map_err(|cause| {
                let advice = if payload.starts_with(&[0]) {
                    ". If it is Avro or Protobuf, give --schema-registry"
                } else {
                    ""
                };
                format!("cannot read the payload as JSON: {cause}{advice}").into()
            }),
        }
    }

    /// Of headers with one name, the last.
    pub fn headers(message: &Message) -> Map {
        let entries = message.headers.iter();
        entries
            .map(|header| {
                (String::from_utf8_lossy(&header.name), header.value.as_deref().map(untyped).into())
            })
            .collect()
    }

    /// Whether a Wasm transform gets decoded values. One that was written for no `--value-format`
    /// may open Connect's envelope by itself.
    pub fn decodes_values(&self) -> bool {
        self.registry.is_some() || matches!(self.format, Some(Format::Auto | Format::ConnectJson))
    }

    /// Nothing unless the value comes with a schema.
    pub fn typed_value(&self, message: &Message, fields: Option<&[Text]>) -> Result<Option<Value>> {
        let Some(payload) = message.payload.as_deref() else { return Ok(None) };
        // Whoever reads the envelope's own fields expects to get it.
        let reads_envelope =
            || fields.is_some_and(|fields| fields.iter().any(|field| field == "payload"));
        let typed = match (
            self.framed(payload, message, Part::Value, fields),
            self.format.unwrap_or_default(),
        ) {
            (Ok(None), Format::Auto) if json::may_be_envelope(payload) && !reads_envelope() => {
                self.envelopes.open(payload, self.types)
            }
            (Ok(None), Format::ConnectJson) => {
                self.envelopes.open(payload, self.types).and_then(|opened| {
                    opened.map(Some).ok_or_else(|| {
                        r#"it is not {"schema": ..., "payload": ...}; try --value-format json"#
                            .to_owned()
                            .into()
                    })
                })
            }
            (framed, _) => framed,
        };
        typed.map_err(|error| error.within(Part::Value))
    }

    /// The schema's id is in a header, or else before the body.
    fn framed(
        &self,
        bytes: &[u8],
        message: &Message,
        part: Part,
        fields: Option<&[Text]>,
    ) -> Result<Option<Value>> {
        let Some(registry) = &self.registry else { return Ok(None) };
        let header = part.schema_header(message);
        let Some((id, rest)) = SchemaId::read(header.unwrap_or(bytes)) else { return Ok(None) };
        let schema = registry.schema(Lookup::new(id, message, part), self.types)?;
        let value = schema.decode(rest, header.map(|_| bytes), fields);
        value.map(Some).map_err(|cause| format!("it does not fit schema {id}: {cause}").into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Key,
    Value,
}

impl Part {
    fn name(self) -> &'static str {
        if self == Self::Key { "key" } else { "value" }
    }

    fn schema_header(self, message: &Message) -> Option<&[u8]> {
        let name = if self == Self::Key { "__key_schema_id" } else { "__value_schema_id" };
        message.headers.iter().rfind(|header| header.name == name.as_bytes())?.value.as_deref()
    }
}

impl Error {
    fn within(self, part: Part) -> Self {
        let part = part.name();
        match self {
            Self::Message(cause) => Self::Message(format!("cannot decode the {part}: {cause}")),
            outage => outage,
        }
    }
}

/// JSON if it is, and otherwise text or bytes.
fn untyped(bytes: &[u8]) -> Value {
    Value::from_json(bytes, None).unwrap_or_else(|_| {
        str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.into()), Into::into)
    })
}

/// Takes a zigzag varint, as both Avro and a Protobuf message's path have them.
fn take_varint(input: &mut &[u8]) -> std::result::Result<i64, String> {
    let number;
    (number, *input) =
        postcard::take_from_bytes(input).map_err(|_| "it ends too soon, or has a broken number")?;
    Ok(number)
}

/// As it is written, so that 0.1 stays 0.1.
fn widen(float: f32) -> f64 {
    float.to_string().parse().unwrap_or(float.into())
}
