//! `sluicebox query`: statements through the service, or Cypher on a graph directly.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use serde::Serializer;
use serde_json::json;

use super::shell::Shell;
use crate::api::http::Answer;
use crate::api::statements;
use crate::cli::common::client::{Client, ServiceOptions};
use crate::cli::common::options::GraphOption;
use crate::cli::common::output::{self, counted};
use crate::cli::log;
use crate::cypher::{self, Typed};
use crate::graph::{Address, Graph};
use crate::limits;
use crate::value::Map;

#[derive(Args)]
pub struct Arguments {
    /// Several have `;` between them [default: a shell, or standard input]
    statement: Option<String>,
    #[command(flatten)]
    graph: GraphOption,
    /// How long Cypher may take
    #[arg(long, value_name = "MS", default_value_t = limits::QUERY_TIME_MS, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    service: ServiceOptions,
}

enum Target {
    Service(Client),
    /// It is opened for the first statement.
    Graph(Address, Option<Box<Graph>>),
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let mut target =
        match if arguments.graph.to.is_none() { arguments.service.find()? } else { None } {
            Some(client) => Target::Service(client),
            None => Target::Graph(arguments.graph.address(&arguments.service.data)?, None),
        };
    let outcome = match &arguments.statement {
        Some(script) => arguments.run_script(&mut target, script).await,
        None if io::stdin().is_terminal() => arguments.converse(&mut target).await,
        None => arguments.run_script(&mut target, &io::read_to_string(io::stdin())?).await,
    };
    if let Target::Graph(address, _) = target {
        address.close().await;
    }
    outcome
}

impl Arguments {
    async fn converse(&self, target: &mut Target) -> Result<()> {
        let mut shell = Shell::open(&self.service.data.open()?)?;
        while let Some(script) = shell.script()? {
            self.run_script(target, &script).await.unwrap_or_else(|error| log::error(&error));
        }
        Ok(())
    }

    async fn run_script(&self, target: &mut Target, script: &str) -> Result<()> {
        let statements = cypher::split(script.trim_start_matches('\u{feff}'));
        ensure!(
            !statements.is_empty(),
            "give a statement, as in: sluicebox query \"MATCH (n) RETURN n LIMIT 10\""
        );
        for (statement, number) in statements.iter().zip(1..) {
            let answer = self.ask(target, statement).await;
            self.print(
                statement,
                if statements.len() > 1 {
                    answer.with_context(|| format!("statement {number}"))
                } else {
                    answer
                }?,
            )?;
        }
        Ok(())
    }

    async fn ask(&self, target: &mut Target, statement: &str) -> Result<Answer> {
        let text = !self.service.json;
        let graph = match target {
            Target::Service(client) => {
                return client.call(
                    "POST",
                    "query",
                    &json!({"statement": statement, "timeout": self.timeout, "text": text}),
                );
            }
            Target::Graph(_, Some(graph)) => graph,
            Target::Graph(address, unopened) => {
                unopened.insert(Graph::open(address.clone()).await?.into())
            }
        };
        ensure!(
            !statements::is_for_service(statement),
            "stream statements need the service. Start `sluicebox serve`, or give its --data or --url, and no --to"
        );
        let typed = Typed::trusted(statement);
        let rows =
            graph.query(&typed, Map::default(), Duration::from_millis(self.timeout.into())).await?;
        Ok(Answer::new(rows, text, typed.wipes))
    }

    fn print(
        &self,
        statement: &str,
        Answer { columns, rows, changes, wiped, .. }: Answer,
    ) -> Result<()> {
        if self.service.json {
            let mut lines = BufWriter::new(io::stdout().lock());
            for row in &rows {
                serde_json::Serializer::new(&mut lines)
                    .collect_map(columns.iter().zip(row))
                    .map_err(io::Error::from)?;
                lines.write_all(b"\n")?;
            }
            lines.flush()?;
        } else if !columns.is_empty() {
            output::table(
                &columns,
                rows.iter().map(|row| {
                    row.iter().map(|cell| cell.as_text().unwrap_or_default().into()).collect()
                }),
            )?;
            output::line(counted(rows.len() as u64, "row"))?;
        }

        let changes = changes.iter().filter_map(|(name, count)| {
            Some(format!("{}: {}", name.replace('-', " "), count.as_int()?))
        });
        let changes: Vec<_> = changes.collect();
        if wiped {
            tracing::info!(
                "The graph is empty. Its checkpoints are gone too, so streams that start at the beginning fill it again."
            );
        } else if !changes.is_empty() {
            tracing::info!("{}", changes.join(", "));
        } else if columns.is_empty() {
            tracing::info!(
                "{}",
                if statements::is_for_service(statement) { "Done." } else { "No changes." }
            );
        }
        Ok(())
    }
}
