//! `sluicebox backup` and `sluicebox restore`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::cli::common::options::DataOption;
use crate::cli::common::output;
use crate::data::Folder;
use crate::service::backup;

#[derive(Args)]
pub struct Arguments {
    /// The backup's folder
    #[arg(value_name = "DIR")]
    backup: PathBuf,
    #[command(flatten)]
    data: DataOption,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn back_up(Arguments { backup, data, json }: Arguments) -> Result<()> {
    let copy = backup::copy(&data.open()?, &backup).await?;
    report(&copy, "Backed up to", "It holds the service's secrets, so keep it private.", json)
}

pub async fn restore(Arguments { backup, data, json }: Arguments) -> Result<()> {
    ensure!(
        backup.is_dir(),
        "{} is not a folder. Give one that `sluicebox backup` made",
        backup.display()
    );
    let copy = backup::copy(&Folder::open(&backup)?, &data.path()?).await?;
    let next = "Streams carry on from the positions in their graphs. If one reads Pulsar or is \
        at-least-once, read docs/operating.md before you start the service.";
    report(&copy, "Restored into", next, json)
}

fn report(copy: &Folder, done: &str, next: &str, json: bool) -> Result<()> {
    let path = copy.path.to_string_lossy();
    output::done(&json!({ "folder": path }), format_args!("{done} {path}. {next}"), json)
}
