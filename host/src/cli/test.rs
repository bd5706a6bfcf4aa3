//! `sluicebox test`: a transform's statements for a file of messages.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::expect::{self, Shown};
use super::explain::Explanation;
use super::options::{DataOption, TransformOptions};
use super::report::counted;
use crate::source::file::FileReader;
use crate::stream::{Batching, dry_run};
use crate::transform::Emitted;
use crate::{embedded, printable};

/// Enough to show a mistake, where each text is different.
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
    /// In place of the statements, say how each would be written, and which indexes it needs
    #[arg(long, conflicts_with = "expect")]
    explain: bool,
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
    let (mut judged, mut explanation) =
        (HashSet::new(), arguments.explain.then(Explanation::default));
    dry_run(&mut reader, transform, batching, |messages, returned, statements| -> Result<()> {
        for (statement, number) in statements.iter().zip(count + 1..) {
            let source = &statement.query().source;
            if judged.len() < JUDGED_TEXTS
                && judged.insert(Arc::as_ptr(source))
                && let Some(objection) = embedded::objection(source)
            {
                tracing::warn!("the embedded graph would refuse statement {number}: {objection}");
            }
        }
        if let Some(explanation) = &mut explanation {
            count += statements.len() as u64;
            explanation.add(statements);
            return Ok(());
        }
        for Emitted { query, parameters, origin } in returned.statements {
            let shown = Shown { query: returned.queries[query].clone(), parameters };
            count += 1;
            if arguments.json {
                writeln!(output, "{}", serde_json::to_string(&shown)?)?;
            } else if expected.is_none() {
                let origin = origin.map_or_else(
                    || format!("statement {count}"),
                    |index| format!("line {}", messages[index].offset),
                );
                writeln!(output, "// {origin}\n  {}", printable::block(&shown.query))?;
                if !shown.parameters.is_empty() {
                    writeln!(output, "  // {}", printable::block(&shown.parameters.to_string()))?;
                }
            }
            made.extend(expected.is_some().then_some(shown));
        }
        Ok(())
    })?;
    output.flush()?;
    explanation.map(|explanation| explanation.print(arguments.json)).transpose()?;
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
