//! Standard error: lines of text or of JSON, with the progress line kept below them.

use std::fmt;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::MultiProgress;
use serde_json::Value as Json;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::{EnvFilter, util::SubscriberInitExt};

use tracing::span::{Attributes, Id};
use tracing_subscriber::registry::LookupSpan;

use crate::data::TENANT;
use crate::service;
use crate::text::printable;

/// It draws only on a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static IS_JSON: LazyLock<bool> = LazyLock::new(|| {
    std::env::var("SLUICEBOX_LOG_FORMAT").is_ok_and(|format| format.eq_ignore_ascii_case("json"))
});

pub fn start() {
    let filter = EnvFilter::try_from_env("SLUICEBOX_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,sluicebox=info,transform=info,pulsar=off"));
    tracing_subscriber::registry().with(filter).with(Lines).init();
}

/// A stream goes on when no one reads its log.
pub fn line(text: &str) {
    let _ = BARS.suspend(|| io::stderr().write_all(format!("{text}\n").as_bytes()));
}

pub fn error(error: &anyhow::Error) {
    write(Level::ERROR, None, &format!("{error:#}"), Fields::default());
}

fn write(level: Level, about: Option<&About>, message: &str, Fields(mut fields): Fields) {
    let prefix = match level {
        Level::ERROR => "error: ",
        Level::WARN => "warning: ",
        Level::INFO => "",
        _ => "debug: ",
    };
    let text = format!("{prefix}{}", printable::block(message));
    if let Some(About { tenant, stream }) = about {
        service::logs::record(tenant, stream, &text);
    }
    line(&match about {
        _ if *IS_JSON => {
            let common = [
                ("time", jiff::Timestamp::now().to_string().into()),
                ("level", level.as_str().to_lowercase().into()),
                ("tenant", about.map(|about| &*about.tenant).into()),
                ("stream", about.map(|about| &*about.stream).into()),
                ("message", message.into()),
            ];
            fields.extend(common.map(|(name, value)| (name.to_owned(), value)));
            Json::from(fields).to_string()
        }
        Some(About { tenant, stream }) if tenant == TENANT => format!("[{stream}] {text}"),
        Some(About { tenant, stream }) => format!("[{tenant}/{stream}] {text}"),
        None => text,
    });
}

/// The `tracing` crate's own JSON names its keys otherwise than docs/monitoring.md promises.
struct Lines;

/// Those of an event. A line of text shows only the message, which says the same in words.
#[derive(Default)]
struct Fields(serde_json::Map<String, Json>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name().into(), value.into());
    }
}

/// The stream that a span is about.
#[derive(Clone, Default)]
struct About {
    tenant: String,
    stream: String,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut about = About::default();
        attributes.record(&mut |field: &Field, name: &dyn fmt::Debug| match field.name() {
            "tenant" => about.tenant = format!("{name:?}"),
            "stream" => about.stream = format!("{name:?}"),
            _ => {}
        });
        if let Some(span) = context.span(id).filter(|_| !about.tenant.is_empty()) {
            span.extensions_mut().insert(about);
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let mut spans = context.event_scope(event).into_iter().flatten();
        let about = spans.find_map(|span| span.extensions().get::<About>().cloned());
        let mut fields = Fields::default();
        event.record(&mut fields);
        if let Some(Json::String(message)) = fields.0.remove("message") {
            write(*event.metadata().level(), about.as_ref(), &message, fields);
        }
    }
}
