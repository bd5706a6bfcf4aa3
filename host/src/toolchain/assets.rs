//! The contract, the SDKs and the starters. They are in the binary, so a project needs no
//! checkout and no registry.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, File, include_dir};

use super::Language;

pub const CONTRACT: &str = include_str!("../../../wit/transform.wit");
/// Where a project has its copy of the SDK.
pub const SDK_FOLDER: &str = ".sluicebox";

static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk");
static STARTERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../starters");

impl Language {
    /// Of its starter, and of its SDK.
    fn folders(self) -> (&'static str, &'static str) {
        match self {
            Self::Rust => ("rust", "rust"),
            Self::Python => ("python", "python"),
            Self::Js => ("js", "js"),
            Self::Ts => ("ts", "js"),
            Self::Go => ("go", "go"),
            Self::C => ("c", "c"),
        }
    }
}

pub fn write_starter(language: Language, folder: &Path) -> Result<()> {
    for part in ["common", language.folders().0] {
        for file in files(STARTERS.get_dir(part)) {
            write(&folder.join(file.path().strip_prefix(part)?), file.contents())?;
        }
    }
    write_sdk(language, &folder.join(SDK_FOLDER)).map(drop)
}

/// Lays it out as this repository does, with the contract. Returns the SDK's own folder.
pub fn write_sdk(language: Language, root: &Path) -> Result<PathBuf> {
    write(&root.join(".gitignore"), b"*\n")?;
    write(&root.join("wit/transform.wit"), CONTRACT.as_bytes())?;
    for file in sdk_files(language) {
        write(&root.join("guest-sdk").join(file.path()), file.contents())?;
    }
    Ok(root.join("guest-sdk").join(language.folders().1))
}

/// All that [`write_sdk`] depends on.
pub fn sdk_contents(language: Language) -> Vec<u8> {
    let contents = sdk_files(language).into_iter().map(File::contents);
    contents.chain([CONTRACT.as_bytes()]).collect::<Vec<_>>().concat()
}

fn sdk_files(language: Language) -> Vec<&'static File<'static>> {
    files(SDKS.get_dir(language.folders().1))
}

fn files(folder: Option<&'static Dir>) -> Vec<&'static File<'static>> {
    let within = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(folder) => files(Some(folder)),
        DirEntry::File(file) => vec![file],
    };
    folder.into_iter().flat_map(Dir::entries).flat_map(within).collect()
}

/// An unchanged file keeps its time, so compilers do not start again.
fn write(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}
