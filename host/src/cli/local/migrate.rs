//! `sluicebox migrate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::cli::common::output;
use crate::connector::{self, Config};

#[derive(Args)]
pub struct Arguments {
    /// Properties or JSON: the connector's own, after the Connect worker's if you have it; or neo4j.conf for the plugin
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(Arguments { files }: Arguments) -> Result<()> {
    let mut config = Config::default();
    for file in &files {
        let text = std::fs::read_to_string(file).with_context(|| {
            format!("cannot read {} as UTF-8 text; check its name and its encoding", file.display())
        })?;
        config.add(&text).with_context(|| format!("cannot read {}", file.display()))?;
    }
    let (declaration, notes) = connector::migrate(config)?;
    notes.iter().for_each(|note| tracing::warn!("{note}"));
    let comments: String = notes.iter().map(|note| format!("# {note}\n")).collect();
    output::line(format_args!(
        "{comments}{}{}",
        if notes.is_empty() { "" } else { "\n" },
        declaration.trim_end()
    ))
}
