//! Standard error: plain lines, with the progress line kept below them.

use std::fmt;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::MultiProgress;
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::{EnvFilter, util::SubscriberInitExt};

use tracing::span::{Attributes, Id};
use tracing_subscriber::registry::LookupSpan;

use crate::data::TENANT;
use crate::{printable, service};

/// It draws only on a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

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
    line(&format!("error: {}", printable::block(&format!("{error:#}"))));
}

struct Lines;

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
        let prefix = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "",
            _ => "debug: ",
        };
        let mut spans = context.event_scope(event).into_iter().flatten();
        let stream = spans.find_map(|span| span.extensions().get::<About>().cloned());
        event.record(&mut |field: &Field, message: &dyn fmt::Debug| {
            let text = || format!("{prefix}{}", printable::block(&format!("{message:?}")));
            match (field.name(), &stream) {
                ("message", Some(About { tenant, stream })) => {
                    service::logs::record(tenant, stream, &text());
                    let tenant =
                        if tenant == TENANT { String::new() } else { format!("{tenant}/") };
                    line(&format!("[{tenant}{stream}] {}", text()));
                }
                ("message", None) => line(&text()),
                _ => {}
            }
        });
    }
}
