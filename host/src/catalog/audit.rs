//! Who changed what. It holds names alone, so never a secret.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::Catalog;
use crate::limits;

#[derive(Serialize, utoipa::ToSchema)]
pub struct AuditEntry {
    /// Counts up from 1.
    number: i64,
    time: String,
    /// The token's name; for the operator's, with `default/` before it.
    by: String,
    action: String,
    target: String,
    /// `done`, `failed` or `refused`.
    outcome: String,
}

impl Catalog {
    pub fn note(&self, by: &str, action: &str, target: &str, outcome: &str) -> Result<()> {
        let now = format!("{:.3}", jiff::Timestamp::now());
        self.with(|database| {
            let transaction = database.transaction()?;
            transaction.execute(
                "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)",
                [&now, by, action, target, outcome],
            )?;
            transaction.execute(
                "DELETE FROM audit WHERE number <= last_insert_rowid() - ?",
                [limits::AUDIT_ENTRIES],
            )?;
            // So no token can push out what another has done.
            transaction.execute(
                "DELETE FROM audit WHERE number = (SELECT number FROM audit WHERE token = ? ORDER BY number DESC LIMIT 1 OFFSET ?)",
                params![by, limits::AUDIT_ENTRIES / limits::DEFINITIONS as i64],
            )?;
            Ok(transaction.commit()?)
        })
    }

    /// The latest so many, oldest first.
    pub fn audit(&self, count: u32) -> Result<Vec<AuditEntry>> {
        self.with(|database| {
            let mut query = database.prepare(
                "SELECT * FROM (SELECT * FROM audit ORDER BY number DESC LIMIT ?) ORDER BY number",
            )?;
            let rows = query.query_and_then(params![count], |row| {
                let (number, time, by, action, target, outcome) = row.try_into()?;
                Ok(AuditEntry { number, time, by, action, target, outcome })
            });
            rows?.collect()
        })
    }
}
