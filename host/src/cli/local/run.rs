//! `sluicebox run`: one stream, in the foreground.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use clap::Args;

use super::identity::{self, TransformIdentity};
use super::report::Report;
use crate::api;
use crate::api::listener::Listener;
use crate::cli::common::options::{DataOption, GraphOption, RetryOptions, StreamOptions};
use crate::cli::common::{direct, signals};
use crate::data::TENANT;
use crate::message::Positions;
use crate::source::{Address, Delivery};
use crate::stream::{self, Definition, Endpoints, Job, OnUnmatched, Outcome, SourceDefinition};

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
    /// Stop once all that the source held at the start is committed
    #[arg(long)]
    until_end: bool,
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
    options: StreamOptions,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let definition = arguments.definition()?;
    let metrics = match &arguments.metrics {
        Some(address) => Some(Listener::bind(address, "--metrics", None).await?),
        None => None,
    };
    let load = || arguments.options.transform.load(&arguments.transform, &arguments.data);
    let unmatched_are_dead_letters =
        definition.dead_letters.on_unmatched == Some(OnUnmatched::DeadLetter);
    let job = Job { unmatched_are_dead_letters, ..tokio::task::block_in_place(load)? };

    let mut endpoints = definition.endpoints().await?;
    // From its first line in the log, a signal stops the stream and does not kill it.
    let stop = signals::stop()?;
    arguments.take_up(&definition, &mut endpoints).await?;
    let mut stream = definition.stream(endpoints, job, Arc::default(), stop);
    if let Some(listener) = metrics {
        tracing::info!("Metrics are at http://{}/metrics", listener.socket.local_addr()?);
        tokio::spawn(api::metrics::serve(
            listener,
            definition.name.clone(),
            stream.progress.clone(),
        ));
    }
    let report = Report::start(stream.progress.clone());
    let outcome = stream.run().await;
    if outcome.is_err() {
        // Whatever runs next is taken for the mended transform.
        let _ = stream.endpoints.store.note_transform(None).await;
    }
    stream.endpoints.close().await;
    definition.graphs.close().await;
    let reported = report.finish(arguments.json);
    let outcome = outcome.map_err(|failure| anyhow!(failure.explain(&definition.name)))?;
    if arguments.until_end && outcome == Outcome::Stopped {
        bail!("it was stopped before the end. Nothing is lost; the same command carries on");
    }
    reported
}

impl Arguments {
    fn definition(&self) -> Result<Definition> {
        let StreamOptions { group, start, kafka, writing, dead_letters, transform } = &self.options;
        let address = Address::parse(&self.from)?;
        let name = self.name.clone().unwrap_or_else(|| address.name());
        let group = group.clone().unwrap_or_else(|| stream::default_group(TENANT, &name));
        dead_letters
            .of(&name)
            .topic
            .iter()
            .try_for_each(|topic| address.check_letter_topic(topic))?;
        let source =
            direct::source(address, group, kafka.as_deref().unwrap_or_default(), &self.data)?;
        Ok(Definition {
            tenant: TENANT.into(),
            name,
            source: SourceDefinition { until_end: self.until_end, ..source },
            graphs: self.graph.graphs(&self.data, dead_letters.is_at_least_once())?,
            transform: Path::new(&self.transform)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            settings: transform.settings(),
            start: *start,
            batch_size: transform.limits.batch_size(),
            writing: *writing,
            dead_letters: dead_letters.clone(),
            retries: self.retries.retries(),
        })
    }

    /// Fixes where the stream stands, and says so.
    async fn take_up(&self, definition: &Definition, endpoints: &mut Endpoints) -> Result<()> {
        let transform = TransformIdentity::new(&self.transform, &definition.settings);
        if self.name.is_none() && self.options.group.is_none() {
            identity::check_default_name(definition, &transform, endpoints).await?;
        }
        endpoints.follow_rename().await?;
        let mut stored = endpoints.establish(definition.start).await?;
        endpoints.store.note_transform(Some(serde_json::to_string(&transform)?)).await?;
        if definition.graphs.delivery() == Delivery::AtLeastOnce {
            let own = stored.clone();
            stored.extend(endpoints.ask(move |source| source.resets(&own)).await?);
        }
        self.announce(&definition.name, &stored);
        Ok(())
    }

    fn announce(&self, name: &str, stored: &Positions) {
        let Some((partition, position)) = stored.first_key_value() else { return };
        let place = if stored.len() == 1 {
            partition.place(*position)
        } else {
            format!("its checkpoints in {} partitions", stored.len())
        };
        let option = if self.options.group.is_some() { "--group" } else { "--name" };
        let start = if self.options.start.is_some() {
            "--start is only for a new stream; to start one"
        } else {
            "To start afresh"
        };
        tracing::info!("Stream {name} carries on from {place}. {start}, give a new {option}.");
    }
}
