//! The command line: a thin interface to the rest.

mod common;
mod local;
mod log;
mod remote;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use self::common::process::{block_on, exit, is_closed_pipe};
use self::common::{client, output};
use self::local::{backup, migrate, project, run, serve, test};
use self::remote::{apply, connection, letters, module, query, stream, tenant, token};
use crate::{embedded, sandbox};

const FIRST_STEPS: &str = "\
To begin, run `sluicebox serve` and open the console at the address that it prints. Or start a
transform with `sluicebox new NAME --lang python`. `sluicebox COMMAND --help` lists its options.";

/// Streams Kafka, Pulsar or a file through a sandboxed WebAssembly transform into a graph, exactly once.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = FIRST_STEPS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a transform's project, with sample messages and the statements expected of them
    New(project::New),
    /// Build a project or a script into a .wasm file
    Build(project::Build),
    /// Read messages, transform them, and write them to a graph
    Run(Box<run::Arguments>),
    /// Print the statements that a transform makes of a file, with no broker and no graph
    Test(test::Arguments),
    /// Run stream statements or Cypher. With no statement, open a shell
    Query(query::Arguments),
    /// Run many streams, managed in a web console, over HTTP and Bolt, or by the commands below
    Serve(serve::Arguments),
    /// Manage the service's Wasm modules
    Module(module::Arguments),
    /// Manage the service's streams
    Stream(Box<stream::Arguments>),
    /// List, show, retry or drop a stream's dead letters
    DeadLetter(Box<letters::Arguments>),
    /// Manage the service's named brokers, graphs and schema registries
    Connection(connection::Arguments),
    /// Give the service the modules, connections and streams that a TOML file declares
    Apply(apply::Arguments),
    /// Print the file for `apply` that does what a configuration of Neo4j's connector, or of its Streams plugin, does
    Migrate(migrate::Arguments),
    /// Manage the tenants that the service hosts
    Tenant(tenant::Arguments),
    /// Manage a tenant's tokens
    Token(token::Arguments),
    /// Show what a tenant has used, and its quotas
    Usage(client::ServiceOptions),
    /// Show who has changed what in a tenant
    Audit(tenant::Audit),
    /// Manage the key that encrypts the service's secrets
    #[command(subcommand)]
    Key(tenant::Key),
    /// Copy the data folder into a new folder, even while it is in use
    Backup(backup::Arguments),
    /// Fill an empty data folder from a backup
    Restore(backup::Arguments),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    EmbeddedGraph {
        folder: PathBuf,
        #[command(flatten)]
        caps: Option<embedded::Caps>,
    },
    #[command(hide = true)]
    Compile { cpu_seconds: u64 },
}

pub fn main() -> ! {
    let command = Arguments::parse().command;
    log::start();
    let result = match command {
        Command::New(arguments) => project::new(arguments),
        Command::Build(arguments) => project::build(arguments),
        Command::Run(arguments) => block_on(run::run(*arguments)),
        Command::Test(arguments) => test::run(arguments),
        Command::Query(arguments) => block_on(query::run(arguments)),
        Command::Serve(arguments) => block_on(serve::run(arguments)),
        Command::Module(arguments) => module::run(arguments),
        Command::Stream(arguments) => stream::run(*arguments),
        Command::DeadLetter(arguments) => letters::run(*arguments),
        Command::Connection(arguments) => connection::run(arguments),
        Command::Apply(arguments) => apply::run(arguments),
        Command::Migrate(arguments) => migrate::run(arguments),
        Command::Tenant(arguments) => tenant::run(arguments),
        Command::Token(arguments) => token::run(arguments),
        Command::Usage(service) => tenant::usage(service),
        Command::Audit(arguments) => tenant::audit(arguments),
        Command::Key(command) => tenant::key(command),
        Command::Backup(arguments) => block_on(backup::back_up(arguments)),
        Command::Restore(arguments) => block_on(backup::restore(arguments)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sluicebox", &mut script);
            output::line(String::from_utf8_lossy(&script))
        }
        Command::EmbeddedGraph { folder, caps } => embedded::serve(&folder, caps),
        Command::Compile { cpu_seconds } => sandbox::compile(cpu_seconds),
    };
    let failure = result.err().filter(|error| !is_closed_pipe(error));
    failure.iter().for_each(log::error);
    exit(failure.is_some().into())
}
