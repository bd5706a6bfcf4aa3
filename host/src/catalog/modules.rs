//! The versions of uploaded modules.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;

use super::Catalog;
use crate::limits;

#[derive(Serialize, utoipa::ToSchema)]
pub struct ModuleVersion {
    pub name: String,
    pub version: i64,
    pub functions: Vec<String>,
    pub bytes: i64,
    pub uploaded: String,
    /// For `If-Match`. Unlike its number, it does not come back after a rollback.
    pub revision: String,
}

impl Catalog {
    /// The latest version of each module.
    pub fn modules(&self) -> Result<Vec<ModuleVersion>> {
        let mut all = self.module_versions()?;
        all.dedup_by(|earlier, later| earlier.name == later.name);
        Ok(all)
    }

    /// All versions, sorted by name, with each module's latest first.
    pub fn module_versions(&self) -> Result<Vec<ModuleVersion>> {
        self.with(|database| {
            let mut query = database.prepare(
                "SELECT name, version, functions, length(wasm), uploaded FROM modules
                WHERE tenant = ? ORDER BY name, version DESC",
            )?;
            let rows = query.query_and_then([&self.tenant], |row| {
                let (name, version, functions, bytes, uploaded): (_, _, String, _, String) =
                    row.try_into()?;
                let revision = self.revision(&(&name, version, &uploaded));
                Ok(ModuleVersion {
                    name,
                    version,
                    functions: serde_json::from_str(&functions)?,
                    bytes,
                    uploaded: format!("{:.0}", uploaded.parse::<jiff::Timestamp>()?),
                    revision,
                })
            });
            rows?.collect()
        })
    }

    /// The size of all versions of all modules.
    pub fn module_bytes(&self) -> Result<u64> {
        let query = "SELECT coalesce(sum(length(wasm)), 0) FROM modules WHERE tenant = ?";
        self.with(|database| {
            Ok(database.query_row(query, [&self.tenant], |row| row.get::<_, i64>(0))? as u64)
        })
    }

    /// The latest version, or the one that many before it.
    pub fn wasm(&self, name: &str, back: i64) -> Result<Option<Vec<u8>>> {
        let query = "SELECT wasm FROM modules WHERE tenant = ? AND name = ? ORDER BY version DESC LIMIT 1 OFFSET ?";
        self.with(|database| {
            Ok(database
                .query_row(query, params![self.tenant, name, back], |row| row.get(0))
                .optional()?)
        })
    }

    pub fn push_module(&self, name: &str, functions: &[String], wasm: &[u8]) -> Result<()> {
        let now = jiff::Timestamp::now().to_string();
        self.with(|database| {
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
        })
    }

    /// Removes this version and any later one.
    pub fn cut_module(&self, name: &str, version: i64) -> Result<()> {
        let query = "DELETE FROM modules WHERE tenant = ? AND name = ? AND version >= ?";
        self.with(|database| {
            Ok(database.execute(query, params![self.tenant, name, version]).map(drop)?)
        })
    }
}
