//! Ready-made transforms: the sink strategies of Neo4j's Kafka connector. They are native, so using
//! one needs no Wasm toolchain.

mod by_topic;
mod cdc;
mod cud;
mod cypher;
mod fields;
mod options;
mod pattern;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use tokio_util::sync::CancellationToken;

use self::options::Options;
pub use self::options::Setting;
use self::writer::Writer;
use crate::cypher::Rules;
use crate::decode::{self, Decoder};
use crate::message::Message;
use crate::transform::{Fault, Instance, Output, Settings, Transform, each_decoded};

pub const NAMES: [&str; 6] =
    ["cypher", "cud", "pattern", "cdc_schema", "cdc_source_id", "by_topic"];

/// Turns one message into statements.
trait Strategy: Send + Sync {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()>;
}

#[derive(Clone)]
struct Builtin(Arc<dyn Strategy>);

/// `name` is what follows `builtin.`.
pub fn load(name: &str, settings: &Settings, rules: &Rules) -> Result<Arc<dyn Transform>> {
    Ok(Arc::new(Builtin(strategy(name, settings, rules)?)))
}

/// What each built-in takes, by its full name. `by_topic` takes those of the others.
pub fn settings() -> BTreeMap<String, Vec<Setting>> {
    let none = Settings::new();
    let describe = |name: &str| {
        let mut options = Options::new(name, &none);
        // Each asks for all its settings before it fails for lack of one.
        drop(build(name, &mut options, &Rules::default()));
        (format!("builtin.{name}"), options.known)
    };
    NAMES.into_iter().map(describe).collect()
}

fn strategy(name: &str, settings: &Settings, rules: &Rules) -> Result<Arc<dyn Strategy>> {
    if name == "by_topic" {
        return Ok(Arc::new(by_topic::ByTopic::new(settings, rules)?));
    }
    let mut options = Options::new(name, settings);
    let strategy = build(name, &mut options, rules).with_context(|| {
        format!(
            "there is no builtin.{name}; use builtin.{}, or a .wasm file",
            NAMES.join(", builtin.")
        )
    })?;
    // A misspelt setting explains a missing one.
    options.finish().and(strategy)
}

/// Nothing if no strategy for single messages has this name.
fn build(name: &str, options: &mut Options, rules: &Rules) -> Option<Result<Arc<dyn Strategy>>> {
    Some(match name {
        "cypher" => cypher::Template::new(options, rules).map(|made| Arc::new(made) as _),
        "cud" => cud::Cud::new(options).map(|made| Arc::new(made) as _),
        "pattern" => pattern::Patterns::new(options).map(|made| Arc::new(made) as _),
        "cdc_schema" => cdc::BySchema::new(options).map(|made| Arc::new(made) as _),
        "cdc_source_id" => cdc::BySourceId::new(options).map(|made| Arc::new(made) as _),
        _ => return None,
    })
}

impl Transform for Builtin {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(self.clone()))
    }

    fn may_keep_state(&self) -> bool {
        false
    }
}

impl Instance for Builtin {
    fn apply(
        &mut self,
        messages: &[Message],
        decoder: &Decoder,
        _: &CancellationToken,
    ) -> Result<Output, Fault> {
        let mut writer = Writer::default();
        let rejections = each_decoded(messages, |index, message| {
            writer.for_message(index, |writer| self.0.write(message, decoder, writer))
        })?;
        Ok(Output { rejections, ..writer.into_output() })
    }
}
