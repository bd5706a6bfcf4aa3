//! Compiles, limits and calls a user's component. It knows no broker, graph or secret.

mod attachments;
mod batch;
mod inspect;
mod instance;
mod log;
mod output;
mod state;
mod trap;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use wasmtime::component::{Component, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine, WasmBacktraceDetails};

pub use self::attachments::Attachments;
use self::instance::Running;
use self::state::State;
use crate::limits;
use crate::transform::{Fault, Instance, Settings, Transform};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../wit",
        world: "guest",
        imports: { "sluicebox:transform/host.give-up": trappable },
    });
    pub use exports::sluicebox::transform::transform as wit;
    pub use sluicebox::transform::host;
}

/// How often running guest code looks at its deadline.
const TICK: Duration = Duration::from_millis(50);

static TICKS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: usize,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        time: Duration::from_millis(limits::GUEST_TIME_MS),
        memory_bytes: limits::GUEST_MEMORY_MIB as usize * limits::MIB,
    };
}

pub struct Sandbox {
    linker: Linker<State>,
}

/// A compiled component that fits the contract.
#[derive(Clone)]
pub struct Module {
    component: bindings::GuestPre<State>,
    attachments: Arc<Attachments>,
    limits: Limits,
    pub functions: Vec<String>,
}

/// One function of a module, with its settings.
struct Function {
    module: Module,
    name: String,
    settings: Settings,
    /// Shared by its instances, so that a new one brings no new allowance.
    log: log::Log,
}

/// Counts ticks, so that a host that was frozen blames no message for the time.
#[derive(Clone, Copy)]
struct Stopwatch(u32);

impl Stopwatch {
    fn start() -> Self {
        Self(TICKS.load(Ordering::Relaxed))
    }

    /// The first tick may come at once, so it does not count.
    fn elapsed(self) -> Duration {
        TICK * Self::start().0.wrapping_sub(self.0).saturating_sub(1)
    }
}

impl Sandbox {
    /// Compiled code is kept in `cache`, which no one else may be able to write.
    pub fn new(cache: &Path) -> Result<Self> {
        let mut cache_config = CacheConfig::new();
        cache_config.with_directory(cache);
        let mut config = Config::new();
        config.cache(Some(Cache::new(cache_config)?)).epoch_interruption(true).wasm_memory64(false);
        config.wasm_backtrace_details(WasmBacktraceDetails::Enable);
        let engine = Engine::new(&config)?;

        let ticking = engine.weak();
        std::thread::spawn(move || {
            while let Some(()) = ticking.upgrade().map(|engine| engine.increment_epoch()) {
                std::thread::sleep(TICK);
                TICKS.fetch_add(1, Ordering::Relaxed);
            }
        });
        Ok(Self { linker: state::linker(&engine)? })
    }

    /// Blocks while it compiles. The functions are listed with no settings.
    pub fn load(&self, wasm: &[u8], limits: Limits) -> Result<Module> {
        inspect::check_file(wasm)?;
        let (wasm, attachments) = Attachments::detach(wasm)?;
        let component = Component::from_binary(self.linker.engine(), wasm).map_err(|error| {
            anyhow!("it is damaged, or uses a Wasm feature that is off ({error:#}). Build it again")
        })?;
        inspect::check_exports(&component)?;
        let linked = self.linker.instantiate_pre(&component).map_err(|error| {
            anyhow!("it needs something that the sandbox does not give ({error:#}). Remove the code that uses it")
        })?;
        let component = bindings::GuestPre::new(linked).map_err(inspect::misfit)?;
        let mut module =
            Module { component, attachments: attachments.into(), limits, functions: Vec::new() };
        module.functions = Running::start(&module.bind("", Settings::new()))?.functions()?;
        if module.functions.is_empty() {
            bail!("it lists no function. Export one, as the starter from `sluicebox new` does");
        }
        Ok(module)
    }
}

impl Module {
    /// `name` is one of [`Self::functions`].
    pub fn function(&self, name: &str, settings: Settings) -> Arc<dyn Transform> {
        Arc::new(self.bind(name, settings))
    }

    fn bind(&self, name: &str, settings: Settings) -> Function {
        Function { module: self.clone(), name: name.into(), settings, log: log::Log::default() }
    }
}

impl Transform for Function {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(Running::start(self)?))
    }
}
