//! `test --watch`: notices when files are saved.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

const INTERVAL: Duration = Duration::from_millis(100);
/// A script may lie in a home folder. Nearer files are looked at first.
const ENTRIES: usize = 5000;
/// What tools write, or what is too large to look through.
const IGNORED: [&str; 5] = ["target", "node_modules", "venv", "__pycache__", "Cargo.lock"];

/// Looks rather than listens, which also works on a shared folder, and when an editor saves by
/// replacing the file.
pub struct Watch {
    paths: Vec<PathBuf>,
    seen: Vec<(PathBuf, SystemTime, u64)>,
}

impl Watch {
    /// Of a folder, only source files count: the test's own output may be going there too.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { seen: look(&paths), paths }
    }

    /// Returns once the files have changed, and are at rest.
    pub fn wait(&mut self) {
        let mut changed = false;
        loop {
            std::thread::sleep(INTERVAL);
            let before = std::mem::replace(&mut self.seen, look(&self.paths));
            if changed && before == self.seen {
                return;
            }
            changed = before != self.seen;
        }
    }
}

fn look(paths: &[PathBuf]) -> Vec<(PathBuf, SystemTime, u64)> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !IGNORED.contains(&&*name)
    };
    let entries = paths.iter().flat_map(|path| {
        let walk = WalkDir::new(path).sort_by_key(|entry| entry.file_type().is_dir());
        walk.into_iter().filter_entry(is_wanted).take(ENTRIES).flatten()
    });
    let files = entries.filter(|entry| {
        if entry.depth() == 0 { !entry.path().is_dir() } else { is_source(entry.path()) }
    });
    let state = |entry: DirEntry| {
        let metadata = entry.path().metadata().ok()?;
        Some((entry.into_path(), metadata.modified().ok()?, metadata.len()))
    };
    files.filter_map(state).collect()
}

fn is_source(file: &Path) -> bool {
    const OTHERS: [&str; 5] = ["h", "hpp", "toml", "mod", "json"];
    crate::toolchain::Language::of(file).is_some()
        || file.ends_with("requirements.txt")
        || file.extension().is_some_and(|kind| OTHERS.iter().any(|other| kind == *other))
}
