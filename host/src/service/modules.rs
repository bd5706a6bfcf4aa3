//! Uploaded modules, and swapping them under running streams.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Error, Result, Service, StreamSpec};
use crate::catalog::ModuleVersion;
use crate::message::Message;
use crate::sandbox::{Limits, Module};
use crate::transform::{Fault, Instance, Output, Settings, Transform};
use crate::{builtin, stream, toolchain};

/// A module's latest version.
type Latest = Arc<Mutex<Arc<Module>>>;

/// Those compiled since the service started. Its lock also puts changes to modules in order.
pub type Loaded = tokio::sync::Mutex<HashMap<String, Latest>>;

/// A function of whichever version is the latest when a batch comes.
#[derive(Clone)]
struct Following {
    latest: Latest,
    function: String,
    settings: Settings,
}

struct Follower {
    following: Following,
    module: Arc<Module>,
    instance: Box<dyn Instance>,
}

impl Following {
    fn start(&self) -> std::result::Result<Follower, Fault> {
        let module = self.latest.lock().unwrap().clone();
        let instance = module.function(&self.function, self.settings.clone()).instantiate()?;
        Ok(Follower { following: self.clone(), module, instance })
    }
}

impl Transform for Following {
    fn instantiate(&self) -> std::result::Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(self.start()?))
    }
}

impl Instance for Follower {
    fn apply(&mut self, messages: &[Message]) -> std::result::Result<Output, Fault> {
        if !Arc::ptr_eq(&self.module, &self.following.latest.lock().unwrap()) {
            *self = self.following.start()?;
        }
        self.instance.apply(messages)
    }
}

impl Service {
    pub fn modules(&self) -> Result<Vec<ModuleVersion>> {
        Ok(self.catalog.modules()?)
    }

    pub fn module(&self, name: &str) -> Result<ModuleVersion> {
        self.modules()?
            .into_iter()
            .find(|module| module.name == name)
            .ok_or_else(|| no_module(name))
    }

    /// The same bytes again make no new version.
    pub async fn upload_module(
        self: &Arc<Self>,
        name: &str,
        wasm: Vec<u8>,
    ) -> Result<ModuleVersion> {
        if name == "builtin"
            || !(1..=200).contains(&name.len())
            || name.contains(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
        {
            return Err(Error::invalid(
                "a module's name has letters, digits, `_` and `-`, and is not `builtin`; give another with --name",
            ));
        }
        let (module, wasm) = self.compile(name, wasm).await?;
        let mut loaded = self.modules.lock().await;
        if self.catalog.wasm(name, 0)?.as_ref() != Some(&wasm) {
            self.check_users(name, &module.functions)?;
            tokio::task::block_in_place(|| {
                self.catalog.push_module(name, &module.functions, &wasm)
            })?;
            install(&mut loaded, name, module);
        }
        self.module(name)
    }

    /// `file` is the script's name, which says its language.
    pub async fn upload_script(
        self: &Arc<Self>,
        name: &str,
        file: String,
        text: Vec<u8>,
    ) -> Result<ModuleVersion> {
        let built = stream::blocking(move || toolchain::lone_script(&file, text)).await;
        let wasm = built.map_err(|cause| {
            Error::invalid(format_args!("cannot build the module {name}: {cause:#}"))
        })?;
        self.upload_module(name, wasm).await
    }

    /// Forgets the latest version.
    pub async fn roll_module_back(self: &Arc<Self>, name: &str) -> Result<ModuleVersion> {
        let mut loaded = self.modules.lock().await;
        let latest = self.module(name)?;
        let wasm = self
            .catalog
            .wasm(name, 1)?
            .ok_or_else(|| Error::Conflict(format!("the module {name} has no earlier version")))?;
        let (module, _) = self.compile(name, wasm).await?;
        self.check_users(name, &module.functions)?;
        self.catalog.cut_module(name, latest.version)?;
        install(&mut loaded, name, module);
        self.module(name)
    }

    pub async fn remove_module(&self, name: &str) -> Result<()> {
        let mut loaded = self.modules.lock().await;
        self.module(name)?;
        self.check_users(name, &[])?;
        self.catalog.cut_module(name, 0)?;
        loaded.remove(name);
        Ok(())
    }

    pub(super) async fn transform(
        self: &Arc<Self>,
        spec: &StreamSpec,
    ) -> Result<Arc<dyn Transform>> {
        let (written, settings) = (
            spec.transform.as_deref().unwrap_or_default(),
            spec.settings.clone().unwrap_or_default(),
        );
        let (name, function) = match written.split_once('.') {
            Some(("builtin", name)) => {
                return builtin::load(name, &settings).map_err(Error::invalid);
            }
            Some(parts) => parts,
            None => {
                return Err(Error::invalid(format_args!(
                    "write the transform {written} as module.function; `sluicebox module list` shows them"
                )));
            }
        };
        let mut loaded = self.modules.lock().await;
        if !loaded.contains_key(name) {
            let wasm = self.catalog.wasm(name, 0)?.ok_or_else(|| no_module(name))?;
            install(&mut loaded, name, self.compile(name, wasm).await?.0);
        }
        let latest = loaded[name].clone();
        let functions = latest.lock().unwrap().functions.clone();
        if !functions.iter().any(|known| known == function) {
            return Err(Error::NotFound(format!(
                "the module {name} has no function {function}. It has: {}",
                functions.join(", ")
            )));
        }
        Ok(Arc::new(Following { latest, function: function.into(), settings }))
    }

    async fn compile(self: &Arc<Self>, name: &str, wasm: Vec<u8>) -> Result<(Module, Vec<u8>)> {
        let service = self.clone();
        let compiled = stream::blocking(move || {
            service.sandbox.load(&wasm, Limits::DEFAULT).map(|module| (module, wasm))
        })
        .await;
        compiled.map_err(|cause| {
            Error::invalid(format_args!("cannot use the module {name}: {cause:#}"))
        })
    }

    /// Fails if a running stream uses a function of the module that is not among these.
    fn check_users(&self, module: &str, functions: &[String]) -> Result<()> {
        for stream in self.streams().iter().filter(|stream| stream.running) {
            if let Some((used, function)) =
                stream.definition.transform.as_ref().and_then(|transform| transform.split_once('.'))
                && used == module
                && !functions.iter().any(|kept| kept == function)
            {
                return Err(Error::Conflict(format!(
                    "stream {} is running {module}.{function}, which would be gone. Stop or alter it first",
                    stream.name
                )));
            }
        }
        Ok(())
    }
}

fn install(loaded: &mut HashMap<String, Latest>, name: &str, module: Module) {
    let module = Arc::new(module);
    *loaded.entry(name.into()).or_insert_with(|| Arc::new(module.clone().into())).lock().unwrap() =
        module.clone();
}

fn no_module(name: &str) -> Error {
    Error::NotFound(format!("there is no module {name}; add it with `sluicebox module upload`"))
}
