//! The earlier definitions of a stream, and the way back to one.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Streams;
use super::handle::StreamHandle;
use super::spec::{Saving, StreamSpec};
use crate::catalog::Definition;
use crate::limits;
use crate::service::auth::Grant;
use crate::service::error::{Error, Result};
use crate::service::precondition::Precondition;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StreamVersion {
    version: u64,
    /// When, and with which token. Neither is known of a definition from before its history.
    #[schema(value_type = Option<String>)]
    saved: Option<Timestamp>,
    by: Option<String>,
    /// With its secrets masked, so that no old one is kept.
    definition: StreamSpec,
}

#[derive(Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct Rollback {
    /// The version to return to [default: the one before the latest]
    #[arg(id = "number", value_name = "VERSION")]
    pub version: Option<u64>,
}

/// The latest version comes first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History(Vec<StreamVersion>);

impl Definition for History {
    const KIND: &str = "stream history";
}

impl History {
    /// Adds a version, unless it equals the latest. The draft flag is not part of a version.
    pub fn add(&mut self, spec: StreamSpec, by: Option<String>) {
        let definition = StreamSpec { draft: None, ..spec.masked() };
        let latest = self.0.first();
        if latest.is_some_and(|latest| latest.definition == definition) {
            return;
        }
        let version = latest.map_or(1, |latest| latest.version + 1);
        let saved =
            by.as_ref().and_then(|_| Timestamp::from_second(Timestamp::now().as_second()).ok());
        self.0.insert(0, StreamVersion { version, saved, by, definition });
        self.0.truncate(limits::STREAM_VERSIONS);
    }
}

impl Streams {
    pub fn versions(&self, name: &str) -> Result<Vec<StreamVersion>> {
        Ok(self.history(&*self.get(name)?)?.0)
    }

    /// The history starts with the current definition, even if that was never recorded.
    pub(super) fn history(&self, handle: &StreamHandle) -> Result<History> {
        let mut history: History = self.scope.catalog.get(&handle.name)?.unwrap_or_default();
        history.add(handle.spec(), None);
        Ok(history)
    }

    /// Saves an earlier definition as a new version, with today's secrets. It moves no position.
    pub async fn roll_back(
        self: &Arc<Self>,
        name: &str,
        Rollback { version }: Rollback,
        by: &Grant,
        precondition: &Precondition,
    ) -> Result<()> {
        let handle = self.get(name)?;
        let mut earlier = self.history(&handle)?.0.into_iter().skip(1);
        let found =
            earlier.find(|earlier| version.is_none_or(|version| version == earlier.version));
        let found = found.ok_or_else(|| {
            Error::NotFound(format!(
                "stream {name} has no such earlier version. Its history shows those that are kept"
            ))
        })?;
        let current = handle.spec().masked();
        let mut spec = StreamSpec { draft: current.draft, ..found.definition };
        if (&spec.servers, &spec.connection) == (&current.servers, &current.connection) {
            spec.credentials = current.credentials;
        }
        self.save(name, spec, Saving::Put, by, precondition).await
    }
}
