//! The bounds on size and time that users meet. docs/limits.md lists them for users.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// One line of a file. Brokers bound their own messages.
pub const LINE_BYTES: usize = 16 * MIB;
/// What a Pulsar producer has sent at once, after decompression.
pub const PULSAR_ENTRY_BYTES: usize = 256 * MIB;
/// A batch closes early at this size, so large messages fit a guest's memory.
pub const BATCH_BYTES: usize = 4 * MIB;
/// Messages that wait in memory for earlier ones in other partitions.
pub const MERGE_BYTES: usize = 16 * MIB;
/// Kafka's partitions share this for messages that wait, in memory or in the spill file.
pub const READ_AHEAD_BYTES: usize = 512 * MIB;
/// A partition may pass its share by one message, so many with large messages need a limit too.
pub const SPILL_BYTES: usize = 2048 * MIB;
/// Batches that wait for the transform.
pub const FETCHED_QUEUE_BYTES: usize = 4 * MIB;
/// The instances of one stream's transform.
pub const WORKERS: usize = 16;
/// Transformed batches that wait for the graph.
pub const PREPARED_QUEUE_BYTES: usize = 8 * MIB;
/// Under a backlog, a transaction takes no further batch once it has either of these.
pub const TRANSACTION_BYTES: usize = 26 * MIB;
pub const TRANSACTION_MESSAGES: usize = 200_000;
/// The same for one that is not all at level 2.
pub const UNFOLDED_MESSAGES: usize = 50_000;
/// All that one run of a fold makes and works out, and one answer to its questions. Past either,
/// the graph gets the statements.
pub const FOLD_BYTES: usize = 192 * MIB;
pub const FOLD_ANSWER_BYTES: usize = 32 * MIB;
/// Texts whose level a stream shows, and missing indexes that it names or makes in a session.
pub const SHOWN_PLANS: usize = 50;
pub const NOTICED_INDEXES: usize = 100;
/// Short enough that a frozen host's locks pass to another within a minute.
pub const TRANSACTION_TIME: Duration = Duration::from_secs(45);
/// For a broker or a graph to accept a connection or answer a small request.
pub const CONNECT_TIME: Duration = Duration::from_secs(10);

pub const MODULE_BYTES: usize = 128 * MIB;
/// All of an instance's memories and tables. What the host holds for it is bounded below.
pub const GUEST_MEMORY_MIB: u32 = 256;
/// Wall time for one call, sleep included.
pub const GUEST_TIME_MS: u64 = 5000;
/// The most that a stream's options can raise those two to.
pub const MOST_GUEST_MEMORY_MIB: usize = 4096;
pub const MOST_GUEST_TIME_MS: u64 = 120_000;
/// What one call returns, as the guest encodes it.
pub const GUEST_OUTPUT_BYTES: usize = 32 * MIB;
/// Open WASI streams and timers.
pub const GUEST_HANDLES: usize = 10_000;
pub const GUEST_LOG_LINE_BYTES: usize = 2048;
pub const GUEST_LOG_LINES_PER_SECOND: u32 = 100;

/// Compiled modules that a data folder keeps.
pub const CACHE_MIB: u32 = 2048;
pub const COMPILER_MEMORY_BYTES: u64 = 4096 * MIB as u64;
pub const COMPILER_SECONDS: u32 = 1200;

/// What is kept of a graph's reason for refusing a message, which may quote all of it.
pub const CAUSE_BYTES: usize = 4096;

/// Values in one message or one batch's parameters. A byte of input can be 32 in memory, so a
/// bound on bytes is not enough.
pub const VALUE_COUNT: usize = 2_000_000;
pub const VALUE_DEPTH: usize = 64;

/// One answer of a schema registry, and the schemas that a stream keeps.
pub const SCHEMA_BYTES: u64 = 8 * MIB as u64;
pub const SCHEMAS: usize = 1000;

pub const QUERY_BYTES: usize = MIB;
/// The planner's closer looks take quadratic time, so a longer text gets at most level 1.
pub const ANALYSED_QUERY_BYTES: usize = 32 * 1024;
/// Nesting in a statement that is parsed; each operator in a chain is a level.
pub const QUERY_DEPTH: usize = 200;
/// The texts of the statements whose analysis is kept.
pub const QUERY_CACHE_BYTES: usize = MIB;
/// One Bolt message, in either direction.
pub const BOLT_MESSAGE_BYTES: usize = 256 * MIB;

/// One Bolt message from a client that has not logged in.
pub const BOLT_GREETING_BYTES: usize = 64 * 1024;
/// An HTTP request's body, other than a module.
pub const REQUEST_BYTES: usize = 16 * MIB;
/// For a person's statement, unless they say.
pub const QUERY_TIME_MS: u32 = 60_000;
/// Versions that are kept of a module.
pub const MODULE_VERSIONS: i64 = 10;
/// Versions that are kept of a stream's definition, with the current one.
pub const STREAM_VERSIONS: usize = 20;
/// Lines that are kept of a stream's log.
pub const STREAM_LOG_LINES: usize = 1000;

/// The statements that a check shows of one batch, or a trial in all.
pub const SHOWN_BYTES: usize = 32 * MIB;
/// The latest messages that are shown of a stream's topics, and how long to wait for them.
pub const SAMPLES: usize = 10;
pub const SAMPLING_TIME: Duration = Duration::from_secs(5);
/// A transform's trial: its messages, the time for each of its two halves, the memory and the disk
/// of its graph, and the nodes and the relationships that it shows.
pub const TRIAL_MESSAGES: usize = 100;
pub const TRIAL_TIME: Duration = Duration::from_secs(20);
pub const TRIAL_MIB: u32 = 256;
pub const TRIAL_DRAWN: usize = 2000;

/// Of one hosted tenant: its tokens and its named connections, and the size of each definition.
pub const DEFINITIONS: usize = 100;
pub const DEFINITION_BYTES: usize = 256 * 1024;
/// That a hosted tenant's check holds in memory.
pub const CHECKED_BATCHES: u32 = 10;
/// Entries that are kept of a tenant's audit log.
pub const AUDIT_ENTRIES: i64 = 1_000_000;
/// Open at one interface, of all tenants and of none.
pub const CLIENTS: usize = 10_000;
/// For an HTTP client to send the head of its next request.
pub const IDLE_CLIENT_TIME: Duration = Duration::from_secs(60);
pub const BODY_TIME: Duration = Duration::from_secs(600);
/// For all that a tenant has on brokers and graph servers to be removed.
pub const REMOVAL_TIME: Duration = Duration::from_secs(20);
/// That a backup may hold one embedded graph still.
pub const COPY_TIME: Duration = Duration::from_secs(3600);
/// Results that one Bolt client has not finished reading.
pub const UNREAD_RESULTS: usize = 32;

/// Rows that one clause may hold, and items in a list, on the embedded graph.
pub const EMBEDDED_ROWS: usize = 10_000_000;
/// One text that a statement builds on the embedded graph.
pub const EMBEDDED_TEXT_BYTES: usize = 64 * MIB;
/// Clauses and pattern elements that one statement searches on the embedded graph.
pub const EMBEDDED_SEARCH_STEPS: usize = 10_000;
