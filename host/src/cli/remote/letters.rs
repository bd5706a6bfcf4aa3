//! `sluicebox dead-letter` and `stream skip`: through the service, or on the graph of a `run`.

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value as Json, json};

use super::dry_run;
use crate::cli::common::client::{ServiceOptions, path};
use crate::cli::common::direct::Direct;
use crate::cli::common::options::TransformOptions;
use crate::cli::common::output::{self, counted, plain};
use crate::cli::common::process::block_on;
use crate::graph::CheckpointStore;
use crate::service::letters::{self, Choice, Retry};
use crate::stream::Graphs;
use crate::text::printable;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// List a stream's dead letters, in the order of its partitions
    List {
        #[command(flatten)]
        page: letters::Page,
        #[command(flatten)]
        stream: Stream,
    },
    /// Show one, with its message
    Show {
        #[command(flatten)]
        stream: Stream,
        /// As `dead-letter list` shows it
        #[arg(help_heading = None)]
        id: String,
    },
    /// Transform and write them again, each exactly once. They land after any newer messages
    Retry {
        #[command(flatten)]
        stream: Stream,
        /// As `dead-letter list` shows them [default: all]
        #[arg(value_name = "ID", help_heading = None)]
        ids: Vec<String>,
        /// Show what the first 1,000 would write, and keep none of it
        #[arg(long, help_heading = None)]
        preview: bool,
        /// Also delete those whose MATCH finds nothing, which otherwise stay
        #[arg(long, help_heading = None)]
        allow_unmatched: bool,
        /// The transform. A service's stream uses its own
        #[arg(long, value_name = "T")]
        transform: Option<String>,
        #[command(flatten)]
        options: TransformOptions,
    },
    /// Delete them for good
    Drop {
        #[command(flatten)]
        stream: Stream,
        #[command(flatten, next_help_heading = None)]
        choice: Choice,
    },
}

#[derive(Args)]
pub struct Stream {
    /// The stream's name
    #[arg(value_name = "STREAM")]
    name: String,
    #[command(flatten)]
    direct: Direct,
}

impl Stream {
    /// Sends the request to the service if the stream is there, and otherwise does its `work` here.
    fn ask<T: serde::Serialize>(
        &self,
        service: &ServiceOptions,
        (method, action, body): (&str, &str, Json),
        work: impl AsyncFnOnce(&mut CheckpointStore, &crate::graph::Address) -> Result<T>,
    ) -> Result<Json> {
        let Some(client) = self.direct.service(service)? else {
            let work = async |mut store, graphs: &Graphs, _| {
                Ok(serde_json::to_value(work(&mut store, &graphs.target).await?)?)
            };
            return block_on(self.direct.with_ledger(&self.name, &service.data, work));
        };
        let path = format!("{}/dead-letters{action}", path("streams", &self.name));
        if body.is_null() { client.get(&path) } else { client.call(method, &path, &body) }
    }
}

pub fn run(Arguments { command, service }: Arguments) -> Result<()> {
    let json = service.json;
    match command {
        Command::List { stream, page } => {
            let search = page.search.as_deref().unwrap_or_default();
            let search = String::from_iter(url::form_urlencoded::byte_serialize(search.as_bytes()));
            let query = format!("?limit={}&skip={}&search={search}", page.limit, page.skip);
            let request = ("GET", &*query, Json::Null);
            list(
                stream.ask(&service, request, async |store, _| {
                    Ok(letters::list(store, page).await?)
                })?,
                json,
            )
        }
        Command::Show { stream, id } => {
            let request = ("GET", &*path("", &id), Json::Null);
            let shown = stream
                .ask(&service, request, async |store, _| Ok(letters::show(store, id).await?))?;
            shown
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|letter| if json { output::line(letter) } else { show(letter) })
        }
        Command::Drop { stream, choice } => {
            let request = ("POST", "/drop", json!(choice));
            let count = stream
                .ask(&service, request, async |store, _| Ok(letters::drop(store, choice).await?))?;
            let words = format!("Dropped {}.", counted(count.as_u64().unwrap_or(0), "dead letter"));
            output::done(&json!({ "dropped": count }), words, json)
        }
        Command::Retry { stream, ids, preview, allow_unmatched, transform, options } => {
            if (transform.is_some() || !options.settings().is_empty())
                && stream.direct.service(&service)?.is_some()
            {
                bail!(
                    "a service's stream uses its own transform and settings; change them with `stream alter` or `module upload`"
                );
            }
            let retry = Retry { ids, preview, allow_unmatched };
            let retried =
                stream.ask(&service, ("POST", "/retry", json!(retry)), async |store, graph| {
                    let name = transform.context(
                        "give the transform with --transform, and its settings with --set",
                    )?;
                    let job = tokio::task::block_in_place(|| options.load(&name, &service.data))?;
                    Ok(letters::retry(store, graph.clone(), job, retry).await?)
                })?;
            report(&retried, json)
        }
    }
}

pub fn skip(Stream { name, direct }: Stream, service: &ServiceOptions) -> Result<()> {
    let skipped: Json = match direct.service(service)? {
        Some(client) => client.send("POST", &(path("streams", &name) + "/skip"), Vec::new())?,
        None => block_on(direct.with_endpoints(&name, &service.data, async |endpoints| {
            Ok(json!(letters::skipped(endpoints.skip().await?)?))
        }))?,
    };
    skipped.as_array().into_iter().flatten().try_for_each(|letter| {
        let words =
            format!("Made a dead letter of {}. Start the stream again.", plain(&letter["place"]));
        output::done(letter, printable::line(&words, usize::MAX), service.json)
    })
}

fn list(mut listed: Json, json: bool) -> Result<()> {
    let count = listed["count"].as_u64().unwrap_or(0);
    let shown = listed["letters"].as_array().map_or(0, Vec::len);
    for letter in listed["letters"].as_array_mut().into_iter().flatten().filter(|_| !json) {
        letter["cause"] = plain(&letter["cause"]).lines().next().into();
    }
    if shown > 0 {
        output::list(&listed["letters"], &["/id", "/stage", "/cause", "/at"], json)?;
    }
    let more = if count > shown as u64 { "; --limit lists more" } else { "" };
    tracing::info!("{}{more}.", counted(count, "dead letter"));
    Ok(())
}

fn show(letter: &Json) -> Result<()> {
    let message = &letter["message"];
    let own = ["id", "place", "at", "stage", "cause"].map(|key| (key, plain(&letter[key])));
    let headers = message["headers"].as_array().into_iter().flatten();
    let headers = headers
        .map(|header| ("header", format!("{}: {}", plain(&header[0]), plain(&header[1]["text"]))));
    let before =
        [("timestamp", plain(&message["timestamp"])), ("key", plain(&message["key"]["text"]))];
    let payload = message["payload"]["text"].as_str().unwrap_or("(a tombstone)").into();
    output::fields(own.into_iter().chain(before).chain(headers).chain([("payload", payload)]))
}

fn report(retried: &Json, json: bool) -> Result<()> {
    if retried["preview"].is_object() {
        tracing::info!(
            "Nothing is written. A retry lands after any newer messages, and may overwrite what they wrote."
        );
        return dry_run::show(&retried["preview"], json, "one would fail again");
    }
    let count = |key: &str| counted(retried[key].as_u64().unwrap_or(0), "dead letter");
    output::done(
        retried,
        format_args!("Wrote {}, after any newer messages.", count("written")),
        json,
    )?;
    match retried["first_failure"].as_str() {
        Some(failure) => {
            bail!("{} failed again, and stayed. The first: {failure}", count("failed"))
        }
        None => Ok(()),
    }
}
