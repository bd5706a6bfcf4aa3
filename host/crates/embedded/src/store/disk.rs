//! Grafeo's files: a snapshot, and a log of the transactions since.

use std::cell::Cell;

use grafeo_common::types::TransactionId;
use grafeo_core::graph::lpg::LpgStore;
use grafeo_engine::{Config, DurabilityMode, GrafeoDB};
use grafeo_storage::wal::{LpgWal, WalRecord};

use crate::data::Folder;
use crate::limits::MIB;

const SNAPSHOT: &str = "graph.grafeo";

pub struct Disk {
    pub folder: Folder,
    /// Dropping it would write a snapshot, even in the middle of a transaction.
    database: std::mem::ManuallyDrop<GrafeoDB>,
    /// The log's size at the latest try for a snapshot, if that failed.
    failed_at: Cell<usize>,
}

impl Disk {
    pub fn open(folder: Folder) -> anyhow::Result<Self> {
        // A process that is ending gives up its locks one by one, and Grafeo waits for none.
        if let Ok(snapshot) = std::fs::File::open(folder.path.join(SNAPSHOT)) {
            snapshot.lock()?;
        }
        // Only this mode syncs before a commit returns.
        let config = Config::persistent(folder.path.join(SNAPSHOT))
            .with_wal_durability(DurabilityMode::Sync);
        let disk = Self {
            folder,
            database: std::mem::ManuallyDrop::new(GrafeoDB::with_config(config)?),
            failed_at: 0.into(),
        };
        disk.sync_folders()?;
        Ok(disk)
    }

    pub fn graph(&self) -> &LpgStore {
        self.database.store()
    }

    /// If the log cannot be written, no one knows how much of it was. So the process ends, and
    /// the next one recovers what is there, as after a crash.
    pub fn commit(&self, mut records: Vec<WalRecord>) {
        if records.is_empty() {
            return;
        }
        records.push(WalRecord::TransactionCommit { transaction_id: TransactionId::SYSTEM });
        let write = || -> anyhow::Result<()> {
            let file = self.log().current_sequence();
            self.log().log_batch(&records)?;
            // A snapshot costs as much as the graph is large, so the log first grows as large.
            self.snapshot_if(|snapshot_bytes| (2 * snapshot_bytes).max(64 * MIB));
            if self.log().current_sequence() == file { Ok(()) } else { Ok(self.sync_folders()?) }
        };
        if let Err(error) = write() {
            tracing::error!(
                "the embedded graph cannot write to {}: {error}. Check that the disk has room",
                self.folder.path.display()
            );
            std::process::exit(1);
        }
    }

    pub fn tidy(&self) {
        self.snapshot_if(|snapshot_bytes| (snapshot_bytes / 2).max(MIB));
    }

    pub fn snapshot_if(&self, log_limit: impl Fn(usize) -> usize) {
        let snapshot_bytes =
            self.folder.dir.metadata(SNAPSHOT).map_or(0, |metadata| metadata.len() as usize);
        let log_bytes = self.log().size_bytes();
        if log_bytes > log_limit(snapshot_bytes) + self.failed_at.get() {
            let failure = self.database.wal_checkpoint().err();
            self.failed_at.set(failure.as_ref().map_or(0, |_| log_bytes));
            if let Some(error) = failure {
                tracing::warn!(
                    "the embedded graph cannot write a snapshot, so its log keeps growing: {error}. Nothing is lost. Check that the disk has room"
                );
            }
        }
    }

    /// Grafeo syncs a new log file's content, but not its name.
    fn sync_folders(&self) -> std::io::Result<()> {
        [self.log().dir(), &self.folder.path]
            .iter()
            .try_for_each(|folder| std::fs::File::open(folder)?.sync_all())
    }

    fn log(&self) -> &LpgWal {
        self.database.wal().expect("a persistent database has a log")
    }
}
