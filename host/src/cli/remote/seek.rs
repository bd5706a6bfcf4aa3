//! `sluicebox stream seek`: through the service, or on the graph that `run` writes to.

use anyhow::Result;
use clap::{ArgGroup, Args};

use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::direct::Direct;
use crate::cli::common::output;
use crate::cli::common::process::block_on;
use crate::service::{PartitionStatus, Seek, seek};

pub const PARTITION_COLUMNS: [&str; 4] = ["/topic", "/partition", "/position", "/lag"];
const MOVE_COLUMNS: [&str; 6] = ["/topic", "/partition", "/from", "/to", "/repeated", "/skipped"];

#[derive(Args)]
#[command(group = ArgGroup::new("place").required(true))]
pub struct Arguments {
    /// The stream's name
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
    /// Show each partition's new position, and how many messages would be repeated or skipped; move nothing
    #[arg(long)]
    preview: bool,
    #[command(flatten)]
    direct: Direct,
}

pub fn run(arguments: Arguments, service: &ServiceOptions) -> Result<()> {
    let seek = match &arguments {
        Arguments { beginning: true, .. } => Seek::Beginning,
        Arguments { end: true, .. } => Seek::End,
        Arguments { time: Some(time), .. } => Seek::Time(time.clone()),
        Arguments { offset, .. } => Seek::Offsets(offset.clone()),
    };
    let Arguments { name, direct, preview, .. } = arguments;
    let (action, columns) = match preview {
        true => ("/seek/preview", &MOVE_COLUMNS[..]),
        false => ("/seek", &PARTITION_COLUMNS[..3]),
    };
    let moved = match direct.service(service)? {
        Some(client) => client.call("POST", &(path("streams", &name) + action), &seek)?,
        None => block_on(direct.with_endpoints(&name, &service.data, async |endpoints| {
            if preview {
                return Ok(serde_json::to_value(seek::preview(endpoints, seek.target()?).await?)?);
            }
            let moved = endpoints.seek(seek.target()?, None).await?;
            let moved = moved
                .iter()
                .map(|(partition, position)| PartitionStatus::new(partition, *position, None));
            Ok(serde_json::to_value(Vec::from_iter(moved))?)
        }))?,
    };
    output::list(&moved, columns, service.json)
}
