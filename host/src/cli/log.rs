//! Standard error: plain lines, with the progress line kept below them.

use std::fmt;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::MultiProgress;
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::{EnvFilter, util::SubscriberInitExt};

use crate::printable;

/// It draws only on a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn start() {
    let filter = EnvFilter::try_from_env("SLUICEBOX_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,sluicebox=info,transform=info"));
    tracing_subscriber::registry().with(filter).with(Lines).init();
}

/// A stream goes on when no one reads its log.
pub fn line(text: &str) {
    let _ = BARS.suspend(|| io::stderr().write_all(format!("{text}\n").as_bytes()));
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let prefix = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "",
            _ => "debug: ",
        };
        event.record(&mut |field: &Field, text: &dyn fmt::Debug| {
            if field.name() == "message" {
                line(&format!("{prefix}{}", printable::block(&format!("{text:?}"))));
            }
        });
    }
}
