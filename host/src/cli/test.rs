//! `sluicebox test`: a transform's statements for a file of messages.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::expect::{self, Shown};
use super::options::{DataOption, TransformOptions};
use super::report::counted;
use crate::source::file::FileReader;
use crate::stream::{Batching, dry_run};
use crate::{embedded, printable};

/// Enough to show a mistake, where a transform writes its values into each text.
const JUDGED_TEXTS: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// FILE.wasm, FILE.wasm:function, or builtin.cypher
    #[arg(value_name = "T")]
    transform: String,
    /// A file with one message a line
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// Fail unless the statements are those in this file, as --json prints them
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Print each statement as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: DataOption,
    #[command(flatten)]
    options: TransformOptions,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let expected = arguments.expect.as_deref().map(expect::read).transpose()?;
    let mut reader = FileReader::open(&arguments.input)?;
    let transform = arguments.options.load(&arguments.transform, &arguments.data)?;
    let batching =
        Batching { size: arguments.options.batch_size as usize, interval: Duration::MAX };

    let (mut output, mut made, mut count) = (BufWriter::new(io::stdout().lock()), Vec::new(), 0);
    let mut judged = HashSet::new();
    dry_run(&mut reader, transform, batching, |statement, message| -> Result<()> {
        let shown = Shown {
            query: statement.query().source.to_string(),
            parameters: statement.parameters().clone(),
        };
        count += 1;
        if judged.len() < JUDGED_TEXTS
            && judged.insert(shown.query.clone())
            && let Some(objection) = embedded::objection(&shown.query)
        {
            tracing::warn!("the embedded graph would refuse statement {count}: {objection}");
        }
        if arguments.json {
            writeln!(output, "{}", serde_json::to_string(&shown)?)?;
        } else if expected.is_none() {
            let origin = message.map_or_else(
                || format!("statement {count}"),
                |message| format!("line {}", message.offset),
            );
            writeln!(output, "// {origin}\n  {}", printable::block(&shown.query))?;
            if !shown.parameters.is_empty() {
                writeln!(output, "  // {}", printable::block(&shown.parameters.to_string()))?;
            }
        }
        made.extend(expected.is_some().then_some(shown));
        Ok(())
    })?;
    output.flush()?;
    if let Some(expected) = &expected {
        expect::compare(expected, &made)?;
    }
    tracing::info!(
        "{}{}.",
        counted(count, "statement"),
        if expected.is_some() { ", as expected" } else { "" }
    );
    Ok(())
}
