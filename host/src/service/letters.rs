//! Operations on a stream's dead letters. Each takes a checkpoint store, so they also work with no service.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Error, Result};
use super::preview::{Checked, inspect};
use super::streams::{Streams, parse_offsets, with_messages};
use crate::graph::{self, CheckpointStore, Summary};
use crate::stream::{DryRun, Job, OnUnmatched, retry};
use crate::text::advice::NextStep;

pub use super::streams::{Letter, skipped};

const LISTED: usize = 100;

/// Which part of the list.
#[derive(Serialize, Deserialize, utoipa::IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Page {
    /// The most to list
    #[arg(long, value_name = "N", default_value_t = LISTED)]
    #[param(default = 100)]
    pub limit: usize,
    /// Leave out so many at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: usize,
    /// Only those whose id, cause, key or payload has this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
}

impl Default for Page {
    fn default() -> Self {
        Self { limit: LISTED, skip: 0, search: None }
    }
}

/// Which dead letters.
#[derive(Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    /// As `dead-letter list` shows them; or only OFFSET, for any partition
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// All of the stream's
    #[arg(long, conflicts_with = "ids")]
    pub all: bool,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Default: all.
    pub ids: Vec<String>,
    /// Runs the first batch of them in a transaction that is rolled back.
    pub preview: bool,
    /// Also deletes the letters whose statements match nothing, which otherwise stay.
    pub allow_unmatched: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Listed {
    /// Of all, not only of those listed.
    count: u64,
    letters: Vec<Letter>,
    /// Whether another page follows.
    more: bool,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Retried {
    /// These have landed after any newer messages.
    written: u64,
    /// These failed again, and stay.
    failed: u64,
    first_failure: Option<String>,
    preview: Option<Checked>,
}

pub async fn list(
    store: &mut CheckpointStore,
    Page { limit, skip, search }: Page,
) -> Result<Listed> {
    let end = skip.saturating_add(limit);
    let wanted = end.saturating_add(1);
    let found = match search.filter(|text| !text.is_empty()) {
        Some(text) => look_for(store, &text.to_lowercase(), wanted).await?,
        None => store.letters(wanted, |_| true).await?,
    };
    Ok(Listed {
        count: store.letter_count().await?,
        more: found.len() > end,
        letters: found.into_iter().skip(skip).take(limit).map(Letter::new).collect(),
    })
}

/// At least the first `wanted` that have this text, which is in lower case.
async fn look_for(store: &mut CheckpointStore, text: &str, wanted: usize) -> Result<Vec<Summary>> {
    let has_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).to_lowercase().contains(text);
    let all = store.letters(usize::MAX, |_| true).await?;
    let mut found = Vec::new();
    for batch in retry::batches(&all) {
        let mut messages = store.open_letters(batch).await?;
        messages.retain(|message| {
            [&message.key, &message.payload].into_iter().flatten().any(|part| has_text(part))
        });
        let ids: HashSet<_> = messages.iter().map(|message| message.address()).collect();
        let fits = |letter: &&Summary| {
            let id = letter.message().address();
            ids.contains(&id) || has_text(id.as_bytes()) || has_text(letter.cause.as_bytes())
        };
        found.extend(batch.iter().filter(fits).cloned());
        if found.len() >= wanted {
            break;
        }
    }
    Ok(found)
}

pub async fn show(store: &mut CheckpointStore, id: String) -> Result<Vec<Letter>> {
    let found = find(store, vec![id]).await?;
    Ok(with_messages(store, found).await?)
}

/// Deletes dead letters, and returns their number.
pub async fn drop(store: &mut CheckpointStore, Choice { ids, all }: Choice) -> Result<usize> {
    if ids.is_empty() != all {
        return Err(Error::invalid("give the ids of the dead letters to drop, or --all"));
    }
    let letters = find(store, ids).await?;
    store.drop_letters(&letters).await?;
    Ok(letters.len())
}

pub async fn retry(
    store: &mut CheckpointStore,
    graph: graph::Address,
    job: Job,
    Retry { ids, preview, allow_unmatched }: Retry,
) -> Result<Retried> {
    store.identify().await?;
    let letters = find(store, ids).await?;
    if preview {
        let first = store.open_letters(retry::batches(&letters).next().unwrap_or_default()).await?;
        let batches = Vec::from_iter((!first.is_empty()).then_some(first));
        return Ok(Retried {
            preview: Some(inspect(DryRun::new(job), batches, Some(graph)).await?),
            ..Retried::default()
        });
    }
    let on_unmatched = if allow_unmatched { OnUnmatched::Count } else { OnUnmatched::DeadLetter };
    let (counts, first) = retry::retry(store, job, &letters, on_unmatched).await?;
    Ok(Retried {
        written: counts.messages - counts.dead_letters,
        failed: counts.dead_letters,
        first_failure: first.map(|letter| letter.to_string()),
        preview: None,
    })
}

/// The dead letters with these ids, or all if `ids` is empty.
async fn find(store: &mut CheckpointStore, ids: Vec<String>) -> Result<Vec<Summary>> {
    let wanted = parse_offsets(&ids)?;
    let is_wanted = |letter: &Summary| {
        let message = letter.message();
        wanted.is_empty() || wanted.iter().any(|id| id.names(&message))
    };
    let found = store.letters(usize::MAX, is_wanted).await?;
    match wanted.iter().position(|id| !found.iter().any(|letter| id.names(&letter.message()))) {
        Some(missing) => Err(Error::not_found(
            format!("there is no dead letter {}", ids[missing]),
            NextStep::list("dead-letter"),
        )),
        None => Ok(found),
    }
}

pub(super) async fn retry_stream(
    streams: &Streams,
    stream: &str,
    request: Retry,
) -> Result<Retried> {
    let handle = streams.get(stream)?;
    let spec = handle.spec();
    let job = streams.job(&spec).await?;
    let retried =
        retry(&mut streams.store(stream).await?, streams.graph_of(&spec)?, job, request).await?;
    if retried.written > 0 {
        handle.state().progress.has_changed_graph();
    }
    Ok(retried)
}
