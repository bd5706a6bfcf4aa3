//! Interpreters, tools and packages that are fetched once for each user.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use xxhash_rust::xxh3::xxh3_64;

use crate::data::Folder;

const VARIABLE: &str = "SLUICEBOX_CACHE";

/// The folder that `make` fills from `recipe`. It appears whole or not at all.
pub fn folder(
    name: &str,
    recipe: &[u8],
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let root = std::env::var_os(VARIABLE).map(PathBuf::from);
    let root = root.or_else(|| Some(Xdg::new().ok()?.cache_dir().join("sluicebox")));
    let root = root
        .and_then(|root| Folder::open(&root).ok())
        .with_context(|| format!("there is no cache folder to write to; name one in {VARIABLE}"))?;
    let folder = root.path.join(format!("{name}-{:016x}", xxh3_64(recipe)));
    if folder.exists() {
        return Ok(folder);
    }
    let turn = root.lock_file(&format!("{name}.lock"))?;
    turn.lock()?;
    if !folder.exists() {
        let draft = root.path.join(format!("{name}.new"));
        let _ = fs::remove_dir_all(&draft);
        fs::create_dir(&draft)?;
        make(&draft)?;
        fs::rename(draft, &folder)?;
    }
    Ok(folder)
}
