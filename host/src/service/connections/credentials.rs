//! Client settings and credentials: which are allowed, and how secrets are masked.

use std::collections::BTreeMap;

use crate::service::auth::{Grant, Right};
use crate::service::error::{Error, Result};
use crate::source::kafka;

pub type Strings = BTreeMap<String, String>;

/// Spelled as Memgraph spells it.
const MASK: &str = "<REDUCTED>";
/// Memgraph accepts these and overrides them, so scripts that set them keep working.
const OVERRIDDEN: [&str; 4] =
    ["group.id", "bootstrap.servers", "enable.auto.commit", "enable.partition.eof"];

pub fn mask(secrets: &mut Strings) {
    secrets.values_mut().for_each(|value| *value = MASK.into());
}

/// Puts each `old` secret in place of its mask. Whether there was one.
pub fn unmask(given: &mut Strings, old: &Strings) -> bool {
    let mut found = false;
    for (key, value) in given {
        if let Some(secret) = old.get(key).filter(|_| value == MASK) {
            value.clone_from(secret);
            found = true;
        }
    }
    found
}

pub(super) fn refuse_mask((key, value): (&String, &String)) -> Result<()> {
    if value == MASK {
        return Err(Error::invalid(format_args!(
            "{key} is the mask that stands for a secret; give the secret itself, or leave it out"
        )));
    }
    Ok(())
}

pub fn check_operator_settings<'a>(
    mut settings: impl Iterator<Item = (&'a String, &'a String)>,
    by: &Grant,
) -> Result<()> {
    let found = settings.find(|setting| kafka::Settings::is_for_operator(*setting));
    found.map_or(Ok(()), |(key, _)| {
        by.require(
            Right::Operator,
            &format!("set {key}, which uses the host's files, network or identity"),
        )
    })
}

/// Applies the allow-list to Kafka settings.
pub fn tidy_settings(configs: &mut Strings, credentials: &mut Strings) -> Result<()> {
    let is_secret = |key: &String, _: &mut String| {
        ["password", "secret", ".key"].iter().any(|part| key.contains(part))
    };
    for (key, value) in configs.extract_if(.., is_secret) {
        credentials.entry(key).or_insert(value);
    }
    for settings in [configs, credentials] {
        settings.retain(|key, _| !OVERRIDDEN.contains(&key.as_str()));
        for (key, value) in &*settings {
            refuse_mask((key, value))?;
            // Any value may hold a secret, such as that of a misspelt key.
            kafka::Settings::new([(key, value)])
                .map_err(|cause| Error::invalid(format_args!("cannot set {key}: {cause}")))?;
        }
    }
    Ok(())
}
