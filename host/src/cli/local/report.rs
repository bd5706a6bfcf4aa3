//! A running stream's progress line, and its summary.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};

use crate::cli::common::output::{self, counted};
use crate::cli::log;
use crate::stream::{Counts, Progress};

const REDRAW: Duration = Duration::from_millis(200);

pub struct Report {
    progress: Arc<Progress>,
    bar: ProgressBar,
    began: Instant,
}

impl Report {
    pub fn start(progress: Arc<Progress>) -> Self {
        let bar = log::BARS.add(ProgressBar::new_spinner());
        tokio::spawn(draw(progress.clone(), bar.clone()));
        Self { progress, bar, began: Instant::now() }
    }

    pub fn finish(self, json: bool) -> Result<()> {
        self.bar.finish_and_clear();
        let Counts { messages, statements, transactions, levels, dead_letters, unmatched, .. } =
            self.progress.counts();
        let seconds = self.began.elapsed().as_secs_f64();
        let summary = if json {
            serde_json::json!({"messages": messages, "statements": statements, "transactions": transactions, "levels": levels, "dead_letters": dead_letters, "unmatched": unmatched, "seconds": seconds}).to_string()
        } else {
            format!(
                "Committed {} as {} in {}, in {seconds:.1} s ({} a second).",
                counted(messages, "message"),
                counted(statements, "statement"),
                counted(transactions, "transaction"),
                HumanCount((messages as f64 / seconds) as u64)
            )
        };
        if dead_letters > 0 {
            tracing::warn!(
                "that includes {}; `sluicebox dead-letter list` shows them",
                counted(dead_letters, "dead letter")
            );
        }
        if unmatched > 0 {
            tracing::warn!(
                "in {}, a MATCH found nothing, so the writes after it were not made. To keep such messages for a retry, pass --on-unmatched dead-letter",
                counted(unmatched, "statement")
            );
        }
        output::line(summary)
    }
}

async fn draw(progress: Arc<Progress>, bar: ProgressBar) {
    while !bar.is_hidden() && !bar.is_finished() {
        let lag = HumanCount(progress.partitions().iter().filter_map(|(.., lag)| *lag).sum());
        bar.set_message(format!(
            "{} committed, {} a second, lag {lag}",
            counted(progress.counts().messages, "message"),
            HumanCount(progress.rate())
        ));
        bar.tick();
        tokio::time::sleep(REDRAW).await;
    }
}
