//! The component's side of the contract. Only [`crate::export!`] uses it.

use std::{collections::HashMap, sync::Once};

use bindings::exports::sluicebox::transform::transform as wit;
use bindings::sluicebox::transform::host;
pub(crate) use host::working_on;

use crate::{Header, Message, Output, error::Blame, settings::SETTINGS, token::Token};

pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        pub_export_macro: true,
        export_macro_name: "export_guest",
    });
}

pub type Export = (&'static str, fn(&[Message]) -> Output);

pub trait Exports {
    const FUNCTIONS: &[Export];
}

impl<T: Exports> wit::Guest for T {
    fn functions() -> Vec<wit::Function> {
        let describe = |(name, _): &Export| wit::Function {
            name: name.to_string(),
            decoded_as: wit::Encoding::Json,
        };
        T::FUNCTIONS.iter().map(describe).collect()
    }

    fn apply(name: String, batch: wit::Batch) -> Result<wit::Output, wit::Failure> {
        static START: Once = Once::new();
        START.call_once(|| {
            SETTINGS.set(host::settings().into_iter().collect());
            if log::set_logger(&HostLog).is_ok() {
                log::set_max_level(log::LevelFilter::Debug);
            }
        });
        let found = T::FUNCTIONS.iter().find(|(known, _)| *known == name);
        let (_, function) =
            found.ok_or_else(|| wit::Failure::Misconfigured(format!("no function {name}")))?;
        pack(function(&unpack(&batch)))
    }
}

/// A column's entries, and then absent ones without end.
fn entries<'a>(column: &'a wit::Column) -> impl FnMut() -> Option<&'a [u8]> {
    let mut bytes = column.bytes.as_slice();
    let mut lengths = column.lengths.iter();
    move || bytes.split_off(..usize::try_from(*lengths.next()?).ok()?)
}

fn unpack(batch: &wit::Batch) -> Vec<Message<'_>> {
    let mut id = entries(&batch.ids);
    let mut key = entries(&batch.keys);
    let mut payload = entries(&batch.payloads);
    let mut name = entries(&batch.header_names);
    let mut value = entries(&batch.header_values);
    let mut decoded_key = entries(&batch.decoded_keys);
    let mut decoded_value = entries(&batch.decoded_values);
    let message = |index: usize| {
        let partition = &batch.partitions[batch.partition_indexes[index] as usize];
        let header = |_| Header { name: name().unwrap_or_default(), value: value() };
        Message {
            source: &partition.source,
            topic: &partition.topic,
            partition: partition.number,
            offset: batch.offsets[index],
            id: id().and_then(|id| str::from_utf8(id).ok()),
            timestamp: Some(batch.timestamps[index]).filter(|millis| *millis != -1),
            key: key(),
            payload: payload(),
            headers: (0..batch.header_counts[index]).map(header).collect(),
            decoded_key: decoded_key(),
            decoded_value: decoded_value(),
            index: index as u32,
        }
    };
    (0..batch.offsets.len()).map(message).collect()
}

fn pack(Output { statements, errors }: Output) -> Result<wit::Output, wit::Failure> {
    let rejections = errors.into_iter().map(|error| match error.blame {
        Blame::Message(message) => Ok(wit::Rejection { message, reason: error.reason }),
        Blame::Batch => Err(wit::Failure::Failed(error.reason)),
        Blame::Settings => Err(wit::Failure::Misconfigured(error.reason)),
    });
    let mut output = wit::Output {
        queries: Vec::new(),
        statements: Vec::with_capacity(statements.len()),
        origins: Vec::with_capacity(statements.len()),
        encoding: wit::Encoding::Postcard,
        parameters: Vec::new(),
        rejections: rejections.collect::<Result<_, _>>()?,
    };
    Token::List(statements.len() as u32).write(&mut output.parameters);
    let mut indexes = HashMap::new();
    let mut latest = None;
    for statement in &statements {
        let query = statement.query();
        // Most statements repeat the constant before them, which then needs no hashing.
        let index = match latest {
            Some((text, index)) if std::ptr::eq(text, query) => index,
            _ => *indexes.entry(query).or_insert_with(|| {
                output.queries.push(query.into());
                output.queries.len() as u32 - 1
            }),
        };
        latest = Some((query, index));
        output.statements.push(index);
        output.origins.push(statement.origin.map_or(-1, |index| index as i32));
        statement.write_parameters(&mut output.parameters);
    }
    Ok(output)
}

struct HostLog;

impl log::Log for HostLog {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let level = match record.level() {
            log::Level::Error => host::Level::Error,
            log::Level::Warn => host::Level::Warn,
            log::Level::Info => host::Level::Info,
            log::Level::Debug | log::Level::Trace => host::Level::Debug,
        };
        host::log(level, &record.args().to_string());
    }

    fn flush(&self) {}
}
