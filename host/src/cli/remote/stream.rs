//! `sluicebox stream`.

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use super::definition::Definition;
use super::seek::{self, PARTITION_COLUMNS};
use super::{dry_run, letters};
use crate::cli::common::client::{Client, ServiceOptions, path};
use crate::cli::common::explain;
use crate::cli::common::output::{self, plain};
use crate::service::logs::LogLine;
use crate::service::{Check, Limit};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create a stream, stopped
    Create(Definition),
    /// Change the options that are given. A running stream goes on with them
    Alter(Definition),
    /// List the earlier definitions of a stream, the latest first
    History {
        /// The stream's name
        name: String,
    },
    /// Return a stream to an earlier definition. Its position stays
    Rollback {
        /// The stream's name
        name: String,
        #[command(flatten)]
        rollback: crate::service::Rollback,
    },
    /// List the streams
    List,
    /// Say whether a stream is working, and if not, why
    Show {
        /// The stream's name
        name: String,
    },
    /// Transform a stopped stream's next batch, and write nothing
    Check {
        /// The stream's name
        name: String,
        #[command(flatten)]
        check: Check,
    },
    /// Start a stream
    Start {
        /// The stream's name
        name: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Stop a stream after its open transaction
    Stop {
        /// The stream's name
        name: String,
    },
    /// Move a stream's position. Messages that it reads again are written again
    Seek(seek::Arguments),
    /// Make a dead letter of the message that has stopped a stream
    Skip(letters::Stream),
    /// Print what a stream and its transform have logged. On a terminal, keep following it
    Logs {
        /// The stream's name
        name: String,
        /// Keep following it, also when not on a terminal
        #[arg(long, short)]
        follow: bool,
    },
    /// Make your token the owner of a stream, which then writes with your rights
    Adopt {
        /// The stream's name
        name: String,
    },
    /// Stop and remove a stream. Its position stays with its group
    Drop {
        /// The stream's name
        name: String,
    },
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    // These also work with no service.
    let command = match command {
        Command::Seek(arguments) => return seek::run(arguments, &service),
        Command::Skip(stream) => return letters::skip(stream, &service),
        other => other,
    };
    let client = service.connect()?;
    let json = service.json;
    let at = |name: &str, action: &str| path("streams", name) + action;
    let changed = |verb: &str, name: &str, answer: Json| {
        output::done(&answer, format_args!("{verb} stream {name}."), json)
    };
    match command {
        Command::Create(definition) => {
            changed("Created", &definition.name.clone(), definition.save(&client, "POST")?)
        }
        Command::Alter(definition) => {
            changed("Altered", &definition.name.clone(), definition.save(&client, "PATCH")?)
        }
        Command::History { name } => output::list(
            &client.get(&at(&name, "/history"))?,
            &["/version", "/saved", "/by", "/definition/transform", "/definition/settings"],
            json,
        ),
        Command::Rollback { name, rollback } => {
            changed("Rolled back", &name, client.call("POST", &at(&name, "/rollback"), &rollback)?)
        }
        Command::Start { name, limit } => changed(
            if limit.batch_limit.is_some() { "Ran" } else { "Started" },
            &name,
            client.call("POST", &at(&name, "/start"), &limit)?,
        ),
        Command::Stop { name } => {
            changed("Stopped", &name, client.send("POST", &at(&name, "/stop"), Vec::new())?)
        }
        Command::Adopt { name } => {
            changed("Adopted", &name, client.send("POST", &at(&name, "/adopt"), Vec::new())?)
        }
        Command::Drop { name } => {
            changed("Dropped", &name, client.send("DELETE", &at(&name, ""), Vec::new())?)
        }
        Command::List => output::list(
            &client.get("streams")?,
            &[
                "/name",
                "/state",
                "/definition/topics",
                "/definition/transform",
                "/rate",
                "/lag",
                "/error",
            ],
            json,
        ),
        Command::Show { name } if json => output::line(client.get(&at(&name, ""))?),
        Command::Show { name } => show(&client.get(&at(&name, ""))?),
        Command::Check { name, check } => dry_run::show(
            &client.call("POST", &at(&name, "/check"), &check)?,
            json,
            "a message would fail",
        ),
        Command::Logs { name, follow } => logs(
            &client,
            &at(&name, "/logs"),
            follow || std::io::IsTerminal::is_terminal(&std::io::stdout()),
            json,
        ),
        Command::Seek(_) | Command::Skip(_) => unreachable!("it was handled above"),
    }
}

fn show(status: &Json) -> Result<()> {
    let own = ["name", "state", "owner", "error", "notice", "rate", "lag", "counts"]
        .map(|key| (key, &status[key]));
    let defined = status["definition"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value));
    output::fields(own.into_iter().chain(defined).map(|(key, value)| (key, plain(value))))?;
    if !status["partitions"][0].is_null() {
        output::list(&status["partitions"], &PARTITION_COLUMNS, false)?;
    }
    explain::print_plans(&status["statements"])?;
    explain::print_indexes("The graph lacks these indexes", &status["missing_indexes"])
}

fn logs(client: &Client, path: &str, follow: bool, json: bool) -> Result<()> {
    let mut after = 0;
    loop {
        for line in
            client.send::<Vec<LogLine>>("GET", &format!("{path}?after={after}"), Vec::new())?
        {
            after = line.number;
            output::done(
                &serde_json::to_value(&line)?,
                format_args!("{} {}", line.time, line.text),
                json,
            )?;
        }
        if !follow {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(250));
    }
}
