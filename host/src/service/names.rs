//! Rules for the names that users choose.

use super::error::{Error, Result};
use super::logs;

pub(super) fn check_name(name: &str) -> Result<()> {
    // Clients take the dots out of an address.
    let is_reserved = [".", "..", logs::TRIAL].contains(&name);
    if (1..=200).contains(&name.len()) && !name.contains(char::is_control) && !is_reserved {
        return Ok(());
    }
    Err(Error::invalid(
        "a name must have 1 to 200 bytes and no control character, and cannot be `.`, `..` or `(test)`",
    ))
}

/// For names that also go into paths, groups and the audit log.
pub(super) fn check_plain_name(name: &str) -> Result<()> {
    let is_plain =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte);
    if (1..=63).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::invalid(
        "the name of a tenant or a token has 1 to 63 lower-case letters, digits, `_` and `-`",
    ))
}
