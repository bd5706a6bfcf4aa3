//! Operations on a stream's dead letters. Each takes a ledger, so they also work with no service.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::check::{self, Checked};
use super::content::Content;
use super::{Error, Result, Seek, Tenant};
use crate::graph::{self, Ledger, Summary};
use crate::letter::Stage;
use crate::source::Target;
use crate::stream::{Job, OnUnmatched, retry};

/// Unless the user says.
pub const LISTED: usize = 100;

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
pub struct Letter {
    id: String,
    /// In words.
    place: String,
    stage: Stage,
    cause: String,
    /// When it was set aside.
    at: String,
    /// A list leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Content>,
}

#[derive(Serialize, ToSchema)]
pub struct Listed {
    /// Of all, not only of those listed.
    count: u64,
    letters: Vec<Letter>,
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

impl Letter {
    pub fn new(summary: Summary) -> Self {
        let (message, Summary { stage, cause, at, .. }) = (summary.message(), summary);
        Self { id: message.address(), place: message.place(), stage, cause, at, message: None }
    }
}

pub async fn list(ledger: &mut Ledger, limit: usize) -> Result<Listed> {
    let letters = ledger.letters(limit, |_| true).await?.into_iter().map(Letter::new).collect();
    Ok(Listed { count: ledger.letter_count().await?, letters })
}

pub async fn show(ledger: &mut Ledger, id: String) -> Result<Vec<Letter>> {
    let found = find(ledger, vec![id]).await?;
    Ok(open(ledger, found).await?)
}

/// With their messages.
pub(super) async fn open(
    ledger: &mut Ledger,
    summaries: Vec<Summary>,
) -> graph::Result<Vec<Letter>> {
    let mut shown = Vec::new();
    for summary in summaries {
        let message = ledger.open_letters(std::slice::from_ref(&summary)).await?;
        shown.push(Letter { message: message.first().map(Content::from), ..Letter::new(summary) });
    }
    Ok(shown)
}

/// Gives their number.
pub async fn drop(ledger: &mut Ledger, Choice { ids, all }: Choice) -> Result<usize> {
    if ids.is_empty() != all {
        return Err(Error::invalid("give the ids of the dead letters to drop, or --all"));
    }
    let letters = find(ledger, ids).await?;
    ledger.drop_letters(&letters).await?;
    Ok(letters.len())
}

pub async fn retry(
    ledger: &mut Ledger,
    graph: graph::Address,
    job: Job,
    Retry { ids, preview, allow_unmatched }: Retry,
) -> Result<Retried> {
    ledger.identify().await?;
    let letters = find(ledger, ids).await?;
    if preview {
        let first =
            ledger.open_letters(retry::batches(&letters).next().unwrap_or_default()).await?;
        let batches = Vec::from_iter((!first.is_empty()).then_some(first));
        return Ok(Retried {
            preview: Some(check::inspect(job, batches, Some(graph)).await?),
            ..Retried::default()
        });
    }
    let on_unmatched = if allow_unmatched { OnUnmatched::Count } else { OnUnmatched::DeadLetter };
    let (counts, first) = retry::retry(ledger, job, &letters, on_unmatched).await?;
    Ok(Retried {
        written: counts.messages - counts.dead_letters,
        failed: counts.dead_letters,
        first_failure: first.map(|letter| letter.to_string()),
        preview: None,
    })
}

/// All, if there is no id.
async fn find(ledger: &mut Ledger, ids: Vec<String>) -> Result<Vec<Summary>> {
    let Target::Offsets(wanted) = Seek::Offsets(ids.clone()).target()? else {
        unreachable!("it was given offsets")
    };
    let is_wanted = |letter: &Summary| {
        let message = letter.message();
        wanted.is_empty() || wanted.iter().any(|id| id.names(&message))
    };
    let found = ledger.letters(usize::MAX, is_wanted).await?;
    match wanted.iter().position(|id| !found.iter().any(|letter| id.names(&letter.message()))) {
        Some(missing) => Err(Error::NotFound(format!(
            "there is no dead letter {}; `sluicebox dead-letter list` shows their ids",
            ids[missing]
        ))),
        None => Ok(found),
    }
}

/// What `stream skip` answers.
pub fn skipped(halts: Vec<Summary>) -> Result<Vec<Letter>> {
    if halts.is_empty() {
        return Err(Error::Conflict(
            "no message has stopped the stream, so there is none to skip".into(),
        ));
    }
    Ok(halts.into_iter().map(Letter::new).collect())
}

impl Tenant {
    /// It needs no broker.
    pub(super) async fn ledger(&self, stream: &str) -> Result<Ledger> {
        self.open_ledger(stream, &self.slot(stream)?.spec()).await
    }

    pub(super) async fn retry_letters(
        self: &Arc<Self>,
        stream: &str,
        request: Retry,
    ) -> Result<Retried> {
        let spec = self.slot(stream)?.spec();
        let job = self.job(&spec).await?;
        retry(&mut self.ledger(stream).await?, self.graph_of(&spec)?, job, request).await
    }

    /// The stream stays stopped.
    pub(super) async fn skip_message(self: &Arc<Self>, stream: &str) -> Result<Vec<Letter>> {
        let slot = self.slot(stream)?;
        let _turn = slot.take_turn().await?;
        slot.require_idle()?;
        let letters =
            skipped(self.with_ends(stream, &slot.spec(), async |ends| ends.skip().await).await?)?;
        self.update(&slot, |record| record.error = None)?;
        Ok(letters)
    }
}
