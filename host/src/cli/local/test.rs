//! `sluicebox test`: a transform's statements for a file of messages.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::expect::{self, Shown};
use super::watch::Watch;
use crate::cli::common::explain::Explanation;
use crate::cli::common::options::{DataOption, TransformOptions, path_and_function};
use crate::cli::common::output::counted;
use crate::cli::common::process::is_closed_pipe;
use crate::cli::log;
use crate::embedded::{self, Objection};
use crate::source::Reader;
use crate::source::envelopes::Envelopes;
use crate::source::file::FileReader;
use crate::stream::{Batch, Batching, DryRun, Planned, Transformed};
use crate::text::printable;
use crate::toolchain::Language;

/// Enough to show what the embedded graph lacks, where each text is different.
const JUDGED_TEXTS: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// A project's folder, a script or a .wasm file, with :function if it has several; or a built-in such as builtin.cypher
    #[arg(value_name = "T", default_value = ".")]
    transform: String,
    /// A file with one message a line [default: the project's sample.jsonl, checked against its expected.jsonl]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Each line of the input describes a whole Kafka message, as `kcat -J` prints it
    #[arg(long)]
    envelopes: bool,
    /// Test again whenever a file is saved
    #[arg(long)]
    watch: bool,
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

pub fn run(mut arguments: Arguments) -> Result<()> {
    let path = PathBuf::from(path_and_function(&arguments.transform).0);
    let folder = if path.is_dir() { path.clone() } else { path.with_file_name(".") };
    let input = match arguments.input.take() {
        Some(input) => input,
        None => arguments.project_files(&folder)?,
    };
    if !arguments.watch {
        return once(&arguments, &input);
    }
    let sources = Language::of(&path).map(|_| folder);
    let paths = [Some(path), sources, Some(input.clone()), arguments.expect.clone()];
    let mut watch = Watch::new(paths.into_iter().flatten().collect());
    loop {
        match once(&arguments, &input) {
            Err(error) if is_closed_pipe(&error) => return Err(error),
            Err(error) => log::error(&error),
            Ok(()) => {}
        }
        tracing::info!("Watching for changes. Ctrl-C stops.");
        watch.wait();
    }
}

impl Arguments {
    /// Returns the project's input, and takes its expected file where that has a use.
    fn project_files(&mut self, folder: &Path) -> Result<PathBuf> {
        let file = |name| {
            Some(folder.strip_prefix(".").unwrap_or(folder).join(name)).filter(|file| file.exists())
        };
        if self.expect.is_none() && !self.json && !self.explain {
            self.expect = file("expected.jsonl");
        }
        file("sample.jsonl").with_context(|| {
            format!("there is no sample.jsonl beside the transform. Give a file of messages, as: sluicebox test {} --input FILE", if self.transform == "." { "T" } else { &self.transform })
        })
    }
}

fn once(arguments: &Arguments, input: &Path) -> Result<()> {
    let expected = arguments.expect.as_deref().map(expect::read).transpose()?;
    let lines = FileReader::open(input)?;
    let mut reader: Box<dyn Reader> =
        if arguments.envelopes { Box::new(Envelopes(lines)) } else { Box::new(lines) };
    let job = arguments.options.load(&arguments.transform, &arguments.data)?;
    let batching =
        Batching { size: arguments.options.limits.batch_size(), interval: Duration::MAX };
    let mut dry_run = DryRun::new(job);
    dry_run.goes_on = false;
    dry_run.level = None;

    let mut output = BufWriter::new(io::stdout().lock());
    let mut made = Vec::new();
    let mut count = 0;
    let mut judged = HashSet::new();
    let mut explanation = arguments.explain.then(Explanation::default);
    loop {
        let (Batch { messages, .. }, ending) = batching.gather(&mut *reader, || true);
        let Transformed { statements, letters, .. } = dry_run.transform(&messages)?;
        let mut explained = Vec::new();
        for Planned { text, parameters, origin, statement } in statements {
            count += 1;
            let source = &statement.query().source;
            if judged.len() < JUDGED_TEXTS
                && judged.insert(Arc::as_ptr(source))
                && let Some(Objection::Unsupported(cause)) = embedded::objection(source)
            {
                tracing::warn!("the embedded graph would refuse statement {count}: {cause}");
            }
            if explanation.is_some() {
                explained.push(statement);
                continue;
            }
            let shown = Shown { query: text.to_string(), parameters };
            if arguments.json {
                writeln!(output, "{}", serde_json::to_string(&shown)?)?;
            } else if expected.is_none() {
                let origin = origin
                    .map_or_else(|| format!("statement {count}"), |index| messages[index].spot());
                writeln!(output, "// {origin}\n  {}", printable::block(&shown.query))?;
                if !shown.parameters.is_empty() {
                    writeln!(output, "  // {}", printable::block(&shown.parameters.to_string()))?;
                }
            }
            made.extend(expected.is_some().then_some(shown));
        }
        if let Some(explanation) = &mut explanation {
            explanation.add(explained);
        }
        output.flush()?;
        // Only a test shows the message itself. A stream's log may be read more widely than its topic.
        if let Some(letter) = letters.first() {
            bail!("{letter}\nThe message: {}", letter.message.excerpt());
        }
        if ending.transpose()?.is_some() {
            break;
        }
    }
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
