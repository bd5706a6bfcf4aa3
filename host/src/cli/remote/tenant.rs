//! `sluicebox tenant`, `usage`, `audit` and `key`.

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::Value as Json;

use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::options::key_and_value;
use crate::cli::common::output::{self, plain};
use crate::service::TenantChange;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Create a tenant. Then give it a token, with `token create --tenant NAME`
    Create(TenantSettings),
    /// Change the settings that are given. Its streams go on with them
    Alter(TenantSettings),
    /// List the tenants, with what they have used
    List,
    /// Show a tenant's settings, and what it has used
    Show {
        /// The tenant's name
        name: String,
    },
    /// Stop its streams and refuse its tokens, until it is resumed
    Suspend {
        /// The tenant's name
        name: String,
    },
    /// Let a suspended tenant go on
    Resume {
        /// The tenant's name
        name: String,
    },
    /// Remove a tenant for good, with its graph, streams, modules, connections and tokens
    Remove {
        /// The tenant's name
        name: String,
    },
}

#[derive(Args)]
struct TenantSettings {
    /// The tenant's name
    name: String,
    /// Where it may connect: host names, *.domain, addresses or networks, each with :PORT or any port. Replaces the list [default: nowhere]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// Let it use any consumer group, and not only those that start with sluicebox.NAME.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    any_group: Option<bool>,
    /// A quota, as `tenant show` names them; may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = quota)]
    quota: Vec<(String, u32)>,
}

#[derive(Args)]
pub struct Audit {
    /// How many of the latest entries to show
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
pub enum Key {
    /// Encrypt all secrets with a new key, which replaces the one in the key file
    Rotate(ServiceOptions),
}

fn quota(text: &str) -> Result<(String, u32)> {
    let (name, value) = key_and_value(text).map_err(anyhow::Error::msg)?;
    Ok((name, value.parse()?))
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let client = service.connect()?;
    let json = service.json;
    let save = |method, verb, name: &str, change: TenantChange| {
        output::done(
            &client.call(method, &path("tenants", name), &change)?,
            format_args!("{verb} tenant {name}."),
            json,
        )
    };
    let suspended =
        |suspended| TenantChange { suspended: Some(suspended), ..TenantChange::default() };
    match command {
        Command::Create(settings) => save("POST", "Created", &settings.name, settings.change()),
        Command::Alter(settings) => save("PATCH", "Altered", &settings.name, settings.change()),
        Command::Suspend { name } => save("PATCH", "Suspended", &name, suspended(true)),
        Command::Resume { name } => save("PATCH", "Resumed", &name, suspended(false)),
        Command::List => {
            let columns = [
                "/name",
                "/suspended",
                "/usage/streams",
                "/usage/messages",
                "/usage/storage_bytes",
                "/allow",
            ];
            output::list(&client.get("tenants")?, &columns, json)
        }
        Command::Show { name } => match client.get(&path("tenants", &name))? {
            status if json => output::line(status),
            status => {
                output::fields(
                    ["allow", "any_group", "suspended"].map(|key| (key, plain(&status[key]))),
                )?;
                show_usage(&status["usage"])
            }
        },
        Command::Remove { name } => {
            let removed: Json = client.send("DELETE", &path("tenants", &name), Vec::new())?;
            output::done(&removed, format_args!("Removed tenant {name}."), json)?;
            match removed["left_behind"].as_array().filter(|left| !left.is_empty()) {
                Some(left) => bail!(
                    "the tenant is gone, but these stay on their servers. Remove them by hand:\n{}",
                    left.iter().map(plain).collect::<Vec<_>>().join("\n")
                ),
                None => Ok(()),
            }
        }
    }
}

impl TenantSettings {
    fn change(&self) -> TenantChange {
        let given = |places: &Vec<String>| {
            places.iter().filter(|place| !place.is_empty()).cloned().collect()
        };
        let allow = self.allow.as_ref().map(given);
        let quotas = self.quota.iter().cloned().collect();
        TenantChange { allow, any_group: self.any_group, suspended: None, quotas }
    }
}

pub fn usage(service: ServiceOptions) -> Result<()> {
    let usage = service.connect()?.get("usage")?;
    if service.json { output::line(usage) } else { show_usage(&usage) }
}

fn show_usage(usage: &Json) -> Result<()> {
    let entries = |object: &'_ Json| object.as_object().cloned().unwrap_or_default();
    let shown = |value: &Json| {
        if value.is_f64() { format!("{:.1}", value.as_f64().unwrap_or(0.0)) } else { plain(value) }
    };
    let used = entries(usage).into_iter().filter(|(key, _)| key != "quotas");
    output::table(["usage", "value"], used.map(|(key, value)| vec![key, shown(&value)]))?;
    if usage["quotas"].is_object() {
        output::table(
            ["quota", "value"],
            entries(&usage["quotas"]).into_iter().map(|(key, value)| vec![key, shown(&value)]),
        )?;
    }
    Ok(())
}

pub fn audit(Audit { limit, service }: Audit) -> Result<()> {
    let entries = service.connect()?.get(&format!("audit?limit={limit}"))?;
    output::list(&entries, &["/time", "/by", "/action", "/target", "/outcome"], service.json)
}

pub fn key(Key::Rotate(service): Key) -> Result<()> {
    let answer = service.connect()?.send("POST", "key/rotate", Vec::new())?;
    output::done(
        &answer,
        "Rotated the key. Back up the key file; earlier backups need the old one.",
        service.json,
    )
}
