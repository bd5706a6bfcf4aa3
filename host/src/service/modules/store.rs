//! Uploaded modules, and their versions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::hot_reload::Latest;
use crate::catalog::ModuleVersion;
use crate::sandbox::{Compiler, Limits, Module, Sandbox};
use crate::service::error::{Error, Result};
use crate::service::precondition::Precondition;
use crate::service::scope::Scope;
use crate::service::settings::{bytes, finite};
use crate::text::advice::NextStep;
use crate::toolchain::{self, Script};
use crate::{limits, stream};

/// Says which streams depend on a module.
pub trait ModuleUsers {
    /// Each running stream's name, with its transform as `module.function`.
    fn running_transforms(&self) -> Vec<(String, String)>;
}

pub struct Modules {
    scope: Arc<Scope>,
    sandbox: Arc<Sandbox>,
    /// The modules compiled since the tenant was opened. Its lock also serializes changes to modules.
    latest: tokio::sync::Mutex<HashMap<String, Latest>>,
    /// A tenant builds one module at a time.
    building: tokio::sync::Mutex<()>,
}

impl Modules {
    pub fn new(scope: Arc<Scope>, sandbox: Arc<Sandbox>) -> Self {
        Self { scope, sandbox, latest: Default::default(), building: Default::default() }
    }

    /// A hosted tenant's quotas on its transforms.
    pub fn sandbox_quota(&self) -> Option<Limits> {
        let quotas = self.scope.settings.quotas;
        self.scope.is_hosted().then(|| Limits {
            time: Duration::from_millis(quotas.guest_time_ms.into()),
            memory_bytes: bytes(quotas.guest_memory_mib),
        })
    }

    pub fn list(&self) -> Result<Vec<ModuleVersion>> {
        Ok(self.scope.catalog.modules()?)
    }

    pub fn get(&self, name: &str) -> Result<ModuleVersion> {
        Ok(self.versions(name)?.swap_remove(0))
    }

    /// At least one version, the latest first.
    pub fn versions(&self, name: &str) -> Result<Vec<ModuleVersion>> {
        let mut versions = self.scope.catalog.module_versions()?;
        versions.retain(|module| module.name == name);
        if versions.is_empty() { Err(no_module(name)) } else { Ok(versions) }
    }

    pub fn script(&self, name: &str) -> Result<Option<Script>> {
        Ok(toolchain::script_of(&self.scope.catalog.wasm(name, 0)?.ok_or_else(|| no_module(name))?))
    }

    /// The same bytes again make no new version. Nor does an upload that is `abandoned` before its
    /// build has ended.
    pub async fn upload(
        &self,
        name: &str,
        script: Option<String>,
        content: Vec<u8>,
        users: &impl ModuleUsers,
        precondition: &Precondition,
        abandoned: &CancellationToken,
    ) -> Result<ModuleVersion> {
        if name == "builtin"
            || !(1..=200).contains(&name.len())
            || name.contains(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
        {
            return Err(Error::invalid(
                "a module's name has letters, digits, `_` and `-`, and is not `builtin`; give it another --name",
            ));
        }
        let wasm = match script {
            Some(file) => self.build_script(name, file, content).await?,
            None => content,
        };
        self.check_module_room(name, &wasm)?;
        let (module, wasm) = self.compile(name, wasm).await?;
        let mut loaded = self.latest.lock().await;
        if abandoned.is_cancelled() {
            return Err(Error::invalid("the upload was cancelled"));
        }
        self.check_module(name, precondition)?;
        if self.scope.catalog.wasm(name, 0)?.as_ref() != Some(&wasm) {
            self.check_module_room(name, &wasm)?;
            check_users(users, name, &module.functions)?;
            self.scope.catalog.push_module(name, &module.functions, &wasm)?;
            install(&mut loaded, name, module);
        }
        self.get(name)
    }

    /// Forgets the latest version.
    pub async fn roll_back(
        &self,
        name: &str,
        users: &impl ModuleUsers,
        precondition: &Precondition,
    ) -> Result<ModuleVersion> {
        let mut loaded = self.latest.lock().await;
        self.check_module(name, precondition)?;
        let latest = self.get(name)?;
        let wasm = self.scope.catalog.wasm(name, 1)?.ok_or_else(|| {
            Error::Conflict(format!(
                "the module {name} has no earlier version; upload the one that you want"
            ))
        })?;
        let (module, _) = self.compile(name, wasm).await?;
        check_users(users, name, &module.functions)?;
        self.scope.catalog.cut_module(name, latest.version)?;
        install(&mut loaded, name, module);
        self.get(name)
    }

    pub async fn remove(
        &self,
        name: &str,
        users: &impl ModuleUsers,
        precondition: &Precondition,
    ) -> Result<()> {
        let mut loaded = self.latest.lock().await;
        self.check_module(name, precondition)?;
        self.get(name)?;
        check_users(users, name, &[])?;
        self.scope.catalog.cut_module(name, 0)?;
        loaded.remove(name);
        Ok(())
    }

    /// Compiles the module, unless that was done since the tenant was opened.
    pub async fn latest(&self, name: &str) -> Result<Latest> {
        let mut loaded = self.latest.lock().await;
        if !loaded.contains_key(name) {
            let wasm = self.scope.catalog.wasm(name, 0)?.ok_or_else(|| no_module(name))?;
            install(&mut loaded, name, self.compile(name, wasm).await?.0);
        }
        Ok(loaded[name].clone())
    }

    pub async fn compile(&self, name: &str, wasm: Vec<u8>) -> Result<(Module, Vec<u8>)> {
        let sandbox = self.sandbox.clone();
        let quotas = self.scope.settings.quotas;
        let compiler = Compiler {
            cache: self.scope.data.cache().map_err(anyhow::Error::from)?,
            cache_mib: quotas.storage_mib.min(limits::CACHE_MIB),
            cores: finite(quotas.cores).map(u32::from),
            cpu_seconds: quotas.compile_seconds,
        };
        // Listing its functions runs its start, which a stream may allow more than the usual memory.
        let most = Limits { memory_bytes: Limits::MOST.memory_bytes, ..Limits::DEFAULT };
        let limits = self.sandbox_quota().unwrap_or(most);
        self.build(name, move || Ok((sandbox.load(&wasm, &compiler, limits)?, wasm))).await
    }

    pub async fn build_script(&self, name: &str, file: String, text: Vec<u8>) -> Result<Vec<u8>> {
        self.build(name, move || toolchain::lone_script(&file, text)).await
    }

    /// Most of the work is a child's, so all the time that it takes counts as CPU.
    async fn build<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let _guard = self.building.lock().await;
        let began = Instant::now();
        let built = stream::blocking(work).await;
        self.scope.allowance.spend(|spent| spent.cpu_seconds += began.elapsed().as_secs_f64());
        built.map_err(|cause| {
            Error::invalid(format_args!("cannot use the module {name}: {cause:#}"))
        })
    }

    fn check_module(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let latest = self.list()?.into_iter().find(|module| module.name == name);
        precondition.check("module", name, latest.as_ref().map(|latest| &*latest.revision))
    }

    fn check_module_room(&self, name: &str, wasm: &[u8]) -> Result<()> {
        let quotas = self.scope.settings.quotas;
        let others = self.list()?.iter().filter(|module| module.name != name).count();
        if self.scope.is_hosted() && wasm.len() > bytes(quotas.module_mib) {
            Err(Error::quota("module_mib", quotas.module_mib, "Make the module smaller"))
        } else if others >= quotas.modules as usize {
            Err(Error::quota("modules", quotas.modules, "Remove a module"))
        } else if self.scope.catalog.module_bytes()? as usize + wasm.len()
            > bytes(quotas.storage_mib)
        {
            Err(Error::quota("storage_mib", quotas.storage_mib, "Remove a module"))
        } else {
            Ok(())
        }
    }
}

/// Fails if a running stream uses a function of the module that is not among `functions`.
fn check_users(users: &impl ModuleUsers, module: &str, functions: &[String]) -> Result<()> {
    for (stream, transform) in users.running_transforms() {
        if let Some((used, function)) = transform.split_once('.')
            && used == module
            && !functions.iter().any(|kept| kept == function)
        {
            return Err(Error::Conflict(format!(
                "stream {stream} is running {module}.{function}, which would be gone. Stop or alter it first"
            )));
        }
    }
    Ok(())
}

fn install(loaded: &mut HashMap<String, Latest>, name: &str, module: Module) {
    let module = Arc::new(module);
    *loaded.entry(name.into()).or_insert_with(|| Arc::new(module.clone().into())).lock().unwrap() =
        module.clone();
}

fn no_module(name: &str) -> Error {
    Error::not_found(format!("there is no module {name}"), NextStep::UploadModule)
}
