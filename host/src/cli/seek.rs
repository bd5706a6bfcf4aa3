//! `sluicebox stream seek`: through the service, or on the graph that `run` writes to.

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use serde_json::Value as Json;

use super::client::{ServiceOptions, path};
use super::options::{GraphOption, kafka_settings, key_and_value};
use super::{block_on, output};
use crate::data::TENANT;
use crate::graph::{Graph, Ledger};
use crate::service::{PartitionStatus, Seek};
use crate::source::{self, Address, kafka};
use crate::stream::{self, Ends};

#[derive(Args)]
#[command(group = ArgGroup::new("place").required(true))]
pub struct Arguments {
    name: String,
    /// To the oldest message
    #[arg(long, group = "place")]
    beginning: bool,
    /// To after the newest message
    #[arg(long, group = "place")]
    end: bool,
    /// To OFFSET in all partitions, PARTITION=OFFSET or TOPIC:PARTITION=OFFSET; may be repeated
    #[arg(long, group = "place")]
    offset: Vec<String>,
    /// To the first message since then: 2026-03-09T17:30:00Z, or milliseconds since 1970
    #[arg(long, group = "place")]
    time: Option<String>,
    #[command(flatten, next_help_heading = "With no service, as `run` had them")]
    graph: GraphOption,
    /// The consumer group [default: sluicebox.default.NAME]
    #[arg(long, value_name = "G")]
    group: Option<String>,
    /// A Kafka client setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Vec<(String, String)>,
}

pub fn run(arguments: Arguments, service: &ServiceOptions) -> Result<()> {
    let seek = match &arguments {
        Arguments { beginning: true, .. } => Seek::Beginning,
        Arguments { end: true, .. } => Seek::End,
        Arguments { time: Some(time), .. } => Seek::Time(time.clone()),
        Arguments { offset, .. } => Seek::Offsets(offset.clone()),
    };
    let moved =
        match service.find()?.filter(|_| arguments.graph.to.is_none() && arguments.group.is_none())
        {
            Some(client) => {
                client.call("POST", &(path("streams", &arguments.name) + "/seek"), &seek)?
            }
            None => block_on(directly(arguments, &seek, service))?,
        };
    output::list(&moved, &super::stream::PARTITION_COLUMNS[..3], service.json)
}

async fn directly(
    Arguments { name, graph, group, kafka, .. }: Arguments,
    seek: &Seek,
    service: &ServiceOptions,
) -> Result<Json> {
    let (graph, group, data) = (
        graph.address(&service.data)?,
        group.unwrap_or_else(|| stream::default_group(&name)),
        service.data.open()?,
    );
    let mut ledger = Ledger::new(Graph::open(graph.clone()).await?, TENANT, &group, String::new());
    let address = ledger.recall_source().await?;
    let address = Address::parse(&address.with_context(|| format!("no service is running, and {graph} has no checkpoint of group {group}. Give the --data, --to or --group that `run` had"))?)?;
    let options = source::Options {
        group,
        forerunner: None,
        stream_id: String::new(),
        settings: kafka::Settings::new(&kafka_settings(&kafka))?,
        until_end: false,
    };
    let mut ends =
        Ends { source: stream::blocking(move || address.open(options, &data)).await?, ledger };
    let moved = ends.seek(seek.target()?, None).await;
    ends.close().await;
    graph.close().await;
    Ok(serde_json::to_value(
        moved?
            .iter()
            .map(|(partition, position)| PartitionStatus::new(partition, *position, None))
            .collect::<Vec<_>>(),
    )?)
}
