//! Options that several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::cypher::Rules;
use crate::data::Folder;
use crate::decode::{DecodeOptions, REGISTRY_PASSWORD_VARIABLE, Registry};
use crate::graph::{self, Address};
use crate::net::ClientOptions;
use crate::sandbox::{Compiler, Limits, Module, Sandbox};
use crate::source::Start;
use crate::stream::{DeadLetterOptions, Graphs, Job, Retries, TransformLimits, WriteOptions};
use crate::transform::{Settings, Transform};
use crate::{builtin, toolchain};

/// Each secret, and the setting that calls for it.
const KAFKA_SECRETS: [(&str, &str); 4] = [
    ("sasl.password", "sasl.username"),
    ("sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.id"),
    ("ssl.key.password", "ssl.key."),
    ("ssl.keystore.password", "ssl.keystore."),
];

#[derive(Args)]
pub struct DataOption {
    /// The folder for the embedded graph and the service's catalog [default: ~/.local/share/sluicebox]
    #[arg(long, global = true, value_name = "DIR", env = "SLUICEBOX_DATA")]
    data: Option<PathBuf>,
}

#[derive(Args)]
pub struct GraphOption {
    /// Neo4j or Memgraph, as neo4j://user@host:7687/database, with the password in SLUICEBOX_GRAPH_PASSWORD [default: the embedded graph]
    #[arg(long, value_name = "GRAPH")]
    pub to: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Transform options")]
pub struct TransformOptions {
    /// A setting for the transform; may be repeated. In a change, they replace all earlier ones
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub settings: Option<Vec<(String, String)>>,
    #[command(flatten)]
    pub limits: TransformLimits,
    /// Decodes Avro, Protobuf and JSON Schema: https://user@host:8081, with the password in SLUICEBOX_SCHEMA_REGISTRY_PASSWORD. The service also takes a connection, and saves an address as the connection NAME-registry
    #[arg(long, value_name = "URL")]
    pub schema_registry: Option<String>,
    #[command(flatten)]
    pub decoding: DecodeOptions,
    #[command(flatten)]
    pub rules: Rules,
}

/// All that `run`, `stream create` and `stream alter` take alike.
#[derive(Args)]
pub struct StreamOptions {
    /// The consumer group or subscription, which owns the position [default: sluicebox.TENANT.NAME]
    #[arg(long, value_name = "G", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub group: Option<String>,
    /// Where a new stream starts [default: end; beginning for a file, and with --until-end]
    #[arg(long)]
    pub start: Option<Start>,
    /// A Kafka client setting; may be repeated. The password comes from SLUICEBOX_KAFKA_SASL_PASSWORD
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub kafka: Option<Vec<(String, String)>>,
    #[command(flatten)]
    pub writing: WriteOptions,
    #[command(flatten)]
    pub dead_letters: DeadLetterOptions,
    #[command(flatten)]
    pub transform: TransformOptions,
}

#[derive(Args)]
pub struct RetryOptions {
    /// How often a transaction that conflicts with another is tried again before its stream stops
    #[arg(long, value_name = "N", default_value_t = Retries::DEFAULT.count)]
    stream_transaction_conflict_retries: u32,
    /// The wait between those tries
    #[arg(long, value_name = "MS", default_value_t = Retries::DEFAULT.interval.as_millis() as u32)]
    stream_transaction_retry_interval: u32,
}

impl RetryOptions {
    pub fn retries(&self) -> Retries {
        Retries {
            count: self.stream_transaction_conflict_retries,
            interval: Duration::from_millis(self.stream_transaction_retry_interval.into()),
        }
    }
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

/// Splits `PATH` or `PATH:function`.
pub fn path_and_function(transform: &str) -> (&str, Option<&str>) {
    match transform.rsplit_once(':').filter(|_| !Path::new(transform).exists()) {
        Some((path, function)) => (path, Some(function)),
        None => (transform, None),
    }
}

/// The given Kafka settings, with any missing secret taken from a variable such as
/// SLUICEBOX_KAFKA_SASL_PASSWORD.
pub fn kafka_settings(given: &[(String, String)]) -> Settings {
    let mut settings: Settings = given.iter().cloned().collect();
    for (secret, sign) in KAFKA_SECRETS {
        let variable = format!("SLUICEBOX_KAFKA_{}", secret.replace('.', "_").to_uppercase());
        if given.iter().any(|(key, _)| key.starts_with(sign))
            && let Ok(value) = std::env::var(variable)
        {
            settings.entry(secret.into()).or_insert(value);
        }
    }
    settings
}

impl DataOption {
    pub fn path(&self) -> Result<PathBuf> {
        let usual = || Some(Xdg::new().ok()?.data_dir().join("sluicebox"));
        self.data.clone().or_else(usual).context("this user has no home folder; pass --data DIR")
    }

    pub fn open(&self) -> Result<Folder> {
        let folder = Folder::open(&self.path()?)?;
        folder.check_whole()?;
        Ok(folder)
    }

    /// Compiles it, unless the folder has it compiled.
    pub fn module(&self, wasm: &[u8], limits: Limits) -> Result<Module> {
        Sandbox::new()?.load(wasm, &Compiler::new(self.open()?.cache()?), limits)
    }
}

impl GraphOption {
    pub fn address(&self, data: &DataOption) -> Result<Address> {
        Ok(match &self.to {
            Some(text) => {
                Address::server(text, ClientOptions::from_environment(graph::PASSWORD_VARIABLE))?
            }
            None => Address::embedded(data.open()?.graph()?, None),
        })
    }

    pub fn graphs(&self, data: &DataOption, at_least_once: bool) -> Result<Graphs> {
        let local_store =
            at_least_once.then(|| anyhow::Ok(Address::embedded(data.open()?.local_store()?, None)));
        Ok(Graphs { target: self.address(data)?, local_store: local_store.transpose()? })
    }
}

impl TransformOptions {
    pub fn settings(&self) -> Settings {
        self.settings.iter().flatten().cloned().collect()
    }

    /// `name` is `builtin.NAME`, or what [`path_and_function`] reads.
    pub fn load(&self, name: &str, data: &DataOption) -> Result<Job> {
        let registry = self.schema_registry.as_deref().map(|url| {
            Registry::new(url, ClientOptions::from_environment(REGISTRY_PASSWORD_VARIABLE))
        });
        let decoder = self.decoding.decoder(registry.transpose()?).into();
        let transform = self.transform(name, data)?;
        Ok(Job {
            decoder,
            workers: self.limits.workers(&*transform).map_err(anyhow::Error::msg)?,
            transform,
            rules: self.rules.clone(),
            unmatched_are_dead_letters: false,
            allowance: Arc::default(),
        })
    }

    fn transform(&self, name: &str, data: &DataOption) -> Result<Arc<dyn Transform>> {
        if let Some(builtin) = name.strip_prefix("builtin.").filter(|_| !Path::new(name).exists()) {
            return builtin::load(builtin, &self.settings(), &self.rules);
        }
        let (path, function) = path_and_function(name);
        let wasm = toolchain::load(Path::new(path))?;
        let limits = self.limits.sandbox(None).map_err(anyhow::Error::msg)?;
        let module = data.module(&wasm, limits).with_context(|| format!("cannot use {path}"))?;
        let function = match (function, &module.functions[..]) {
            (None, [only]) => only,
            (Some(function), all) if all.iter().any(|known| known == function) => function,
            (_, all) => bail!(
                "choose one of the functions in {path}, as {path}:{}. It has: {}",
                all[0],
                all.join(", ")
            ),
        };
        Ok(module.function(function, self.settings(), limits))
    }
}
