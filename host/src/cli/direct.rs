//! Finds the stream of a `run` in its graph, for commands that are given with no service.

use anyhow::{Context, Result};
use clap::Args;

use super::client::{Client, ServiceOptions};
use super::options::{DataOption, GraphOption, kafka_settings, key_and_value};
use crate::data::TENANT;
use crate::graph::{self, Graph, Ledger};
use crate::reach::Reach;
use crate::source::{self, Address, kafka};
use crate::stream::{self, Ends};

#[derive(Args)]
#[command(next_help_heading = "With no service, as `run` had them")]
pub struct Direct {
    #[command(flatten)]
    graph: GraphOption,
    /// The consumer group [default: sluicebox.default.NAME]
    #[arg(long, value_name = "G")]
    group: Option<String>,
    /// A Kafka client setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    kafka: Vec<(String, String)>,
    /// The stream keeps its bookkeeping in the data folder
    #[arg(long)]
    at_least_once: bool,
}

/// A stream's graph and, for at-least-once, the one with its bookkeeping.
pub struct Graphs {
    pub target: graph::Address,
    books: Option<graph::Address>,
}

impl Graphs {
    pub fn new(graph: &GraphOption, data: &DataOption, at_least_once: bool) -> Result<Self> {
        let books = at_least_once
            .then(|| anyhow::Ok(graph::Address::embedded(data.open()?.books()?, None)));
        Ok(Self { target: graph.address(data)?, books: books.transpose()? })
    }

    pub async fn ledger(&self, group: &str, source: String) -> Result<Ledger> {
        let books = Graph::open_if(self.books.clone()).await?;
        Ok(Ledger::new(Graph::open(self.target.clone()).await?, books, TENANT, group, source))
    }

    pub async fn close(self) {
        for graph in [Some(self.target), self.books].into_iter().flatten() {
            graph.close().await;
        }
    }
}

impl Direct {
    /// Nothing if these options point at a `run`, or if no service is running.
    pub fn service(&self, service: &ServiceOptions) -> Result<Option<Client>> {
        Ok(service
            .find()?
            .filter(|_| self.graph.to.is_none() && self.group.is_none() && !self.at_least_once))
    }

    /// `work` also gets the address of the graph, and that of the source.
    pub async fn with_ledger<T>(
        &self,
        name: &str,
        data: &DataOption,
        work: impl AsyncFnOnce(Ledger, &graph::Address, String) -> Result<T>,
    ) -> Result<T> {
        let (graphs, group) =
            (Graphs::new(&self.graph, data, self.at_least_once)?, self.group(name));
        let mut ledger = graphs.ledger(&group, String::new()).await?;
        let source = ledger.recall_source().await?.with_context(|| {
            format!(
                "no service is running, and {} has no checkpoint of group {group}. Give the --data, --to, --group or --at-least-once that `run` had",
                graphs.books.as_ref().unwrap_or(&graphs.target)
            )
        })?;
        let result = work(ledger, &graphs.target, source).await;
        graphs.close().await;
        result
    }

    pub async fn with_ends<T>(
        &self,
        name: &str,
        data: &DataOption,
        work: impl AsyncFnOnce(&mut Ends) -> Result<T>,
    ) -> Result<T> {
        let options = source::Options {
            group: self.group(name),
            forerunner: None,
            stream_id: String::new(),
            settings: kafka::Settings::new(&kafka_settings(&self.kafka))?,
            until_end: false,
            at_least_once: self.at_least_once,
            reach: Reach::from_environment(source::PULSAR_TOKEN_VARIABLE),
        };
        let open = async |ledger, _: &graph::Address, source: String| {
            let (address, folder) = (Address::parse(&source)?, data.open()?);
            let mut ends = Ends {
                source: stream::blocking(move || address.open(options, &folder)).await?,
                ledger,
            };
            let result = work(&mut ends).await;
            ends.close().await;
            result
        };
        self.with_ledger(name, data, open).await
    }

    fn group(&self, name: &str) -> String {
        self.group.clone().unwrap_or_else(|| stream::default_group(TENANT, name))
    }
}
