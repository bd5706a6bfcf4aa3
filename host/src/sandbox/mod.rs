//! Compiles, limits and calls a user's component. It knows no broker, graph or secret.

mod attachments;
mod batch;
mod compiler;
mod inspect;
mod instance;
mod log;
mod output;
mod state;
mod trap;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use wasmtime::component::Linker;

pub use self::attachments::Attachments;
use self::bindings::wit::Encoding;
pub use self::compiler::{Compiler, compile};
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
    /// That an option can ask for.
    pub const MOST: Self = Self {
        time: Duration::from_millis(limits::MOST_GUEST_TIME_MS),
        memory_bytes: limits::MOST_GUEST_MEMORY_MIB * limits::MIB,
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
    /// For each function.
    encodings: Vec<Encoding>,
}

/// One function of a module, with its settings.
struct Function {
    module: Module,
    name: String,
    decoded_as: Encoding,
    settings: Settings,
    /// Shared by its instances, so that a new one brings no new allowance.
    log: log::Log,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let engine = compiler::engine()?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while let Some(()) = ticking.upgrade().map(|engine| engine.increment_epoch()) {
                std::thread::sleep(TICK);
            }
        });
        Ok(Self { linker: state::linker(&engine)? })
    }

    /// Blocks while it compiles. The functions are listed with no settings.
    pub fn load(&self, wasm: &[u8], compiler: &Compiler, limits: Limits) -> Result<Module> {
        inspect::check_file(wasm)?;
        let (wasm, attachments) = Attachments::detach(wasm)?;
        let component = compiler.component(self.linker.engine(), wasm)?;
        inspect::check_exports(&component)?;
        let linked = self.linker.instantiate_pre(&component).map_err(|error| {
            anyhow!("it needs something that the sandbox does not give ({error:#}). Remove the code that uses it")
        })?;
        let component = bindings::GuestPre::new(linked).map_err(inspect::misfit)?;
        let mut module = Module {
            component,
            attachments: attachments.into(),
            limits,
            functions: Vec::new(),
            encodings: Vec::new(),
        };
        let listed = Running::start(&module.bind("", Settings::new()))?.functions()?;
        (module.functions, module.encodings) =
            listed.into_iter().map(|function| (function.name, function.decoded_as)).unzip();
        if module.functions.is_empty() {
            bail!("it lists no function. Export one, as the starter from `sluicebox new` does");
        }
        Ok(module)
    }
}

impl Module {
    /// `name` is one of [`Self::functions`].
    pub fn function(&self, name: &str, settings: Settings, limits: Limits) -> Arc<dyn Transform> {
        Arc::new(Self { limits, ..self.clone() }.bind(name, settings))
    }

    fn bind(&self, name: &str, settings: Settings) -> Function {
        let index = self.functions.iter().position(|known| known == name);
        let decoded_as = index.map_or(Encoding::Json, |index| self.encodings[index]);
        Function {
            decoded_as,
            module: self.clone(),
            name: name.into(),
            settings,
            log: log::Log::default(),
        }
    }
}

impl Transform for Function {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(Running::start(self)?))
    }
}
