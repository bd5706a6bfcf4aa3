//! A running stream's progress line, and its summary.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};

use super::log;
use crate::stream::Progress;

const REDRAW: Duration = Duration::from_millis(200);
/// The rate is taken over this many redraws.
const RATE_SAMPLES: usize = 15;

pub struct Report {
    progress: Arc<Progress>,
    bar: ProgressBar,
    began: Instant,
}

/// Such as `1 message` or `12,000 messages`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

impl Report {
    pub fn start(progress: Arc<Progress>) -> Self {
        let bar = log::BARS.add(ProgressBar::new_spinner());
        tokio::spawn(draw(progress.clone(), bar.clone()));
        Self { progress, bar, began: Instant::now() }
    }

    pub fn finish(self, json: bool) -> Result<()> {
        self.bar.finish_and_clear();
        let (messages, statements, transactions) =
            (self.progress.messages(), self.progress.statements(), self.progress.transactions());
        let seconds = self.began.elapsed().as_secs_f64();
        let summary = if json {
            serde_json::json!({"messages": messages, "statements": statements, "transactions": transactions, "seconds": seconds}).to_string()
        } else {
            format!(
                "Committed {} as {} in {}, in {seconds:.1} s ({} a second).",
                counted(messages, "message"),
                counted(statements, "statement"),
                counted(transactions, "transaction"),
                HumanCount((messages as f64 / seconds) as u64)
            )
        };
        Ok(writeln!(io::stdout(), "{summary}")?)
    }
}

async fn draw(progress: Arc<Progress>, bar: ProgressBar) {
    let mut samples = VecDeque::from([(Instant::now(), 0)]);
    while !bar.is_hidden() && !bar.is_finished() {
        let (messages, (then, earlier)) = (progress.messages(), samples[0]);
        let rate = (messages - earlier) as f64 / then.elapsed().as_secs_f64();
        bar.set_message(format!(
            "{} committed, {} a second, lag {}",
            counted(messages, "message"),
            HumanCount(rate as u64),
            HumanCount(progress.lag())
        ));
        bar.tick();
        samples.push_back((Instant::now(), messages));
        samples.drain(..samples.len().saturating_sub(RATE_SAMPLES));
        tokio::time::sleep(REDRAW).await;
    }
}
