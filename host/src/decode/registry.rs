//! A schema registry with Confluent's API.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use super::json::Shape;
use super::{Error, LogicalTypes, Part, Result, avro, protobuf};
use crate::limits;
use crate::message::Message;
use crate::net::{ClientOptions, http};
use crate::value::{Text, Value};

pub const REGISTRY_PASSWORD_VARIABLE: &str = "SLUICEBOX_SCHEMA_REGISTRY_PASSWORD";
/// So a batch with an unknown schema asks once, and a schema that is added later is still found.
const FAILURE_TIME: Duration = Duration::from_secs(5);
const MOST_REFERENCES: usize = 200;
/// Registries count their ids from 1, or from 100,000.
const UNLIKELY_ID: u32 = 1 << 24;
const NO_SUCH_SCHEMA: i64 = 40403;

/// Holds a secret, so it has no `Debug`.
pub struct Registry {
    /// With no user, and no final slash.
    url: String,
    login: Option<String>,
    client_options: ClientOptions,
    agent: ureq::Agent,
    schemas: Cache<Arc<Schema>>,
    is_for_keys: Cache<bool>,
}

/// An id never changes its meaning, so only a failure is asked about again.
struct Cache<T>(Mutex<HashMap<Lookup, (Result<T>, Instant)>>);

/// Each of a registry's contexts counts its own ids. It finds the context by the subject.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lookup {
    id: SchemaId,
    topic: Text,
    part: Part,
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
    /// As in `:.context:name`, unless it is in the default context.
    subject: Option<String>,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i64,
}

#[derive(Deserialize)]
struct Version {
    subject: String,
}

impl Lookup {
    pub(super) fn new(id: SchemaId, message: &Message, part: Part) -> Self {
        Self { id, topic: message.partition.topic.clone(), part }
    }

    /// As serializers name it by default.
    fn subject(&self) -> String {
        format!("{}-{}", self.topic, self.part.name())
    }

    /// `more` follows the id.
    fn path(&self, more: &str) -> String {
        let Self { id, .. } = self;
        match id {
            SchemaId::Number(_) => {
                format!("schemas/ids/{id}{more}?subject={}", encode(&self.subject()))
            }
            SchemaId::Guid(_) => format!("schemas/guids/{id}{more}"),
        }
    }
}

impl<T: Clone> Cache<T> {
    fn get(&self, lookup: Lookup, fetch: impl FnOnce(&Lookup) -> Result<T>) -> Result<T> {
        let mut known = self.0.lock().unwrap();
        if let Some((answer, asked)) = known.get(&lookup)
            && (answer.is_ok() || asked.elapsed() < FAILURE_TIME)
        {
            return answer.clone();
        }
        let answer = fetch(&lookup);
        if known.len() >= limits::SCHEMAS {
            known.clear();
        }
        if !matches!(answer, Err(Error::Unavailable(_))) {
            known.insert(lookup, (answer.clone(), Instant::now()));
        }
        answer
    }
}

fn encode(subject: &str) -> impl fmt::Display {
    utf8_percent_encode(subject, NON_ALPHANUMERIC)
}

/// The context's part of a subject, which is empty in the default context, and the rest.
fn split_context(subject: &str) -> (&str, &str) {
    let length = subject.strip_prefix(":.").and_then(|rest| rest.find(':')).map_or(0, |at| at + 3);
    subject.split_at(length)
}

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
    pub fn new(address: &str, client_options: ClientOptions) -> anyhow::Result<Self> {
        let url = Url::parse(address).ok().filter(|url| {
            ["http", "https"].contains(&url.scheme())
                && url.query().is_none()
                && url.fragment().is_none()
        });
        let mut url =
            url.context("a schema registry's address must be such as https://user@host:8081")?;
        ensure!(
            url.password().is_none(),
            "other users can see a password in an address; put it in {}",
            client_options.variable.unwrap_or("the connection's own field for it")
        );
        let login = client_options.secret.as_ref().map(|secret| {
            match percent_decode_str(url.username()).decode_utf8_lossy() {
                user if user.is_empty() => format!("Bearer {secret}"),
                user => http::basic(&user, secret),
            }
        });
        let _ = url.set_username("");
        Ok(Self {
            url: url.as_str().trim_end_matches('/').into(),
            login,
            agent: client_options.agent(),
            client_options,
            schemas: Cache(Mutex::default()),
            is_for_keys: Cache(Mutex::default()),
        })
    }

    /// It blocks when it must ask.
    pub(super) fn schema(&self, lookup: Lookup, types: LogicalTypes) -> Result<Arc<Schema>> {
        self.schemas.get(lookup, |lookup| self.fetch(lookup, types).map(Arc::new))
    }

    /// Whether the topic's keys are written with this schema. It fails where that cannot be told.
    pub(super) fn is_for_keys(&self, lookup: Lookup) -> Result<bool> {
        // Plain longs give ever new ids, so past any that a registry has, it is not asked.
        if matches!(lookup.id, SchemaId::Number(number) if number >= UNLIKELY_ID) {
            return Ok(false);
        }
        self.is_for_keys.get(lookup, |lookup| {
            let versions: Vec<Version> = match self.get(&lookup.path("/versions")) {
                Err(Error::Message(_)) => return Ok(false),
                versions => versions?,
            };
            let subjects = || versions.iter().map(|version| split_context(&version.subject).1);
            let own = lookup.subject();
            match subjects().find(|subject| !subject.ends_with("-value")) {
                None => Ok(false),
                _ if subjects().any(|subject| subject == own) => Ok(true),
                Some(other) => Err(format!(
                    "its 8 bytes may be a long, or have schema {} of the subject {other:.200}. Give --key-format integer or --key-format registry",
                    lookup.id
                )
                .into()),
            }
        })
    }

    fn fetch(&self, lookup: &Lookup, types: LogicalTypes) -> Result<Schema> {
        let id = lookup.id;
        let answer: Answer = self.get(&lookup.path(""))?;
        let mut texts = Vec::new();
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
        let (context, _) = split_context(answer.subject.as_deref().unwrap_or_default());
        for Reference { name, subject, version } in answer.references.unwrap_or_default() {
            if texts.iter().any(|(known, _)| *known == name) {
                continue;
            }
            *asked += 1;
            if *asked > MOST_REFERENCES {
                return Err(format!("its schema has more than {MOST_REFERENCES} references").into());
            }
            // A reference that names no context is in that of its schema.
            let subject =
                if subject.starts_with(":.") { subject } else { format!("{context}{subject}") };
            // A version that was deleted still serves the schemas that refer to it.
            let path = format!("subjects/{}/versions/{version}?deleted=true", encode(&subject));
            self.gather(name, self.get(&path)?, texts, asked)?;
        }
        texts.push((name, answer.schema));
        Ok(())
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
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
        let (status, body) =
            http::read(&self.client_options, request.call()).map_err(|cause| outage(&cause))?;
        let code =
            || serde_json::from_slice::<serde_json::Value>(&body).ok()?["error_code"].as_i64();
        match status.as_u16() {
            200 => serde_json::from_slice(&body)
                .map_err(|_| outage(&"it does not answer as a registry. Check its address")),
            404 if code() == Some(NO_SUCH_SCHEMA) => Err(format!(
                "the registry at {} has nothing at {}. Check that the producer uses this one",
                self.url,
                path.split_once('?').map_or(path, |(path, _)| path)
            )
            .into()),
            401 | 403 => Err(outage(&format_args!(
                "it refused the login ({status}). Put the user in its address, and the password in {}",
                self.client_options.secret_place()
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
