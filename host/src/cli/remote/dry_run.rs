//! Prints a dry run, for `stream check` and `dead-letter retry --preview`.

use anyhow::{Result, bail};
use serde_json::Value as Json;

use crate::cli::common::output::{self, counted, plain};
use crate::text::printable;

/// `outcome` is what a refusal would mean.
pub fn show(checked: &Json, json: bool, outcome: &str) -> Result<()> {
    let items = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let batches = items(&checked["batches"]);
    if json {
        output::line(checked)?;
    }
    for (batch, number) in batches.iter().zip(1..).filter(|_| !json) {
        let messages = items(&batch["messages"]);
        let queries = items(&batch["queries"]);
        output::line(format_args!(
            "// batch {number}: {} messages, {} statements",
            messages.len(),
            queries.len()
        ))?;
        for query in queries {
            output::line(format_args!(
                "{}\n  // {}",
                printable::block(&plain(&query["query"])),
                query["parameters"]
            ))?;
        }
    }
    if checked["preview"].is_object() && !json {
        let changes = plain(&checked["preview"]["changes"]);
        output::line(format_args!(
            "It would change: {}",
            if changes.is_empty() { "nothing" } else { &changes }
        ))?;
        if let Some(count @ 1..) = checked["preview"]["unmatched"].as_u64() {
            let statements = counted(count, "statement");
            output::line(format_args!("In {statements}, a MATCH would find nothing."))?;
        }
    }
    match checked["preview"]["refused"]
        .as_str()
        .or(batches.iter().find_map(|batch| batch["rejected"][0].as_str()))
    {
        Some(refusal) => bail!("{outcome}: {refusal}"),
        None => Ok(()),
    }
}
