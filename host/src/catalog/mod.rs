//! What the service remembers: modules, connections and streams, in SQLite. It knows nothing of
//! running streams.

mod seal;

use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};
use rusqlite_migration::{M, Migrations};
use serde::{Serialize, de::DeserializeOwned};

use self::seal::Seal;
use crate::data::Folder;
use crate::limits;

/// Add to the end; never change one that was released.
const MIGRATIONS: [M; 1] = [M::up(
    "CREATE TABLE definitions (
        tenant TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, sealed BLOB NOT NULL,
        PRIMARY KEY (tenant, kind, name)
    ) STRICT;
    CREATE TABLE modules (
        tenant TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, functions TEXT NOT NULL,
        uploaded TEXT NOT NULL, wasm BLOB NOT NULL,
        PRIMARY KEY (tenant, name, version)
    ) STRICT;",
)];

/// One tenant's part.
pub struct Catalog {
    database: Mutex<Connection>,
    seal: Seal,
    tenant: String,
}

/// It is stored as JSON, and encrypted whole: any setting may be a secret.
pub trait Definition: Serialize + DeserializeOwned {
    const KIND: &str;
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct ModuleVersion {
    pub name: String,
    pub version: i64,
    pub functions: Vec<String>,
    pub bytes: i64,
    pub uploaded: String,
}

impl Catalog {
    pub fn open(data: &Folder, tenant: &str) -> Result<Self> {
        let mut database = Connection::open(data.path.join("catalog.db"))?;
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
        Migrations::from_slice(&MIGRATIONS)
            .to_latest(&mut database)
            .context("the catalog is damaged, or is from a later release")?;
        Ok(Self { database: database.into(), seal: Seal::open(data)?, tenant: tenant.into() })
    }

    /// Sorted by name.
    pub fn all<T: Definition>(&self) -> Result<Vec<(String, T)>> {
        let database = self.database();
        let mut query = database.prepare(
            "SELECT name, sealed FROM definitions WHERE tenant = ? AND kind = ? ORDER BY name",
        )?;
        let rows = query.query_and_then([&self.tenant, T::KIND], |row| {
            let (name, sealed): (String, Vec<u8>) = row.try_into()?;
            let definition =
                serde_json::from_slice(&self.seal.decrypt(&self.place::<T>(&name), &sealed)?)?;
            Ok((name, definition))
        });
        rows?.collect()
    }

    pub fn put<T: Definition>(&self, name: &str, definition: &T) -> Result<()> {
        let sealed = self.seal.encrypt(&self.place::<T>(name), &serde_json::to_vec(definition)?)?;
        self.database().execute(
            "REPLACE INTO definitions VALUES (?, ?, ?, ?)",
            params![self.tenant, T::KIND, name, sealed],
        )?;
        Ok(())
    }

    /// Whether there was one.
    pub fn remove<T: Definition>(&self, name: &str) -> Result<bool> {
        Ok(self.database().execute(
            "DELETE FROM definitions WHERE tenant = ? AND kind = ? AND name = ?",
            [&self.tenant, T::KIND, name],
        )? > 0)
    }

    /// The latest version of each module.
    pub fn modules(&self) -> Result<Vec<ModuleVersion>> {
        let database = self.database();
        let mut query = database.prepare("SELECT name, max(version), functions, length(wasm), uploaded FROM modules WHERE tenant = ? GROUP BY name ORDER BY name")?;
        let rows = query.query_and_then([&self.tenant], |row| {
            let (name, version, functions, bytes, uploaded): (_, _, String, _, _) =
                row.try_into()?;
            Ok(ModuleVersion {
                name,
                version,
                functions: serde_json::from_str(&functions)?,
                bytes,
                uploaded,
            })
        });
        rows?.collect()
    }

    /// The latest version, or the one that many before it.
    pub fn wasm(&self, name: &str, back: i64) -> Result<Option<Vec<u8>>> {
        let query = "SELECT wasm FROM modules WHERE tenant = ? AND name = ? ORDER BY version DESC LIMIT 1 OFFSET ?";
        Ok(self
            .database()
            .query_row(query, params![self.tenant, name, back], |row| row.get(0))
            .optional()?)
    }

    pub fn push_module(&self, name: &str, functions: &[String], wasm: &[u8]) -> Result<()> {
        let (database, now) = (self.database(), format!("{:.0}", jiff::Timestamp::now()));
        let version: i64 = database.query_row(
            "INSERT INTO modules SELECT ?1, ?2, coalesce(max(version), 0) + 1, ?3, ?4, ?5 FROM modules WHERE tenant = ?1 AND name = ?2 RETURNING version",
            params![self.tenant, name, serde_json::to_string(functions)?, now, wasm],
            |row| row.get(0),
        )?;
        database.execute(
            "DELETE FROM modules WHERE tenant = ? AND name = ? AND version <= ?",
            params![self.tenant, name, version - limits::MODULE_VERSIONS],
        )?;
        Ok(())
    }

    /// Removes this version and any later one.
    pub fn cut_module(&self, name: &str, version: i64) -> Result<()> {
        self.database().execute(
            "DELETE FROM modules WHERE tenant = ? AND name = ? AND version >= ?",
            params![self.tenant, name, version],
        )?;
        Ok(())
    }

    fn place<T: Definition>(&self, name: &str) -> String {
        serde_json::json!([self.tenant, T::KIND, name]).to_string()
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap()
    }
}
