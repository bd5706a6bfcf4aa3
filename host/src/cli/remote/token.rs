//! `sluicebox token`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::output;
use crate::service::NewToken;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create a token, and print its secret, which is never shown again
    Create {
        /// The token's name
        name: String,
        #[command(flatten)]
        token: NewToken,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, with its open connections. The streams that it owns stop until they are adopted
    Revoke {
        /// The token's name
        name: String,
    },
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let client = service.connect()?;
    let json = service.json;
    match command {
        Command::Create { name, token } => {
            let issued: Json = client.call("POST", &path("tokens", &name), &token)?;
            let until = issued["expires"]
                .as_str()
                .map(|time| format!(", until {time}"))
                .unwrap_or_default();
            tracing::info!(
                "Created token {name}{until}. Its holder puts this secret in SLUICEBOX_TOKEN; it is not shown again."
            );
            output::done(&issued, output::plain(&issued["secret"]), json)
        }
        Command::List => {
            output::list(&client.get("tokens")?, &["/name", "/role", "/expires"], json)
        }
        Command::Revoke { name } => output::done(
            &client.send("DELETE", &path("tokens", &name), Vec::new())?,
            format_args!("Revoked token {name}."),
            json,
        ),
    }
}
