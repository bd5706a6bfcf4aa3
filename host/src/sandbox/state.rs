//! All that an instance can reach: the host's side of its imports, and its limits.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime::{Engine, ResourceLimiter, Result, StoreContextMut};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock::Host as _;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::bindings::{Guest, host};
use super::{Attachments, Function, Limits, log};
use crate::limits;
use crate::quota::allowance::thread_cpu;
use crate::transform::Settings;
use crate::value::Value;

/// A limit that ended a call.
#[derive(Debug, thiserror::Error)]
pub enum Breach {
    #[error("ran past its time limit of {} ms. Look for an endless loop, or raise --transform-timeout or the tenant's quota", .0.as_millis())]
    Time(Duration),
    #[error("tried to sleep past its time limit of {} ms. Remove the wait, or raise --transform-timeout or the tenant's quota", .0.as_millis())]
    Sleep(Duration),
    #[error("grew past its memory limit of {} MiB. Keep less in memory, or raise --transform-memory or the tenant's quota", .0 / limits::MIB)]
    Memory(usize),
}

/// The guest ended the call itself, for this reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GaveUp(pub String);

pub struct State {
    attachments: Arc<Attachments>,
    wasi: WasiCtx,
    handles: ResourceTable,
    settings: Settings,
    limits: Limits,
    pub memory_bytes: usize,
    /// The thread's CPU time as the call began. Going by that, no message is blamed for a frozen
    /// host or a busy neighbour.
    began: Duration,
    slept: Duration,
    log: log::Log,
    stdout: log::Pipe,
    pub stderr: log::Pipe,
    /// The message that the guest last said it was working on.
    pub working_on: Option<usize>,
    pub stop: CancellationToken,
}

impl State {
    pub fn new(function: &Function) -> Self {
        let stdout = function.log.pipe();
        let stderr = function.log.pipe();
        // The builder starts with no file, environment, argument or network address.
        let wasi = WasiCtx::builder()
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(limits::MIB as u64)
            .build();
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(limits::GUEST_HANDLES);
        Self {
            attachments: function.module.attachments.clone(),
            wasi,
            handles,
            settings: function.settings.clone(),
            limits: function.module.limits,
            memory_bytes: 0,
            began: Duration::ZERO,
            slept: Duration::ZERO,
            log: function.log.clone(),
            stdout,
            stderr,
            working_on: None,
            stop: CancellationToken::new(),
        }
    }

    pub fn begin_call(&mut self) {
        self.began = thread_cpu();
        self.slept = Duration::ZERO;
        self.working_on = None;
        self.stderr.take_tail();
    }

    pub fn end_call(&mut self) {
        self.stdout.end_line();
        self.stderr.end_line();
    }

    /// Fails if the call is not to go on.
    pub fn check_call(&self) -> Result<()> {
        wasmtime::ensure!(!self.stop.is_cancelled(), "its stream has stopped");
        if self.has_time() { Ok(()) } else { Err(Breach::Time(self.limits.time).into()) }
    }

    fn has_time(&self) -> bool {
        thread_cpu() - self.began + self.slept < self.limits.time
    }

    /// Timers are all that a guest can wait for, and no tick interrupts a wait. So each is paid
    /// for in advance.
    fn timer(&mut self, nanos: u64) -> Result<(Resource<DynPollable>,)> {
        self.slept += Duration::from_nanos(nanos);
        if !self.has_time() {
            return Err(Breach::Sleep(self.limits.time).into());
        }
        Ok((self.clocks().subscribe_duration(nanos)?,))
    }

    /// A component may have many memories and tables, so the limit is on their sum.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        if self.memory_bytes <= self.limits.memory_bytes {
            Ok(true)
        } else {
            Err(Breach::Memory(self.limits.memory_bytes).into())
        }
    }
}

pub fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    Guest::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;

    // This replaces the whole interface, so it must name the version that was just added.
    let mut clock = linker.allow_shadowing(true).instance("wasi:clocks/monotonic-clock@0.2.12")?;
    type Call<'a> = StoreContextMut<'a, State>;
    clock.func_wrap("now", |mut call: Call, ()| Ok((call.data_mut().clocks().now()?,)))?;
    clock.func_wrap("resolution", |mut call: Call, ()| {
        Ok((call.data_mut().clocks().resolution()?,))
    })?;
    clock
        .func_wrap("subscribe-duration", |mut call: Call, (nanos,)| call.data_mut().timer(nanos))?;
    clock.func_wrap("subscribe-instant", |mut call: Call, (instant,): (u64,)| {
        let now = call.data_mut().clocks().now()?;
        call.data_mut().timer(instant.saturating_sub(now))
    })?;
    Ok(linker)
}

impl host::Host for State {
    fn settings(&mut self) -> Vec<(String, String)> {
        self.settings.clone().into_iter().collect()
    }

    fn log(&mut self, level: host::Level, line: String) {
        self.log.write(level, &line);
    }

    fn working_on(&mut self, message: u32) {
        self.working_on = Some(message as usize);
    }

    fn give_up(&mut self, reason: String) -> Result<()> {
        Err(GaveUp(reason).into())
    }

    fn read_json(&mut self, json: Vec<u8>) -> std::result::Result<Vec<u8>, String> {
        Value::from_json(&json, None).map(|value| value.to_postcard())
    }

    fn attachments(&mut self) -> Vec<String> {
        self.attachments.0.iter().map(|(name, _)| name.clone()).collect()
    }

    fn attachment(&mut self, index: u32) -> Vec<u8> {
        self.attachments
            .0
            .get(index as usize)
            .map(|(_, content)| content.clone())
            .unwrap_or_default()
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    /// Each memory reserves 4 GiB of the host's address space, however small it is.
    fn memories(&self) -> usize {
        8
    }

    fn tables(&self) -> usize {
        100
    }

    fn instances(&self) -> usize {
        500
    }
}
