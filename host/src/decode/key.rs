//! A message's key.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::registry::{Lookup, SchemaId};
use super::{Decoder, Error, Part, Result, json, untyped};
use crate::message::Message;
use crate::value::Value;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum KeyFormat {
    /// By its schema if it has one; otherwise JSON, text or bytes
    #[default]
    Auto,
    /// By its schema in the registry
    Registry,
    /// JSON as it is
    Json,
    /// Text, also where it looks like a number
    Text,
    /// A big-endian integer, as Kafka's serializers write a long, an int or a short
    Integer,
    /// The bytes as they are
    Bytes,
}

impl Decoder {
    pub fn key(&self, message: &Message) -> Result<Value> {
        Ok(self.typed_key(message)?.or_else(|| message.key.as_deref().map(untyped)).into())
    }

    /// For a Wasm transform, which may never read its keys. So one that only looks as if it had a
    /// schema is left as it is.
    pub fn key_for_guest(&self, message: &Message) -> Result<Option<Value>> {
        match self.typed_key(message) {
            Err(Error::Message(_)) if !self.has_key_format() => Ok(None),
            key => key,
        }
    }

    pub fn has_key_format(&self) -> bool {
        self.key_format != KeyFormat::Auto
    }

    /// Nothing unless the key comes with a schema, or the user has given its format.
    fn typed_key(&self, message: &Message) -> Result<Option<Value>> {
        let Some(key) = message.key.as_deref() else { return Ok(None) };
        let typed = match self.key_format {
            KeyFormat::Auto => self.detect_key(key, message),
            KeyFormat::Registry => self.framed(key, message, Part::Key, None).and_then(|framed| {
                let cause = "it has no schema id, or there is no --schema-registry";
                framed.map(Some).ok_or(cause.to_owned().into())
            }),
            KeyFormat::Json => Value::from_json(key, None).map(Some).map_err(Error::from),
            KeyFormat::Text => match str::from_utf8(key) {
                Ok(text) => Ok(Some(text.into())),
                Err(_) => Err("it is not UTF-8; give another --key-format".to_owned().into()),
            },
            KeyFormat::Integer => integer(key).map(|number| Some(number.into())),
            KeyFormat::Bytes => Ok(Some(Value::Bytes(key.into()))),
        };
        typed.map_err(|error| error.within(Part::Key))
    }

    fn detect_key(&self, key: &[u8], message: &Message) -> Result<Option<Value>> {
        let with_advice = |error| match error {
            Error::Message(cause) => {
                format!("{cause}. If it has no schema, give --key-format").into()
            }
            outage => outage,
        };
        // A long from 16,777,216 on also reads as a schema id and three bytes.
        if let (Some(registry), 8, None) =
            (&self.registry, key.len(), Part::Key.schema_header(message))
            && let Some((id, _)) = SchemaId::read(key)
            && !registry.is_for_keys(Lookup::new(id, message, Part::Key))?
        {
            return Ok(None);
        }
        match self.framed(key, message, Part::Key, None).map_err(with_advice)? {
            None if json::may_be_envelope(key) => self.envelopes.open(key, self.types),
            framed => Ok(framed),
        }
    }
}

fn integer(key: &[u8]) -> Result<i64> {
    let long = key.try_into().map(i64::from_be_bytes);
    let int = key.try_into().map(i32::from_be_bytes).map(i64::from);
    let short = key.try_into().map(i16::from_be_bytes).map(i64::from);
    long.or(int).or(short).map_err(|_| {
        format!(
            "it has {} bytes, where an integer has 2, 4 or 8; give another --key-format",
            key.len()
        )
        .into()
    })
}
