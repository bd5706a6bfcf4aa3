//! Finds the stream of a `run` in its graph, for commands that are given with no service.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::client::{Client, ServiceOptions};
use super::options::{DataOption, GraphOption, kafka_settings, key_and_value};
use crate::data::TENANT;
use crate::graph::CheckpointStore;
use crate::net::ClientOptions;
use crate::source::{self, Address, AfterWipe, kafka};
use crate::stream::{self, Endpoints, Graphs, SourceDefinition};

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

/// For a source that is given on the command line.
pub fn source(
    address: Address,
    group: String,
    kafka: &[(String, String)],
    data: &DataOption,
) -> Result<SourceDefinition> {
    let kafka_settings = kafka_settings(kafka);
    kafka::Settings::new(&kafka_settings)?;
    ensure!(
        kafka.is_empty() || matches!(address, Address::Kafka { .. }),
        "--kafka needs a kafka:// address after --from"
    );
    Ok(SourceDefinition {
        address,
        group,
        kafka_settings,
        client_options: ClientOptions::from_environment(source::PULSAR_TOKEN_VARIABLE),
        forerunner: None,
        after_wipe: AfterWipe::Stop,
        until_end: false,
        spill_bytes: crate::limits::SPILL_BYTES,
        data: data.open()?.into(),
    })
}

impl Direct {
    /// The service to call, or `None` if these options point at a `run`, or if no service is running.
    pub fn service(&self, service: &ServiceOptions) -> Result<Option<Client>> {
        Ok(service
            .find()?
            .filter(|_| self.graph.to.is_none() && self.group.is_none() && !self.at_least_once))
    }

    /// `work` also gets the graphs, and the address of the source.
    pub async fn with_ledger<T>(
        &self,
        name: &str,
        data: &DataOption,
        work: impl AsyncFnOnce(CheckpointStore, &Graphs, String) -> Result<T>,
    ) -> Result<T> {
        let graphs = self.graph.graphs(data, self.at_least_once)?;
        let group = self.group(name);
        let mut store = graphs.store(TENANT, &group, String::new()).await?;
        let source = store.recall_source().await?.with_context(|| {
            format!(
                "no service is running, and {} has no checkpoint of group {group}. Give the --data, --to, --group or --at-least-once that `run` had",
                graphs.local_store.as_ref().unwrap_or(&graphs.target)
            )
        })?;
        let result = work(store, &graphs, source).await;
        graphs.close().await;
        result
    }

    pub async fn with_endpoints<T>(
        &self,
        name: &str,
        data: &DataOption,
        work: impl AsyncFnOnce(&mut Endpoints) -> Result<T>,
    ) -> Result<T> {
        let open = async |store, graphs: &Graphs, address: String| {
            let source = source(Address::parse(&address)?, self.group(name), &self.kafka, data)?;
            let mut endpoints =
                Endpoints { source: source.open(String::new(), graphs.delivery()).await?, store };
            let result = work(&mut endpoints).await;
            endpoints.close().await;
            result
        };
        self.with_ledger(name, data, open).await
    }

    fn group(&self, name: &str) -> String {
        self.group.clone().unwrap_or_else(|| stream::default_group(TENANT, name))
    }
}
