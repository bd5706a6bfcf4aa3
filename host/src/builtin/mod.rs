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

use std::sync::Arc;

use anyhow::{Result, bail};

use self::options::Options;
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

fn strategy(name: &str, settings: &Settings, rules: &Rules) -> Result<Arc<dyn Strategy>> {
    let mut options = Options::new(name, settings);
    let strategy: Result<Arc<dyn Strategy>> = match name {
        "cypher" => cypher::Template::new(&mut options, rules).map(|made| Arc::new(made) as _),
        "cud" => cud::Cud::new(&mut options).map(|made| Arc::new(made) as _),
        "pattern" => pattern::Patterns::new(&mut options).map(|made| Arc::new(made) as _),
        "cdc_schema" => cdc::BySchema::new(&mut options).map(|made| Arc::new(made) as _),
        "cdc_source_id" => cdc::BySourceId::new(&mut options).map(|made| Arc::new(made) as _),
        "by_topic" => return Ok(Arc::new(by_topic::ByTopic::new(settings, rules)?)),
        _ => bail!(
            "there is no builtin.{name}; use builtin.{}, or a .wasm file",
            NAMES.join(", builtin.")
        ),
    };
    // A misspelt setting explains a missing one.
    options.finish().and(strategy)
}

impl Transform for Builtin {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(self.clone()))
    }
}

impl Instance for Builtin {
    fn apply(&mut self, messages: &[Message], decoder: &Decoder) -> Result<Output, Fault> {
        let mut writer = Writer::default();
        let rejections = each_decoded(messages, |index, message| {
            writer.for_message(index, |writer| self.0.write(message, decoder, writer))
        })?;
        Ok(Output { rejections, ..writer.into_output() })
    }
}
