//! The command line: a thin door onto the rest.

mod expect;
mod log;
mod options;
mod query;
mod report;
mod run;
mod test;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::{embedded, printable};

/// Streams Kafka or a file through a sandboxed WebAssembly transform into a graph, exactly once.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Read messages, transform them, and write them to a graph
    Run(Box<run::Arguments>),
    /// Print the statements that a transform makes of a file, with no broker and no graph
    Test(test::Arguments),
    /// Run Cypher on a graph
    Query(query::Arguments),
    #[command(hide = true)]
    EmbeddedGraph { folder: PathBuf },
}

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    log::start();
    let result = match command {
        Command::Run(arguments) => block_on(run::run(*arguments)),
        Command::Test(arguments) => test::run(arguments),
        Command::Query(arguments) => block_on(query::run(arguments)),
        Command::EmbeddedGraph { folder } => embedded::serve(&folder),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            log::line(&format!("error: {}", printable::block(&format!("{error:#}"))));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As when the output goes to `head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref()
        .is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = runtime.block_on(command);
    // A call to a broker that is down may still be blocking a thread.
    runtime.shutdown_background();
    result
}
