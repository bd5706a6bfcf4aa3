//! How a command runs and how the process ends.

use anyhow::Result;

/// Runs no exit handler of a C library. OpenSSL's and SASL's free what a Kafka client on another
/// thread may still be using, which would crash the process in place of giving its status.
pub fn exit(status: i32) -> ! {
    let _ = std::io::Write::flush(&mut std::io::stdout());
    // SAFETY: it ends the process, and touches no memory.
    unsafe { libc::_exit(status) }
}

/// Whether the reader of our output has gone, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref()
        .is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    // Each running stream keeps two of these threads.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(1 << 16)
        .enable_all()
        .build()?;
    let result = runtime.block_on(command);
    // A call to a broker may still be blocking a thread. Waiting for it could take without end, and
    // it panics if its runtime has gone. The process is about to end anyway.
    std::mem::forget(runtime);
    result
}
