//! `sluicebox apply`: modules, connections and streams, declared in a file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde::Deserialize;
use serde_json::Value as Json;

use super::module;
use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::output;
use crate::service::{Connection, StreamSpec, Strings};
use crate::text::printable::unquoted;

/// A stream's fields whose value is one of a few words, in any letter case.
const KEYWORDS: [&str; 8] = [
    "type",
    "start",
    "on_error",
    "on_unmatched",
    "dead_letter_log",
    "value_format",
    "key_format",
    "logical_types",
];

#[derive(Args)]
pub struct Arguments {
    /// What the file does not mention is left as it is
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    /// Each module's file, from the folder of the declaration.
    #[serde(default)]
    modules: BTreeMap<String, PathBuf>,
    #[serde(default)]
    connections: BTreeMap<String, Connection>,
    /// A [`StreamSpec`], and `running`.
    #[serde(default)]
    streams: BTreeMap<String, toml::Table>,
}

pub fn run(Arguments { file, service }: Arguments) -> Result<()> {
    let text = std::fs::read_to_string(&file).with_context(|| {
        format!("cannot read {} as UTF-8 text; check its name and its encoding", file.display())
    })?;
    // The parser's own message quotes the line, which may hold a secret.
    let Declared { modules, mut connections, streams } =
        toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
            anyhow!("{}, line {line}: {}", file.display(), unquoted(error.message()))
        })?;

    ensure!(
        !(modules.is_empty() && connections.is_empty() && streams.is_empty()),
        "{} declares nothing. Give it a [modules], [connections.NAME] or [streams.NAME] table",
        file.display()
    );
    // All that can be checked here is checked before anything changes.
    connections
        .values_mut()
        .try_for_each(|connection| fill_secrets(&mut connection.credentials))?;
    let stream = |(name, mut fields): (String, toml::Table)| -> Result<_> {
        let running: Option<bool> = fields
            .remove("running")
            .map(toml::Value::try_into)
            .transpose()
            .with_context(|| format!("`running` of stream {name}"))?;
        for (_, value) in fields.iter_mut().filter(|(key, _)| KEYWORDS.contains(&key.as_str())) {
            if let toml::Value::String(word) = value {
                word.make_ascii_lowercase();
            }
        }
        let mut spec: StreamSpec = fields
            .try_into()
            .map_err(|error| anyhow!("stream {name}: {}", unquoted(&error.to_string())))?;
        spec.credentials.iter_mut().try_for_each(fill_secrets)?;
        Ok((name, running.unwrap_or(spec.draft != Some(true)), spec))
    };
    let streams = streams.into_iter().map(stream).collect::<Result<Vec<_>>>()?;

    let client = service.connect()?;
    let json = service.json;
    for (name, wasm) in modules {
        module::upload(&client, &name, &file.with_file_name("").join(wasm), json)?;
    }
    for (name, connection) in connections {
        let answer = client
            .call("PUT", &path("connections", &name), &connection)
            .with_context(|| format!("connection {name}"))?;
        output::done(&answer, format_args!("Saved connection {name}."), json)?;
    }
    for (name, running, spec) in streams {
        let path = path("streams", &name);
        let which = || format!("stream {name}");
        let mut status: Json = client.call("PUT", &path, &spec).with_context(which)?;
        if status["running"] != running {
            status = client
                .send("POST", &(path + if running { "/start" } else { "/stop" }), Vec::new())
                .with_context(which)?;
        }
        output::done(
            &status,
            format_args!("Stream {name} is {}.", output::plain(&status["state"])),
            json,
        )?;
    }
    Ok(())
}

/// Replaces each `env:NAME` with that variable's value.
fn fill_secrets(secrets: &mut Strings) -> Result<()> {
    for (key, value) in secrets {
        if let Some(variable) = value.strip_prefix("env:") {
            *value = std::env::var(variable).map_err(|_| {
                anyhow!("{key} is to come from the variable {variable}, which is not set. Export it, and apply again")
            })?;
        }
    }
    Ok(())
}
