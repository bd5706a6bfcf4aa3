//! The earlier definitions of a stream, and the way back to one.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::slot::Slot;
use super::tokens::Grant;
use super::{Error, Precondition, Result, Saving, StreamSpec, Tenant};
use crate::catalog::Definition;
use crate::limits;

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
pub(super) struct History(pub Vec<StreamVersion>);

impl Definition for History {
    const KIND: &str = "stream history";
}

impl History {
    /// Unless it is the latest already. Being a draft is no part of a version.
    pub(super) fn add(&mut self, spec: StreamSpec, by: Option<String>) {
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

impl Tenant {
    /// It starts with the stream's definition now, whether or not that was noted.
    pub(super) fn history(&self, slot: &Slot) -> Result<History> {
        let mut history: History = self.catalog.get(&slot.name)?.unwrap_or_default();
        history.add(slot.spec(), None);
        Ok(history)
    }

    /// Saves an earlier definition as a new version, with today's secrets. It moves no position.
    pub(super) async fn roll_stream_back(
        self: &Arc<Self>,
        name: &str,
        Rollback { version }: Rollback,
        by: &Grant,
        precondition: &Precondition,
    ) -> Result<()> {
        let slot = self.slot(name)?;
        let mut earlier = self.history(&slot)?.0.into_iter().skip(1);
        let found =
            earlier.find(|earlier| version.is_none_or(|version| version == earlier.version));
        let found = found.ok_or_else(|| {
            Error::NotFound(format!(
                "stream {name} has no such earlier version. Its history shows those that are kept"
            ))
        })?;
        let spec = StreamSpec { draft: slot.spec().draft, ..found.definition };
        self.save_stream(name, spec, Saving::Put, by, precondition).await
    }
}
