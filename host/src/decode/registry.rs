//! A schema registry with Confluent's API.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use url::Url;

use super::json::Shape;
use super::{Error, LogicalTypes, Result, avro, protobuf};
use crate::limits;
use crate::reach::{Reach, http};
use crate::value::{Text, Value};

pub const REGISTRY_PASSWORD_VARIABLE: &str = "SLUICEBOX_SCHEMA_REGISTRY_PASSWORD";
/// So a batch with an unknown schema asks once, and a schema that is added later is still found.
const FAILURE_TIME: Duration = Duration::from_secs(5);
const MOST_REFERENCES: usize = 200;
const NO_SUCH_SCHEMA: i64 = 40403;

/// Holds a secret, so it has no `Debug`.
pub struct Registry {
    /// With no user, and no final slash.
    url: String,
    login: Option<String>,
    agent: ureq::Agent,
    /// An id never changes its meaning.
    known: Mutex<HashMap<SchemaId, Fetched>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SchemaId {
    Number(u32),
    Guid(uuid::Uuid),
}

pub(super) enum Schema {
    Avro(avro::Schema),
    Protobuf(protobuf::Schema),
    Json(Shape),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i64,
}

type Fetched = (Result<Arc<Schema>>, Instant);

impl SchemaId {
    /// With what follows it. No schema has the id 0, where many a plain number starts with zeros.
    pub(super) fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        match bytes.split_first()? {
            (0, rest) => rest
                .split_first_chunk()
                .filter(|(id, _)| **id != [0; 4])
                .map(|(id, rest)| (Self::Number(u32::from_be_bytes(*id)), rest)),
            (1, rest) => rest
                .split_first_chunk()
                .map(|(id, rest)| (Self::Guid(uuid::Uuid::from_bytes(*id)), rest)),
            _ => None,
        }
    }
}

impl Schema {
    /// `rest` follows the id. It is the body too, unless that is apart.
    pub(super) fn decode(
        &self,
        rest: &[u8],
        body: Option<&[u8]>,
        fields: Option<&[Text]>,
    ) -> std::result::Result<Value, String> {
        match self {
            Self::Avro(schema) => schema.decode(body.unwrap_or(rest), fields),
            Self::Protobuf(schema) => schema.decode(rest, body),
            Self::Json(shape) => shape.decode(body.unwrap_or(rest), fields),
        }
    }
}

impl Registry {
    /// With a user in the address, the secret is their password; otherwise it is a bearer token.
    pub fn new(address: &str, reach: Reach) -> anyhow::Result<Self> {
        let url = Url::parse(address).ok().filter(|url| {
            ["http", "https"].contains(&url.scheme())
                && url.query().is_none()
                && url.fragment().is_none()
        });
        let mut url =
            url.context("a schema registry's address must be such as https://user@host:8081")?;
        ensure!(
            url.password().is_none(),
            "other users can see a password in an address; put it in {REGISTRY_PASSWORD_VARIABLE}"
        );
        let login = reach.secret.as_ref().map(|secret| {
            match percent_decode_str(url.username()).decode_utf8_lossy() {
                user if user.is_empty() => format!("Bearer {secret}"),
                user => http::basic(&user, secret),
            }
        });
        let _ = url.set_username("");
        Ok(Self {
            url: url.as_str().trim_end_matches('/').into(),
            login,
            agent: reach.agent(),
            known: Mutex::default(),
        })
    }

    /// It blocks when it must ask.
    pub(super) fn schema(&self, id: SchemaId, types: LogicalTypes) -> Result<Arc<Schema>> {
        let mut known = self.known.lock().unwrap();
        if let Some((schema, asked)) = known.get(&id)
            && (schema.is_ok() || asked.elapsed() < FAILURE_TIME)
        {
            return schema.clone();
        }
        let schema = self.fetch(id, types).map(Arc::new);
        if known.len() >= limits::SCHEMAS {
            known.clear();
        }
        if !matches!(schema, Err(Error::Unavailable(_))) {
            known.insert(id, (schema.clone(), Instant::now()));
        }
        schema
    }

    fn fetch(&self, id: SchemaId, types: LogicalTypes) -> Result<Schema> {
        let kind = if let SchemaId::Number(_) = id { "ids" } else { "guids" };
        let (answer, mut texts) = (self.get(&format!("schemas/{kind}/{id}"))?, Vec::new());
        let kind = answer.schema_type.clone();
        self.gather(String::new(), answer, &mut texts, &mut 0)?;
        let texts = texts.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let schema = match kind.as_deref().unwrap_or("AVRO") {
            "AVRO" => avro::Schema::new(texts.map(|(_, text)| text), types).map(Schema::Avro),
            "PROTOBUF" => protobuf::Schema::new(texts, types).map(Schema::Protobuf),
            "JSON" => Shape::of_json_schema(texts, types).map(Schema::Json),
            other => Err(format!("its type is {other:.20}")),
        };
        schema.map_err(|cause| format!("cannot use schema {id}: {cause:.500}").into())
    }

    /// Adds what a schema refers to, and then the schema.
    fn gather(
        &self,
        name: String,
        answer: Answer,
        texts: &mut Vec<(String, String)>,
        asked: &mut usize,
    ) -> Result<()> {
        for Reference { name, subject, version } in answer.references.unwrap_or_default() {
            if texts.iter().any(|(known, _)| *known == name) {
                continue;
            }
            *asked += 1;
            if *asked > MOST_REFERENCES {
                return Err(format!("its schema has more than {MOST_REFERENCES} references").into());
            }
            // A version that was deleted still serves the schemas that refer to it.
            let path = format!(
                "subjects/{}/versions/{version}?deleted=true",
                utf8_percent_encode(&subject, NON_ALPHANUMERIC)
            );
            self.gather(name, self.get(&path)?, texts, asked)?;
        }
        texts.push((name, answer.schema));
        Ok(())
    }

    fn get(&self, path: &str) -> Result<Answer> {
        let outage = |cause: &dyn fmt::Display| {
            Error::Unavailable(format!("cannot use the schema registry at {}: {cause}", self.url))
        };
        let request = self
            .agent
            .get(format!("{}/{path}", self.url))
            .header("Accept", "application/vnd.schemaregistry.v1+json");
        let request = self
            .login
            .iter()
            .fold(request, |request, login| request.header("Authorization", login));
        let (status, body) = http::read(request.call()).map_err(|cause| outage(&cause))?;
        let code =
            || serde_json::from_slice::<serde_json::Value>(&body).ok()?["error_code"].as_i64();
        match status.as_u16() {
            200 => serde_json::from_slice(&body)
                .map_err(|_| outage(&"it does not answer as a registry. Check its address")),
            404 if code() == Some(NO_SUCH_SCHEMA) => Err(format!(
                "the registry at {} has nothing at {path}. Check that the producer uses this one",
                self.url
            )
            .into()),
            401 | 403 => Err(outage(&format_args!(
                "it refused the login ({status}). Put the user in its address, and the password in {REGISTRY_PASSWORD_VARIABLE}"
            ))),
            300..=308 => Err(outage(&format_args!(
                "it redirects ({status}), which is not followed. Give its final address"
            ))),
            _ => Err(outage(&format_args!("it answered {status} for {path}"))),
        }
    }
}

impl fmt::Display for SchemaId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Guid(guid) => guid.fmt(formatter),
        }
    }
}
