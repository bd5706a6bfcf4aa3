//! Keeps a `run` with no `--name` from being taken for the wrong stream.
//!
//! Its name comes from its topics. So two different transforms on one topic would split its
//! messages between them, and adding a topic would make a new stream that writes the others again.

use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::cli::common::options::path_and_function;
use crate::data::TENANT;
use crate::graph::Checkpoint;
use crate::source::Address;
use crate::stream::{Definition, Endpoints, default_group};
use crate::text::printable::argument;
use crate::transform::Settings;

/// It is stored in the graph, so it has only hashes of what may be private.
#[derive(Serialize, Deserialize)]
pub struct TransformIdentity {
    /// For people.
    name: String,
    /// It stays the same when the transform is edited.
    path: u64,
    /// It stays the same when the transform is moved, or is on another host.
    content: u64,
    settings: u64,
}

impl TransformIdentity {
    pub fn new(transform: &str, settings: &Settings) -> Self {
        let (path, function) = path_and_function(transform);
        let path = std::fs::canonicalize(path).unwrap_or(path.into());
        let name = path.file_name().map_or(Path::new(transform), Path::new).display().to_string();
        let content = std::fs::read(&path).unwrap_or_else(|_| name.clone().into());
        let hash = |bytes: &[u8]| {
            let seed = xxhash_rust::xxh3::xxh3_64(function.unwrap_or_default().as_bytes());
            xxhash_rust::xxh3::xxh3_64_with_seed(bytes, seed)
        };
        Self {
            path: hash(path.as_os_str().as_encoded_bytes()),
            content: hash(&content),
            settings: hash(serde_json::json!(settings).to_string().as_bytes()),
            name: function.map_or(name.clone(), |function| format!("{name}:{function}")),
        }
    }

    /// `None` after a failure, and for a checkpoint that an earlier release made.
    fn of(checkpoint: &Checkpoint) -> Option<Self> {
        serde_json::from_str(checkpoint.transform.as_deref()?).ok()
    }

    fn is_same_code(&self, other: &Self) -> bool {
        self.path == other.path || self.content == other.content
    }
}

pub async fn check_default_name(
    definition: &Definition,
    transform: &TransformIdentity,
    endpoints: &mut Endpoints,
) -> Result<()> {
    let name = argument(&definition.name);
    let all = endpoints.store.checkpoints_of_tenant().await?;
    let (own, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|checkpoint| checkpoint.group == definition.source.group);
    if let Some(before) = own.iter().copied().find_map(TransformIdentity::of) {
        let difference = match before.is_same_code(transform) {
            false => format!("another transform, {}", argument(&before.name)),
            true if before.settings == transform.settings => return Ok(()),
            // Its dead letters are what the new settings mend.
            true if endpoints.store.letter_count().await? > 0 => return Ok(()),
            true => "other settings".into(),
        };
        bail!(
            "the stream {name} has run with {difference}, and each would get only some of the messages. \
             To read them all with this one too, give a new --name. To carry on with this one in its place, give --name {name}"
        );
    }
    for checkpoint in others.into_iter().filter(|_| own.is_empty()) {
        let Ok(source) = Address::parse(&checkpoint.source) else { continue };
        if definition.source.address.reads(&checkpoint.partition)
            && checkpoint.group == default_group(TENANT, &source.name())
            && TransformIdentity::of(checkpoint).is_none_or(|before| before.is_same_code(transform))
        {
            let earlier = argument(&source.name()).to_string();
            bail!(
                "the stream {earlier} has read topic {} into this graph, and a new stream would not go on from there. \
                 To carry on with these topics, give --name {earlier}. To start afresh, give --name {name}",
                checkpoint.partition.topic
            );
        }
    }
    Ok(())
}
