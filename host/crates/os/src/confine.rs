//! What keeps a child process to its job: Landlock for files and signals, seccomp for the network
//! and other programs, and the kernel's limits on memory and time.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::process::{Resource, Rlimit, setrlimit};
use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Of the calls that reach past the process, those that Landlock leaves open on some kernels.
const DENIED: &[i64] = &[
    libc::SYS_connect,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_fchmodat,
    libc::SYS_fchownat,
    libc::SYS_io_uring_setup,
    libc::SYS_kill,
    libc::SYS_prlimit64,
    libc::SYS_setrlimit,
    libc::SYS_setxattr,
    libc::SYS_truncate,
    libc::SYS_unshare,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
];

pub struct Cell<'a> {
    /// All that it may read and write.
    pub folder: Option<&'a Path>,
    pub memory_bytes: u64,
    pub cpu_seconds: Option<u64>,
    /// Gives way to the service's own threads.
    pub is_humble: bool,
}

/// This very program again, even if an upgrade has replaced its file, to do one of its hidden
/// commands. It inherits no secret.
pub fn child(command: &str) -> Command {
    let mut child = Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut child, "sluicebox").arg(command).env_clear();
    child
}

/// Why this platform cannot confine a child, if it cannot.
pub fn check() -> Result<()> {
    std::thread::spawn(|| restrict_thread(None)).join().expect("it does not panic")
}

impl Cell<'_> {
    /// Call it before any thread starts. What the platform lacks is left out; [`check`] tells.
    pub fn enter(self) -> Result<()> {
        let limits = [
            (Resource::Data, Some(self.memory_bytes)),
            (Resource::Cpu, self.cpu_seconds),
            (Resource::Core, Some(0)),
        ];
        for (resource, most) in limits {
            let most =
                [most, rustix::process::getrlimit(resource).current].into_iter().flatten().min();
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        if self.is_humble {
            rustix::process::nice(10)?;
        }
        let _ = restrict_thread(self.folder);
        Ok(())
    }
}

/// It also holds for the threads that this one starts.
fn restrict_thread(folder: Option<&Path>) -> Result<()> {
    let files = restrict_files(folder);
    let calls = restrict_calls();
    files.context("Landlock, which needs Linux 5.13 or later, is not available")?;
    calls.context("seccomp is not available")
}

fn restrict_files(folder: Option<&Path>) -> Result<()> {
    let all = AccessFs::from_all(ABI::V6);
    let ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(ABI::V6))?;
    let status = ruleset.create()?.add_rules(path_beneath_rules(folder, all))?.restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel does not enforce it");
    Ok(())
}

fn restrict_calls() -> Result<()> {
    let rule = |argument, test, value: i32| {
        SeccompRule::new(vec![SeccompCondition::new(argument, Dword, test, value as u64)?])
    };
    // It may listen on a Unix stream. A datagram could be sent anywhere without connecting.
    let other_sockets = vec![
        rule(0, SeccompCmpOp::Ne, libc::AF_UNIX)?,
        rule(1, SeccompCmpOp::MaskedEq(libc::SOCK_DGRAM as u64), libc::SOCK_DGRAM)?,
    ];
    let mut denied: BTreeMap<_, _> = DENIED.iter().map(|call| (*call, Vec::new())).collect();
    denied
        .extend([libc::SYS_socket, libc::SYS_socketpair].map(|call| (call, other_sockets.clone())));
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(
        denied,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
