//! `sluicebox query`: Cypher on a graph, with the result as a table or as JSON.

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, value_parser};
use comfy_table::{ContentArrangement, Table, presets};
use serde::Serializer;

use super::options::{DataOption, GraphOption};
use super::report::counted;
use crate::cypher::{self, Visibility};
use crate::graph::{Graph, Rows};
use crate::printable;
use crate::value::Map;

#[derive(Args)]
pub struct Arguments {
    /// Cypher; several statements have `;` between them [default: standard input]
    statement: Option<String>,
    #[command(flatten)]
    graph: GraphOption,
    #[command(flatten)]
    data: DataOption,
    /// How long a statement may take
    #[arg(long, value_name = "MS", default_value_t = 60_000, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Print each row as one line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(mut arguments: Arguments) -> Result<()> {
    let mut script = arguments.statement.take().unwrap_or_default();
    if script.is_empty() && !io::stdin().is_terminal() {
        io::stdin().read_to_string(&mut script)?;
    }
    let statements = cypher::split(script.trim_start_matches('\u{feff}'));
    if statements.is_empty() {
        bail!("give a statement, as in: sluicebox query \"MATCH (n) RETURN n LIMIT 10\"");
    }
    let mut graph = Graph::open(arguments.graph.address(&arguments.data)?).await?;
    let mut outcome = Ok(());
    for (statement, number) in statements.iter().zip(1..) {
        outcome = arguments.run_one(&mut graph, statement).await;
        if outcome.is_err() {
            outcome = outcome.map_err(|error| {
                if statements.len() > 1 {
                    error.context(format!("statement {number}"))
                } else {
                    error
                }
            });
            break;
        }
    }
    graph.close().await;
    outcome
}

impl Arguments {
    async fn run_one(&self, graph: &mut Graph, statement: &str) -> Result<()> {
        let view = cypher::user_view(statement);
        let text = if let Visibility::Filtered(text) = &view { text } else { statement };
        let rows =
            graph.run(text, Map::default(), Duration::from_millis(self.timeout.into())).await?;

        let mut output = BufWriter::new(io::stdout().lock());
        if self.json {
            for record in &rows.records {
                let mut line = Vec::new();
                serde_json::Serializer::new(&mut line)
                    .collect_map(rows.columns.iter().zip(record.iter()))?;
                line.push(b'\n');
                output.write_all(&line)?;
            }
        } else if !rows.columns.is_empty() {
            writeln!(output, "{}\n{}", table(&rows), counted(rows.records.len() as u64, "row"))?;
        }
        output.flush()?;

        let changes = rows.changes.iter().filter_map(|(name, count)| {
            Some(format!("{}: {}", name.replace('-', " "), count.as_int()?))
        });
        let changes: Vec<_> = changes.collect();
        if view == Visibility::Wipe {
            tracing::info!(
                "The graph is empty. Its checkpoints are gone too, so streams start afresh."
            );
        } else if !changes.is_empty() {
            tracing::info!("{}", changes.join(", "));
        } else if rows.columns.is_empty() {
            tracing::info!("No changes.");
        }
        Ok(())
    }
}

fn table(rows: &Rows) -> Table {
    let cell = |text: &str| printable::line(text, usize::MAX);
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(rows.columns.iter().map(|column| cell(column)));
    table.add_rows(
        rows.records.iter().map(|record| record.iter().map(|value| cell(&value.to_string()))),
    );
    table
}
