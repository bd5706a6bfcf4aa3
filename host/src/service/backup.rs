//! Copies a data folder, even one that is in use. A backup is such a copy, and so is its restoring.
//!
//! Each catalog and each embedded graph is copied as it was at one moment. A graph holds its own
//! checkpoints, so those moments need not be the same.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::catalog::Catalog;
use crate::data::{self, Folder};
use crate::graph::{Address, Graph};
use crate::{embedded, limits};

/// `to` must be empty or not there. It cannot be used as a data folder unless this succeeds.
pub async fn copy(from: &Folder, to: &Path) -> Result<Folder> {
    from.check_whole()?;
    ensure!(
        Catalog::exists(from) || !from.graph_paths().is_empty(),
        "{} has no catalog and no graph. Give a data folder of Sluicebox",
        from.path.display()
    );
    let to = Folder::open(to)?;
    ensure!(
        to.dir.entries()?.next().is_none(),
        "{} is not empty, and nothing in it is overwritten. Give a new folder, or move that one away",
        to.path.display()
    );
    to.replace(data::UNFINISHED_FILE, b"")?;
    copy_all(from, &to).await.with_context(|| {
        format!("the copy in {} is not whole; delete it, and try again", to.path.display())
    })?;
    to.dir.remove_file(data::UNFINISHED_FILE)?;
    File::open(&to.path)?.sync_all()?;
    Ok(to)
}

/// Static member ids stay behind: two hosts with the same ones would put each other out of their groups.
async fn copy_all(from: &Folder, to: &Folder) -> Result<()> {
    let key = from.read_if_there(data::KEY_FILE)?;
    copy_tenant(from, to).await?;
    for name in from.tenant_names()? {
        copy_tenant(&from.tenant(&name)?, &to.tenant(&name)?).await?;
    }
    ensure!(from.read_if_there(data::KEY_FILE)? == key, "the key was rotated meanwhile");
    let token = from.read_if_there(data::TOKEN_FILE)?;
    for (name, content) in [(data::KEY_FILE, key), (data::TOKEN_FILE, token)] {
        content.iter().try_for_each(|content| to.replace(name, content))?;
    }
    for entry in WalkDir::new(&to.path) {
        File::open(entry?.path())?.sync_all()?;
    }
    Ok(())
}

async fn copy_tenant(from: &Folder, to: &Folder) -> Result<()> {
    if Catalog::exists(from) {
        Catalog::copy(from, to)?;
    }
    for path in from.graph_paths() {
        copy_graph(Folder::open(&from.path.join(&path))?, &to.path.join(path)).await?;
    }
    Ok(())
}

/// An embedded graph's files do not change while we hold its lock file or, if a running process
/// has that, an open transaction.
async fn copy_graph(from: Folder, to: &Path) -> Result<()> {
    let path = from.path.clone();
    let lock = File::open(from.path.join(embedded::LOCK_FILE)).ok();
    if !matches!(lock.as_ref().map(File::try_lock), Some(Err(TryLockError::WouldBlock))) {
        return Ok(copy_files(&path, to)?);
    }
    let mut graph = Graph::open(Address::embedded(from, None)).await?;
    graph.begin(limits::COPY_TIME).await?;
    copy_files(&path, to)?;
    // The commit fails if the transaction ended during the copy.
    Ok(graph.commit().await?)
}

fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            Folder::open(&copy)?;
        } else if entry.file_type().is_file() {
            // Unlike `fs::copy`, this makes a file that can be written from one that cannot.
            io::copy(&mut File::open(entry.path())?, &mut File::create(copy)?)?;
        }
    }
    Ok(())
}
