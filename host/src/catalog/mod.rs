//! What the service remembers of one tenant, in SQLite. It knows nothing of running streams.

mod audit;
mod modules;
mod seal;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, params};
use rusqlite_migration::{M, Migrations};
use serde::{Serialize, de::DeserializeOwned};

pub use self::audit::AuditEntry;
pub use self::modules::ModuleVersion;
pub use self::seal::{IfMissing, Seal};
use crate::data::Folder;

const FILE: &str = "catalog.db";

/// Add to the end; never change one that was released.
const MIGRATIONS: [M; 2] = [
    M::up(
        "CREATE TABLE definitions (
        tenant TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, sealed BLOB NOT NULL,
        PRIMARY KEY (tenant, kind, name)
    ) STRICT;
    CREATE TABLE modules (
        tenant TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, functions TEXT NOT NULL,
        uploaded TEXT NOT NULL, wasm BLOB NOT NULL,
        PRIMARY KEY (tenant, name, version)
    ) STRICT;",
    ),
    M::up(
        "CREATE TABLE audit (
        number INTEGER PRIMARY KEY, time TEXT NOT NULL, token TEXT NOT NULL, action TEXT NOT NULL,
        target TEXT NOT NULL, outcome TEXT NOT NULL
    ) STRICT;
    CREATE INDEX audit_by_token ON audit (token, number);",
    ),
];

/// Each tenant has its own file, so that none waits for another's write.
pub struct Catalog {
    database: Mutex<Connection>,
    seal: Arc<Seal>,
    tenant: String,
}

/// It is stored as JSON, and encrypted whole: any setting may be a secret.
pub trait Definition: Serialize + DeserializeOwned {
    const KIND: &str;
}

impl Catalog {
    pub fn exists(data: &Folder) -> bool {
        data.dir.exists(FILE)
    }

    /// Copies a consistent snapshot of the catalog, even while another process writes to it.
    pub fn copy(from: &Folder, to: &Folder) -> Result<()> {
        let database =
            Connection::open_with_flags(from.path.join(FILE), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.execute("VACUUM INTO ?", [to.path.join(FILE).to_string_lossy()])?;
        Ok(())
    }

    pub fn open(data: &Folder, tenant: &str, seal: Arc<Seal>) -> Result<Self> {
        let path = data.path.join(FILE);
        let mut database = Connection::open(&path)?;
        let damaged = || format!("cannot read {}. Restore it from a backup", path.display());
        let format: u32 = database
            .query_row("PRAGMA user_version", [], |row| row.get(0))
            .with_context(damaged)?;
        ensure!(
            format as usize <= MIGRATIONS.len(),
            "{} has format {format}, and this release reads up to format {}. Upgrade Sluicebox",
            path.display(),
            MIGRATIONS.len()
        );
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;",
        )?;
        Migrations::from_slice(&MIGRATIONS).to_latest(&mut database).with_context(damaged)?;
        Ok(Self { database: database.into(), seal, tenant: tenant.into() })
    }

    /// Sorted by name.
    pub fn all<T: Definition>(&self) -> Result<Vec<(String, T)>> {
        self.find(None)
    }

    pub fn get<T: Definition>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.find(Some(name))?.pop().map(|(_, definition)| definition))
    }

    pub fn put<T: Definition>(&self, name: &str, definition: &T) -> Result<()> {
        self.with(|database| self.store(database, T::KIND, name, &serde_json::to_vec(definition)?))
    }

    /// A definition's revision, which changes only when the definition or the key does.
    pub fn revision(&self, definition: &impl Serialize) -> String {
        self.seal.fingerprint(serde_json::json!(definition).to_string().as_bytes())
    }

    /// Returns whether the definition existed.
    pub fn remove<T: Definition>(&self, name: &str) -> Result<bool> {
        let query = "DELETE FROM definitions WHERE tenant = ? AND kind = ? AND name = ?";
        self.with(|database| Ok(database.execute(query, [&self.tenant, T::KIND, name])? > 0))
    }

    /// Encrypts all with the latest key, and leaves nothing in the files that an older one opens.
    pub fn reseal(&self) -> Result<()> {
        self.with(|database| {
            let transaction = database.transaction()?;
            let all: Vec<(String, String, Vec<u8>)> = transaction
                .prepare("SELECT kind, name, sealed FROM definitions")?
                .query_map([], |row| row.try_into())?
                .collect::<rusqlite::Result<_>>()?;
            for (kind, name, sealed) in all {
                self.store(
                    &transaction,
                    &kind,
                    &name,
                    &self.seal.decrypt(&self.place(&kind, &name), &sealed)?,
                )?;
            }
            transaction.commit()?;
            Ok(database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
        })
    }

    fn find<T: Definition>(&self, name: Option<&str>) -> Result<Vec<(String, T)>> {
        self.with(|database| {
            let mut query = database.prepare_cached(
                "SELECT name, sealed FROM definitions WHERE tenant = ? AND kind = ? AND name = coalesce(?, name) ORDER BY name",
            )?;
            let rows = query.query_and_then(params![self.tenant, T::KIND, name], |row| {
                let (name, sealed): (String, Vec<u8>) = row.try_into()?;
                let plain = self.seal.decrypt(&self.place(T::KIND, &name), &sealed)?;
                Ok((name, serde_json::from_slice(&plain)?))
            });
            rows?.collect()
        })
    }

    /// Encrypts under the database's lock, so a rotation misses nothing.
    fn store(&self, database: &Connection, kind: &str, name: &str, plain: &[u8]) -> Result<()> {
        let sealed = self.seal.encrypt(&self.place(kind, name), plain)?;
        database.execute(
            "REPLACE INTO definitions VALUES (?, ?, ?, ?)",
            params![self.tenant, kind, name, sealed],
        )?;
        Ok(())
    }

    fn place(&self, kind: &str, name: &str) -> String {
        serde_json::json!([&self.tenant, kind, name]).to_string()
    }

    /// While it waits for the disk, other tenants' tasks move to another thread.
    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        tokio::task::block_in_place(|| work(&mut self.database.lock().unwrap()))
    }
}
