//! How much memory and disk the graph takes, against its caps.

use std::cell::Cell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use crate::cypher::evaluate::error::{Result, fail};
use crate::limits::MIB;

/// A running statement's memory is looked at this often.
const INTERVAL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, clap::Args)]
pub struct Caps {
    #[arg(long, required = false)]
    pub memory_mib: u32,
    #[arg(long, required = false)]
    pub storage_mib: u32,
}

pub struct Gauge {
    caps: Caps,
    /// Opened before the process is confined.
    statm: File,
    /// As the transaction began.
    base_mib: u64,
    looked: Cell<Instant>,
}

impl Gauge {
    pub fn new(caps: Caps) -> std::io::Result<Self> {
        let mut gauge = Self {
            caps,
            statm: File::open("/proc/self/statm")?,
            base_mib: 0,
            looked: Instant::now().into(),
        };
        gauge.begin();
        Ok(gauge)
    }

    pub fn begin(&mut self) {
        self.base_mib = self.memory_mib();
    }

    fn is_out_of_memory(&self) -> bool {
        self.base_mib > self.caps.memory_mib.into()
    }

    pub fn is_out_of_disk(&self, bytes: u64) -> bool {
        bytes / MIB as u64 >= self.caps.storage_mib.into()
    }

    /// For a statement that would add to the graph. Like a full disk, it is no message's fault.
    pub fn check_room(&self, disk_bytes: u64) -> Result<()> {
        let (quota, mib) = match self.caps {
            Caps { memory_mib, .. } if self.is_out_of_memory() => ("graph_memory_mib", memory_mib),
            Caps { storage_mib, .. } if self.is_out_of_disk(disk_bytes) => {
                ("storage_mib", storage_mib)
            }
            _ => return Ok(()),
        };
        let cause = format_args!(
            "the embedded graph is full: the tenant's quota {quota} is {mib}. Delete data, a little at a time, or ask the operator to raise it"
        );
        fail("TransientError.General.DatabaseFull", cause)
    }

    /// A transaction may go a quarter over the cap, so the one that fills the graph is not blamed.
    pub fn check_growth(&self, now: Instant) -> Result<()> {
        if now - self.looked.get() < INTERVAL {
            return Ok(());
        }
        self.looked.set(now);
        let cap = u64::from(self.caps.memory_mib);
        if self.memory_mib() <= self.base_mib.max(cap) + cap / 4 {
            return Ok(());
        }
        let cause = format_args!(
            "it needs too much memory: the tenant's quota graph_memory_mib is {cap}. Do less at once"
        );
        fail("TransientError.General.MemoryPoolOutOfMemoryError", cause)
    }

    /// What is resident and not the program's own file.
    fn memory_mib(&self) -> u64 {
        let mut line = [0; 128];
        let length = self.statm.read_at(&mut line, 0).unwrap_or(0);
        let pages: Vec<u64> = String::from_utf8_lossy(&line[..length])
            .split(' ')
            .map_while(|count| count.parse().ok())
            .collect();
        let [_, resident, shared, ..] = pages[..] else { return 0 };
        (resident - shared) * rustix::param::page_size() as u64 / MIB as u64
    }
}
