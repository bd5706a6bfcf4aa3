//! `sluicebox run`: one stream, in the foreground.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::options::{DataOption, GraphOption, TENANT, TransformOptions, key_and_value};
use super::report::Report;
use crate::graph::{Graph, Ledger};
use crate::message::Positions;
use crate::source::file::FileSource;
use crate::source::kafka::{self, Kafka};
use crate::source::{Address, Source, Start};
use crate::stream::{Batching, Failure, Stream};

/// How long a broker gets to take our last offsets. The graph has them already.
const CLOSE_TIME: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Arguments {
    /// kafka://host:9092/topic[,topic], or a file with one message a line
    #[arg(long, value_name = "SOURCE")]
    from: String,
    /// FILE.wasm, FILE.wasm:function, or builtin.cypher
    #[arg(long, value_name = "T")]
    transform: String,
    #[command(flatten)]
    graph: GraphOption,
    /// The stream's name. The same name carries on where it stopped [default: the topics, or the file's name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Where a new stream starts [default: end for Kafka, beginning for a file]
    #[arg(long)]
    start: Option<Start>,
    /// Stop once all that the source held at the start is committed
    #[arg(long)]
    until_end: bool,
    /// The longest that a batch waits to fill
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    batch_interval: u32,
    /// The consumer group, which owns the position [default: sluicebox.default.NAME]
    #[arg(long, value_name = "G", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    group: Option<String>,
    /// A Kafka client setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Vec<(String, String)>,
    #[command(flatten)]
    data: DataOption,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: TransformOptions,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let address = Address::parse(&arguments.from)?;
    let settings = kafka::Settings::new(&arguments.kafka)?;
    ensure!(
        arguments.kafka.is_empty() || matches!(address, Address::Kafka { .. }),
        "--kafka needs a kafka:// address after --from"
    );
    let name = arguments.name.clone().unwrap_or_else(|| address.name());
    let group = arguments.group.clone().unwrap_or_else(|| format!("sluicebox.{TENANT}.{name}"));
    let transform = tokio::task::block_in_place(|| {
        arguments.options.load(&arguments.transform, &arguments.data)
    })?;

    let mut ledger =
        Ledger::new(Graph::open(arguments.graph.address(&arguments.data)?).await?, TENANT, &group);
    let graph_id = ledger.identify().await?;
    let source: Arc<dyn Source> = match address {
        Address::File(path) => Arc::new(FileSource::open(&path, arguments.until_end)?),
        Address::Kafka { brokers, topics } => {
            let stream_id = arguments.stream_id(&name, &graph_id);
            let options = kafka::Options {
                brokers,
                topics,
                group,
                stream_id,
                settings,
                until_end: arguments.until_end,
            };
            Arc::new(Kafka::open(options, &arguments.data.open()?)?)
        }
    };
    let batching = Batching {
        size: arguments.options.batch_size as usize,
        interval: Duration::from_millis(arguments.batch_interval.into()),
    };
    let mut stream = Stream {
        source: source.clone(),
        transform,
        ledger: &mut ledger,
        batching,
        progress: Arc::default(),
        stop: CancellationToken::new(),
    };
    arguments.announce(&name, &stream.establish(arguments.start).await?);

    stop_on_signal(stream.stop.clone())?;
    let report = Report::start(stream.progress.clone());
    let outcome = stream.run().await;
    drop(stream);
    // Dropping a Kafka client can block without end, so it is left to the end of the process.
    let closing = tokio::task::spawn_blocking(move || std::mem::ManuallyDrop::new(source).close());
    let _ = tokio::join!(tokio::time::timeout(CLOSE_TIME, closing), ledger.close());
    let reported = report.finish(arguments.json);
    outcome.map_err(|failure| match failure {
        Failure::Message { .. } => anyhow::anyhow!(
            "{failure}\nAll before this message is committed, and nothing after it. Mend the cause and run the same command: it carries on from here."
        ),
        failure => failure.into(),
    })?;
    reported
}

impl Arguments {
    /// Hosts may share a group only if this is the same. It leaves out the transform's folder and
    /// content, so that hosts can be upgraded one by one.
    fn stream_id(&self, name: &str, graph_id: &str) -> String {
        let transform =
            Path::new(&self.transform).file_name().unwrap_or_default().to_string_lossy();
        let definition = serde_json::json!((name, transform, self.options.settings(), graph_id));
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(definition.to_string().as_bytes()))
    }

    fn announce(&self, name: &str, stored: &Positions) {
        let Some((partition, position)) = stored.first_key_value() else { return };
        let place = if stored.len() == 1 {
            partition.place(position.next)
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

/// The first Ctrl-C or SIGTERM lets the open transaction finish. A second one does not wait.
fn stop_on_signal(stop: CancellationToken) -> Result<()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if stop.is_cancelled() {
                std::process::exit(130);
            }
            tracing::info!(
                "Stopping after the open transaction. Ctrl-C again stops at once, and loses nothing."
            );
            stop.cancel();
        }
    });
    Ok(())
}
