//! `sluicebox run`: one stream, in the foreground.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use super::direct::Graphs;
use super::options::{
    DataOption, GraphOption, RetryOptions, TransformOptions, kafka_settings, key_and_value,
};
use super::report::Report;
use super::signals;
use crate::api::{self, listener::Listener};
use crate::cypher::Level;
use crate::data::TENANT;
use crate::message::Positions;
use crate::reach::Reach;
use crate::source::{self, Address, Start, kafka};
use crate::stream::{self, AsideOptions, Batching, Ends, Stream, Writing};

#[derive(Args)]
pub struct Arguments {
    /// kafka://host:9092/topic[,topic], pulsar://host:6650/topic[,topic], or a file with one message a line
    #[arg(long, value_name = "SOURCE")]
    from: String,
    /// A .wasm file, a script or a project's folder, with :function if it has several; or builtin.cypher, .cud, .pattern, .cdc_schema, .cdc_source_id or .by_topic
    #[arg(long, value_name = "T")]
    transform: String,
    #[command(flatten)]
    graph: GraphOption,
    /// The stream's name. The same name carries on where it stopped [default: the topics, or the file's name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Where a new stream starts [default: end for a broker, beginning for a file]
    #[arg(long)]
    start: Option<Start>,
    /// Stop once all that the source held at the start is committed
    #[arg(long)]
    until_end: bool,
    /// The longest that a batch waits to fill
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    batch_interval: u32,
    /// Write at most this many messages a second
    #[arg(long, value_name = "N")]
    max_rate: Option<NonZeroU32>,
    /// Make the indexes that statements lack, where otherwise they are only named
    #[arg(long)]
    create_indexes: bool,
    /// A transaction takes no further batch once it has this many messages [default: found while running]
    #[arg(long, value_name = "N")]
    transaction_size: Option<NonZeroU32>,
    /// Write at this level all statements that allow it, however few [default: the quickest]
    #[arg(long)]
    level: Option<Level>,
    /// The consumer group or subscription, which owns the position [default: sluicebox.default.NAME]
    #[arg(long, value_name = "G", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    group: Option<String>,
    /// A Kafka client setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Vec<(String, String)>,
    #[command(flatten)]
    aside: AsideOptions,
    #[command(flatten)]
    retries: RetryOptions,
    #[command(flatten)]
    data: DataOption,
    /// Answer /metrics, /healthz and /readyz here, with no login, as on 127.0.0.1:9480
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: TransformOptions,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let address = Address::parse(&arguments.from)?;
    let settings = kafka::Settings::new(&kafka_settings(&arguments.kafka))?;
    ensure!(
        arguments.kafka.is_empty() || matches!(address, Address::Kafka { .. }),
        "--kafka needs a kafka:// address after --from"
    );
    let metrics = match &arguments.metrics {
        Some(address) => Some(Listener::bind(address, "--metrics", None).await?),
        None => None,
    };
    let name = arguments.name.clone().unwrap_or_else(|| address.name());
    let group = arguments.group.clone().unwrap_or_else(|| stream::default_group(TENANT, &name));
    let job = tokio::task::block_in_place(|| {
        arguments.options.load(&arguments.transform, &arguments.data)
    })?;

    let (aside, at_least_once) = (arguments.aside.of(&name), arguments.aside.is_at_least_once());
    aside.topic.iter().try_for_each(|topic| address.check_letter_topic(topic))?;
    let (graphs, data) =
        (Graphs::new(&arguments.graph, &arguments.data, at_least_once)?, arguments.data.open()?);
    let mut ledger = graphs.ledger(&group, address.to_string()).await?;
    let file_name =
        Path::new(&arguments.transform).file_name().unwrap_or_default().to_string_lossy();
    let stream_id =
        stream::id(&name, &file_name, &arguments.options.settings(), &ledger.identify().await?);
    let options = source::Options {
        group,
        forerunner: None,
        stream_id,
        settings,
        until_end: arguments.until_end,
        at_least_once,
        reach: Reach::from_environment(source::PULSAR_TOKEN_VARIABLE),
    };
    let mut ends =
        Ends { source: stream::blocking(move || address.open(options, &data)).await?, ledger };
    arguments.announce(&name, &ends.establish(arguments.start).await?);

    let batching = Batching {
        size: arguments.options.batch_size as usize,
        interval: Duration::from_millis(arguments.batch_interval.into()),
    };
    let mut stream = Stream {
        ends,
        job,
        batching,
        writing: Writing {
            level: arguments.level,
            most_rate: arguments.max_rate,
            most_messages: arguments.transaction_size,
            creates_indexes: arguments.create_indexes,
        },
        aside,
        start: arguments.start,
        batch_limit: None,
        retries: arguments.retries.retries(),
        progress: Arc::default(),
        stop: signals::stop()?,
    };
    if let Some(listener) = metrics {
        tracing::info!("Metrics are at http://{}/metrics", listener.socket.local_addr()?);
        tokio::spawn(api::metrics::serve(listener, name.clone(), stream.progress.clone()));
    }
    let report = Report::start(stream.progress.clone());
    let outcome = stream.run().await;
    stream.ends.close().await;
    graphs.close().await;
    let reported = report.finish(arguments.json);
    outcome.map_err(|failure| anyhow::anyhow!(failure.explain(&name)))?;
    reported
}

impl Arguments {
    fn announce(&self, name: &str, stored: &Positions) {
        let Some((partition, position)) = stored.first_key_value() else { return };
        let place = if stored.len() == 1 {
            partition.place(*position)
        } else {
            format!("its checkpoints in {} partitions", stored.len())
        };
        let option = if self.group.is_some() { "--group" } else { "--name" };
        let start = if self.start.is_some() {
            "--start is only for a new stream; to start one"
        } else {
            "To start afresh"
        };
        tracing::info!("Stream {name} carries on from {place}. {start}, give a new {option}.");
    }
}
