//! The user's `--set KEY=VALUE` settings.

use std::{cell::RefCell, collections::BTreeMap, fmt::Display, str::FromStr};

use crate::error::{Blame, Error, Result};

thread_local! {
    pub(crate) static SETTINGS: RefCell<BTreeMap<String, String>> = RefCell::default();
}

/// A setting that must be given. The error stops the stream and blames no message.
pub fn setting<T: FromStr<Err: Display>>(key: &str) -> Result<T> {
    optional_setting(key)?.ok_or_else(|| {
        let reason = format_args!("the setting {key} is missing; pass --set {key}=VALUE");
        Error::blaming(Blame::Settings, reason)
    })
}

/// A setting that may be left out.
pub fn optional_setting<T: FromStr<Err: Display>>(key: &str) -> Result<Option<T>> {
    let parsed = SETTINGS.with_borrow(|settings| settings.get(key).map(|text| text.parse()));
    parsed.transpose().map_err(|error| {
        Error::blaming(Blame::Settings, format_args!("the setting {key} is wrong: {error}"))
    })
}

/// Gives a setting to the rest of this unit test.
#[cfg(not(target_family = "wasm"))]
pub fn set_setting(key: &str, value: &str) {
    SETTINGS.with_borrow_mut(|settings| settings.insert(key.into(), value.into()));
}
