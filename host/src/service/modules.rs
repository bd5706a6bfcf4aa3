//! Uploaded modules, and swapping them under running streams.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::terms::{bytes, finite};
use super::{Error, Result, StreamSpec, Tenant};
use crate::catalog::ModuleVersion;
use crate::cypher::Rules;
use crate::decode::Decoder;
use crate::message::Message;
use crate::sandbox::{Compiler, Limits, Module};
use crate::stream::Job;
use crate::toolchain::Script;
use crate::transform::{Fault, Instance, Output, Settings, Transform};
use crate::{builtin, limits, stream, toolchain};

/// A module's latest version.
type Latest = Arc<Mutex<Arc<Module>>>;

#[derive(Default)]
pub struct Loaded {
    /// Those compiled since the tenant was opened. Its lock also puts changes to modules in order.
    latest: tokio::sync::Mutex<HashMap<String, Latest>>,
    /// A tenant builds one module at a time.
    building: tokio::sync::Mutex<()>,
}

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
    fn memory_bytes(&self) -> usize {
        self.instance.memory_bytes()
    }

    fn apply(
        &mut self,
        messages: &[Message],
        decoder: &Decoder,
    ) -> std::result::Result<Output, Fault> {
        if !Arc::ptr_eq(&self.module, &self.following.latest.lock().unwrap()) {
            *self = self.following.start()?;
        }
        self.instance.apply(messages, decoder)
    }
}

impl Tenant {
    pub(super) fn modules(&self) -> Result<Vec<ModuleVersion>> {
        Ok(self.catalog.modules()?)
    }

    pub(super) fn module(&self, name: &str) -> Result<ModuleVersion> {
        Ok(self.module_versions(name)?.swap_remove(0))
    }

    /// At least one, and the latest first.
    pub(super) fn module_versions(&self, name: &str) -> Result<Vec<ModuleVersion>> {
        let mut versions = self.catalog.module_versions()?;
        versions.retain(|module| module.name == name);
        if versions.is_empty() { Err(no_module(name)) } else { Ok(versions) }
    }

    pub(super) fn module_script(&self, name: &str) -> Result<Option<Script>> {
        Ok(toolchain::script_of(&self.catalog.wasm(name, 0)?.ok_or_else(|| no_module(name))?))
    }

    /// The same bytes again make no new version.
    pub(super) async fn upload_module(
        self: &Arc<Self>,
        name: &str,
        script: Option<String>,
        content: Vec<u8>,
    ) -> Result<ModuleVersion> {
        if name == "builtin"
            || !(1..=200).contains(&name.len())
            || name.contains(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
        {
            return Err(Error::invalid(
                "a module's name has letters, digits, `_` and `-`, and is not `builtin`; give another with --name",
            ));
        }
        let wasm = match script {
            Some(file) => self.build_script(name, file, content).await?,
            None => content,
        };
        self.check_module_room(name, &wasm)?;
        let (module, wasm) = self.compile(name, wasm).await?;
        let mut loaded = self.modules.latest.lock().await;
        if self.catalog.wasm(name, 0)?.as_ref() != Some(&wasm) {
            self.check_module_room(name, &wasm)?;
            self.check_users(name, &module.functions)?;
            self.catalog.push_module(name, &module.functions, &wasm)?;
            install(&mut loaded, name, module);
        }
        self.module(name)
    }

    /// Forgets the latest version.
    pub(super) async fn roll_module_back(self: &Arc<Self>, name: &str) -> Result<ModuleVersion> {
        let mut loaded = self.modules.latest.lock().await;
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

    pub(super) async fn remove_module(&self, name: &str) -> Result<()> {
        let mut loaded = self.modules.latest.lock().await;
        self.module(name)?;
        self.check_users(name, &[])?;
        self.catalog.cut_module(name, 0)?;
        loaded.remove(name);
        Ok(())
    }

    pub(super) async fn job(self: &Arc<Self>, spec: &StreamSpec) -> Result<Job> {
        self.job_of(spec, self.transform(spec).await?)
    }

    /// With a script that is not saved, in place of the stream's transform.
    pub(super) async fn script_job(
        self: &Arc<Self>,
        spec: &StreamSpec,
        Script { name, text }: Script,
        function: Option<String>,
    ) -> Result<Job> {
        let (module, _) =
            self.compile(&name, self.build_script(&name, name.clone(), text.into()).await?).await?;
        let function = function.as_ref().unwrap_or(&module.functions[0]);
        check_function(&name, &module, function)?;
        self.job_of(spec, module.function(function, spec.settings.clone().unwrap_or_default()))
    }

    fn job_of(&self, spec: &StreamSpec, transform: Arc<dyn Transform>) -> Result<Job> {
        let (decoder, rules) = (self.decoder(spec)?.into(), self.rules(spec)?);
        Ok(Job { decoder, transform, rules, allowance: self.allowance.clone() })
    }

    fn rules(&self, spec: &StreamSpec) -> Result<Rules> {
        let connection = spec.graph.as_deref().map(|name| self.connection(name)).transpose()?;
        Ok(connection.map(|connection| connection.rules).unwrap_or_default().narrowed(&spec.rules))
    }

    async fn transform(self: &Arc<Self>, spec: &StreamSpec) -> Result<Arc<dyn Transform>> {
        let (written, settings) = (
            spec.transform.as_deref().unwrap_or_default(),
            spec.settings.clone().unwrap_or_default(),
        );
        let (name, function) = match written.split_once('.') {
            Some(("builtin", name)) => {
                return builtin::load(name, &settings, &self.rules(spec)?).map_err(Error::invalid);
            }
            Some(parts) => parts,
            None if written.is_empty() => {
                return Err(Error::invalid("the stream has no transform yet; give it one"));
            }
            None => {
                return Err(Error::invalid(format_args!(
                    "write the transform {written} as module.function; `sluicebox module list` shows them"
                )));
            }
        };
        let mut loaded = self.modules.latest.lock().await;
        if !loaded.contains_key(name) {
            let wasm = self.catalog.wasm(name, 0)?.ok_or_else(|| no_module(name))?;
            install(&mut loaded, name, self.compile(name, wasm).await?.0);
        }
        let latest = loaded[name].clone();
        check_function(name, &latest.lock().unwrap(), function)?;
        Ok(Arc::new(Following { latest, function: function.into(), settings }))
    }

    async fn compile(self: &Arc<Self>, name: &str, wasm: Vec<u8>) -> Result<(Module, Vec<u8>)> {
        let (tenant, quotas) = (self.clone(), self.terms.quotas);
        let compiler = Compiler {
            cache: self.data.cache().map_err(anyhow::Error::from)?,
            cache_mib: quotas.storage_mib.min(limits::CACHE_MIB),
            cores: finite(quotas.cores).map(u32::from),
            cpu_seconds: quotas.compile_seconds,
        };
        let limits = Limits {
            time: Duration::from_millis(quotas.guest_time_ms.into()),
            memory_bytes: bytes(quotas.guest_memory_mib),
        };
        self.build(name, move || Ok((tenant.host.sandbox.load(&wasm, &compiler, limits)?, wasm)))
            .await
    }

    async fn build_script(&self, name: &str, file: String, text: Vec<u8>) -> Result<Vec<u8>> {
        self.build(name, move || toolchain::lone_script(&file, text)).await
    }

    /// Most of the work is a child's, so all the time that it takes counts as CPU.
    async fn build<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (_turn, began) = (self.modules.building.lock().await, Instant::now());
        let built = stream::blocking(work).await;
        self.allowance.spend(|spent| spent.cpu_seconds += began.elapsed().as_secs_f64());
        built.map_err(|cause| {
            Error::invalid(format_args!("cannot use the module {name}: {cause:#}"))
        })
    }

    fn check_module_room(&self, name: &str, wasm: &[u8]) -> Result<()> {
        let (quotas, others) = (
            self.terms.quotas,
            self.modules()?.iter().filter(|module| module.name != name).count(),
        );
        if self.is_hosted() && wasm.len() > bytes(quotas.module_mib) {
            Err(Error::quota("module_mib", quotas.module_mib, "Make the module smaller"))
        } else if others >= quotas.modules as usize {
            Err(Error::quota("modules", quotas.modules, "Remove a module"))
        } else if self.catalog.module_bytes()? as usize + wasm.len() > bytes(quotas.storage_mib) {
            Err(Error::quota("storage_mib", quotas.storage_mib, "Remove a module"))
        } else {
            Ok(())
        }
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

fn check_function(name: &str, module: &Module, function: &str) -> Result<()> {
    if module.functions.iter().any(|known| known == function) {
        return Ok(());
    }
    Err(Error::NotFound(format!(
        "the module {name} has no function {function}. It has: {}",
        module.functions.join(", ")
    )))
}

fn no_module(name: &str) -> Error {
    Error::NotFound(format!("there is no module {name}; add it with `sluicebox module upload`"))
}
