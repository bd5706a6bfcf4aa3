//! The data folder: the embedded graph, compiled modules, and this host's group memberships.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use walkdir::WalkDir;

/// Who owns the streams and the graph of a user on their own.
pub const TENANT: &str = "default";
pub const TOKEN_FILE: &str = "admin.token";
pub const KEY_FILE: &str = "secret.key";
/// It is there while the folder is being copied into.
pub const UNFINISHED_FILE: &str = "unfinished";
const TENANTS: &str = "tenants";
const GRAPHS: &str = "graphs";
const LOCAL_STORE: &str = "books";

/// A folder that only its owner can enter. No name given to `dir` can lead out of it.
pub struct Folder {
    pub path: PathBuf,
    pub dir: Dir,
}

/// An id that no other running process has, and that the next process gets once this one ends.
pub struct StaticMember {
    pub id: String,
    lock: File,
}

impl StaticMember {
    /// Frees it before it is dropped.
    pub fn release(&self) {
        let _ = self.lock.unlock();
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
            Ok(Self { path: std::path::absolute(path)?, dir })
        };
        open().map_err(|error: io::Error| {
            let text = format!(
                "cannot use the data folder {}: {error}. Choose another with --data",
                path.display()
            );
            io::Error::new(error.kind(), text)
        })
    }

    pub fn check_whole(&self) -> io::Result<()> {
        if !self.dir.try_exists(UNFINISHED_FILE)? {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "{} is a backup or a restore that has not finished. Wait for it or, if it has failed, delete the folder and try again",
            self.path.display()
        )))
    }

    pub fn cache(&self) -> io::Result<Self> {
        Self::open(&self.path.join("cache"))
    }

    pub fn graph(&self) -> io::Result<Self> {
        Self::open(&self.path.join(GRAPHS).join(TENANT))
    }

    /// For the checkpoints and dead letters of streams that keep none in their graph.
    pub fn local_store(&self) -> io::Result<Self> {
        Self::open(&self.path.join(LOCAL_STORE).join(TENANT))
    }

    /// Within this folder, of those two that exist. The local checkpoint store comes first, so that in a copy it is
    /// never ahead of the graph.
    pub fn graph_paths(&self) -> Vec<PathBuf> {
        let paths = [LOCAL_STORE, GRAPHS].map(|kind| Path::new(kind).join(TENANT));
        paths.into_iter().filter(|path| self.dir.is_dir(path)).collect()
    }

    /// Emptied each time that it is asked for.
    pub fn scratch(&self) -> io::Result<Self> {
        if self.dir.try_exists("scratch")? {
            self.dir.remove_dir_all("scratch")?;
        }
        Self::open(&self.path.join("scratch"))
    }

    /// Each tenant but the default one has a data folder of its own, inside this one.
    pub fn tenant(&self, name: &str) -> io::Result<Self> {
        Self::open(&self.path.join(TENANTS).join(name))
    }

    pub fn tenant_names(&self) -> io::Result<Vec<String>> {
        let entries =
            self.dir.try_exists(TENANTS)?.then(|| self.dir.read_dir(TENANTS)).transpose()?;
        let names = entries.into_iter().flatten();
        names.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    pub fn read_if_there(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        self.dir.try_exists(name)?.then(|| self.dir.read(name)).transpose()
    }

    /// Of all files in it, but for those of other tenants.
    pub fn bytes(&self) -> u64 {
        let entries = WalkDir::new(&self.path)
            .into_iter()
            .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != TENANTS);
        entries
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .filter(|file| file.is_file())
            .map(|file| file.len())
            .sum()
    }

    /// Takes the first free static member id of this name.
    pub fn static_member(&self, name: &str) -> io::Result<StaticMember> {
        let members = Self::open(&self.path.join("seats"))?;
        let mut number = 0;
        loop {
            let mut file = members.lock_file(&format!("{name}.{number}"))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
                Ok(()) => {
                    let mut id = String::new();
                    if file.read_to_string(&mut id)? == 0 {
                        id = uuid::Uuid::new_v4().simple().to_string();
                        file.write_all(id.as_bytes())?;
                    }
                    return Ok(StaticMember { id, lock: file });
                }
            }
        }
    }

    /// A secret in a file of its own, made from `new` if there is none yet.
    pub fn secret(&self, name: &str, new: impl FnOnce() -> String) -> io::Result<String> {
        if !self.dir.try_exists(name)? {
            self.replace(name, format!("{}\n", new()).as_bytes())?;
        }
        Ok(self
            .dir
            .read_to_string(name)?
            .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
            .into())
    }

    /// Opens or creates a file to lock.
    pub fn lock_file(&self, name: &str) -> io::Result<File> {
        Ok(self
            .dir
            .open_with(name, OpenOptions::new().read(true).write(true).create(true))?
            .into_std())
    }

    /// Replaces a file durably, so that a crash leaves the old content or the new. Only its
    /// owner can read it.
    pub fn replace(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let draft = format!("{name}.new");
        let mut file = self.dir.open_with(
            &draft,
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600),
        )?;
        file.write_all(content)?;
        file.sync_all()?;
        self.dir.rename(draft, &self.dir, name)?;
        self.dir.open(".")?.sync_all()
    }

    /// The address of the folder's socket. An address holds only about 100 bytes, so
    /// it goes through the open folder, however long that one's path is.
    pub fn socket(&self) -> PathBuf {
        format!("/proc/self/fd/{}/socket", std::os::fd::AsRawFd::as_raw_fd(&self.dir)).into()
    }
}
