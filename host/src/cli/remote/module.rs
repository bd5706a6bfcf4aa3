//! `sluicebox module`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use crate::cli::common::client::{Client, ServiceOptions, path};
use crate::cli::common::output::{self, plain};
use crate::cli::local::project;
use crate::toolchain;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Add a module, or a new version that running streams take between batches
    Upload {
        /// A .wasm file, a .py, .js or .ts script, or a project's folder
        file: PathBuf,
        /// What streams call it [default: the file's name, without its ending]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the modules and their functions
    List,
    /// Return to the version before
    Rollback {
        /// The module's name
        name: String,
    },
    /// Remove a module with all its versions
    Remove {
        /// The module's name
        name: String,
    },
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let client = service.connect()?;
    let json = service.json;
    match command {
        Command::Upload { file, name } => {
            let name = name.unwrap_or_else(|| project::name(&file));
            upload(&client, &name, &file, json)
        }
        Command::List => output::list(
            &client.get("modules")?,
            &["/name", "/version", "/functions", "/bytes", "/uploaded"],
            json,
        ),
        Command::Rollback { name } => show(
            &client.send("POST", &format!("{}/rollback", path("modules", &name)), Vec::new())?,
            json,
        ),
        Command::Remove { name } => output::done(
            &client.send("DELETE", &path("modules", &name), Vec::new())?,
            format_args!("Removed module {name}."),
            json,
        ),
    }
}

pub fn upload(client: &Client, name: &str, file: &Path, json: bool) -> Result<()> {
    show(&client.send("PUT", &path("modules", name), toolchain::load(file)?)?, json)
}

fn show(module: &Json, json: bool) -> Result<()> {
    let name = plain(&module["name"]);
    let functions: Vec<_> = module["functions"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|function| format!("{name}.{}", plain(function)))
        .collect();
    let words = format!(
        "Module {name} is at version {}, with: {}",
        module["version"],
        functions.join(", ")
    );
    output::done(module, crate::text::printable::line(&words, usize::MAX), json)
}
