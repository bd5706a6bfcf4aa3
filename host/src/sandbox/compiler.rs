//! Wasm into native code. Compiling has no bound of its own, so a confined child does it.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use sha2::{Digest, Sha256};
use wasmtime::component::Component;
use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::confine::{self, Cell};
use crate::data::Folder;
use crate::limits::{self, MIB};

const ENDING: &str = "cwasm";

pub struct Compiler {
    /// No one else may be able to write here: it holds native code.
    pub cache: Folder,
    pub cache_mib: u32,
    /// Nothing for all that the machine has.
    pub cores: Option<u32>,
    pub cpu_seconds: u32,
}

pub(super) fn engine() -> Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_memory64(false);
    Ok(Engine::new(config.wasm_backtrace_details(WasmBacktraceDetails::Enable))?)
}

/// The child's whole job, from standard input to standard output.
pub fn compile(cpu_seconds: u64) -> Result<()> {
    let engine = engine()?;
    let mut wasm = Vec::new();
    let memory_bytes = limits::COMPILER_MEMORY_BYTES;
    Cell { folder: None, memory_bytes, cpu_seconds: Some(cpu_seconds), is_humble: true }.enter()?;
    io::stdin().read_to_end(&mut wasm)?;
    Ok(io::stdout().write_all(&engine.precompile_component(&wasm)?)?)
}

impl Compiler {
    pub fn new(cache: Folder) -> Self {
        Self {
            cache,
            cache_mib: limits::CACHE_MIB,
            cores: None,
            cpu_seconds: limits::COMPILER_SECONDS,
        }
    }

    /// Blocks.
    pub(super) fn component(&self, engine: &Engine, wasm: &[u8]) -> Result<Component> {
        let mut settings = xxhash_rust::xxh3::Xxh3::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name =
            format!("{}-{:x}.{ENDING}", hex::encode(Sha256::digest(wasm)), settings.finish());
        let path = self.cache.path.join(name);
        // Those that were used longest ago go first.
        if File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).is_err() {
            self.run_child(wasm, &path)?;
        }
        // SAFETY: only our compiler's whole output gets this name, and no file is changed in place.
        Ok(unsafe { Component::deserialize_file(engine, path) }?)
    }

    fn run_child(&self, wasm: &[u8], path: &Path) -> Result<()> {
        let mut input = tempfile::tempfile_in(&self.cache.path)?;
        let output = tempfile::NamedTempFile::new_in(&self.cache.path)?;
        input.write_all(wasm).and_then(|()| input.rewind())?;
        let threads =
            self.cores.map_or(std::thread::available_parallelism()?.get(), |cores| cores as usize);
        let ended = confine::child("compile")
            .arg(self.cpu_seconds.to_string())
            .env("RAYON_NUM_THREADS", threads.to_string())
            .stdin(input)
            .stdout(output.reopen()?)
            .stderr(Stdio::piped())
            .output()?;
        match (ended.status.code(), ended.status.signal()) {
            (Some(0), _) => {}
            (Some(1), _) => {
                let said = String::from_utf8_lossy(&ended.stderr);
                let cause = said.trim().trim_start_matches("error: ");
                bail!(
                    "it is damaged, or uses a Wasm feature that is off ({cause:.1000}). Build it again"
                )
            }
            (_, Some(libc::SIGKILL | libc::SIGXCPU)) => {
                bail!(
                    "compiling it takes more than the limit of {} s of CPU. Make it smaller",
                    self.cpu_seconds
                )
            }
            _ => bail!(
                "the compiler failed on it ({}), as it does past {} MiB of memory. Make it smaller",
                ended.status,
                limits::COMPILER_MEMORY_BYTES / MIB as u64
            ),
        }
        output.as_file().sync_all()?;
        self.make_room(output.as_file().metadata()?.len())?;
        output
            .persist(path)
            .map(drop)
            .map_err(|error| anyhow!("cannot keep its compiled code: {}", error.error))
    }

    fn make_room(&self, mut bytes: u64) -> io::Result<()> {
        let files = self.cache.dir.entries()?.flatten();
        let files =
            files.filter(|file| Path::new(&file.file_name()).extension() == Some(ENDING.as_ref()));
        let mut files: Vec<_> =
            files.filter_map(|file| Some((file.metadata().ok()?, file))).collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        for (metadata, file) in files {
            bytes += metadata.len();
            if bytes > u64::from(self.cache_mib) * MIB as u64 {
                // Another process may have been quicker.
                let _ = file.remove_file();
            }
        }
        Ok(())
    }
}
