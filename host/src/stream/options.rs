//! The options on batches and writes, as every interface takes them. What is left out has its
//! default or, in a change, stays as it is.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use utoipa::ToSchema;

use super::Writing;
use crate::cypher::Level;
use crate::limits::{MIB, WORKERS};
use crate::quota::allowance::automatic_threads;
use crate::sandbox::Limits;
use crate::transform::Transform;

pub const BATCH_SIZE: NonZeroU32 = NonZeroU32::new(1000).unwrap();
pub const BATCH_INTERVAL_MS: NonZeroU32 = NonZeroU32::new(100).unwrap();

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct TransformLimits {
    /// The most messages that the transform gets at once [default: 1000]
    #[arg(long, value_name = "N")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub batch_size: Option<NonZeroU32>,
    /// How many milliseconds a Wasm transform may take over one batch [default: 5000, or the tenant's quota]
    #[arg(long, value_name = "MS")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub transform_timeout: Option<NonZeroU32>,
    /// How many MiB of memory a Wasm transform may use [default: 256, or the tenant's quota]
    #[arg(long, value_name = "MIB")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub transform_memory: Option<NonZeroU32>,
    /// How many instances of the transform run side by side, each with its own state. The order of
    /// messages is kept. 0 gives one for a Wasm transform, and one a core, up to 4, for a built-in [default: 0]
    #[arg(long, value_name = "N")]
    pub workers: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct WriteOptions {
    /// The most milliseconds that a batch waits to fill [default: 100]
    #[arg(long, value_name = "MS")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub batch_interval: Option<NonZeroU32>,
    /// Write at most this many messages a second; 0 for no limit [default: 0]
    #[arg(long, value_name = "N")]
    pub max_rate: Option<u32>,
    /// Make the constraints and indexes that statements lack, where otherwise they are only named
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub create_indexes: Option<bool>,
    /// A transaction takes no further batch once it has this many messages; 0 finds the size while running [default: 0]
    #[arg(long, value_name = "N")]
    pub transaction_size: Option<u32>,
    /// Write at level 0, 1 or 2 all statements that allow it, however few; auto takes the quickest [default: auto]
    #[arg(long)]
    #[schema(value_type = Option<serde_json::Value>)]
    pub level: Option<LevelChoice>,
}

/// Nothing for the quickest.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Json", into = "Json")]
pub struct LevelChoice(pub Option<Level>);

impl TransformLimits {
    pub fn or(self, old: Self) -> Self {
        Self {
            batch_size: self.batch_size.or(old.batch_size),
            transform_timeout: self.transform_timeout.or(old.transform_timeout),
            transform_memory: self.transform_memory.or(old.transform_memory),
            workers: self.workers.or(old.workers),
        }
    }

    pub fn batch_size(self) -> usize {
        self.batch_size.unwrap_or(BATCH_SIZE).get() as usize
    }

    pub fn workers(self, transform: &dyn Transform) -> Result<usize, String> {
        let automatic = || if transform.may_keep_state() { 1 } else { automatic_threads() };
        Ok(self.given_workers()?.unwrap_or_else(automatic))
    }

    fn given_workers(self) -> Result<Option<usize>, String> {
        match self.workers.map(|workers| workers as usize).filter(|workers| *workers > 0) {
            Some(workers) if workers > WORKERS => {
                Err(format!("a stream may have at most {WORKERS} workers. Give it fewer"))
            }
            given => Ok(given),
        }
    }

    /// For each instance. A hosted tenant's `quota` is both its default and its bound, and a
    /// stream's workers share the memory of that.
    pub fn sandbox(self, quota: Option<Limits>) -> Result<Limits, String> {
        let workers = self.given_workers()?.unwrap_or(1);
        let quota =
            quota.map(|quota| Limits { memory_bytes: quota.memory_bytes / workers, ..quota });
        let default = quota.unwrap_or(Limits::DEFAULT);
        let most = quota.unwrap_or(Limits::MOST);
        let time = self.transform_timeout.map(|millis| Duration::from_millis(millis.get().into()));
        let memory_bytes = self.transform_memory.map(|mib| mib.get() as usize * MIB);
        let limits = Limits {
            time: time.unwrap_or(default.time),
            memory_bytes: memory_bytes.unwrap_or(default.memory_bytes),
        };
        if limits.time > most.time || limits.memory_bytes > most.memory_bytes {
            return Err(format!(
                "a transform may have at most {} ms and {} MiB{}. Lower its timeout or its memory",
                most.time.as_millis(),
                most.memory_bytes / MIB,
                if quota.is_some() { " for each worker, by the tenant's quotas" } else { "" }
            ));
        }
        Ok(limits)
    }
}

impl WriteOptions {
    pub fn or(self, old: Self) -> Self {
        Self {
            batch_interval: self.batch_interval.or(old.batch_interval),
            max_rate: self.max_rate.or(old.max_rate),
            create_indexes: self.create_indexes.or(old.create_indexes),
            transaction_size: self.transaction_size.or(old.transaction_size),
            level: self.level.or(old.level),
        }
    }

    pub fn batch_interval(self) -> Duration {
        Duration::from_millis(self.batch_interval.unwrap_or(BATCH_INTERVAL_MS).get().into())
    }

    pub fn writing(self) -> Writing {
        Writing {
            level: self.level.and_then(|LevelChoice(level)| level),
            most_rate: self.max_rate.and_then(NonZeroU32::new),
            most_messages: self.transaction_size.and_then(NonZeroU32::new),
            creates_indexes: self.create_indexes == Some(true),
        }
    }
}

impl FromStr for LevelChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(match &*text.to_ascii_lowercase() {
            "0" => Some(Level::Singly),
            "1" => Some(Level::Repeated),
            "2" => Some(Level::Folded),
            "auto" => None,
            _ => return Err("a level is 0, 1, 2 or auto"),
        }))
    }
}

impl TryFrom<Json> for LevelChoice {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        json.as_str().map_or_else(|| json.to_string().parse(), str::parse)
    }
}

impl From<LevelChoice> for Json {
    fn from(LevelChoice(level): LevelChoice) -> Self {
        level.map_or("auto".into(), |level| (level as u8).into())
    }
}
