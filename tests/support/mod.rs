//! A scratch folder, a graph, and the binary.

pub mod kafka;
pub mod process;
pub mod proxy;
pub mod pulsar;
pub mod registry;
pub mod service;

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

pub use process::{Finished, Running};
pub use serde_json::{Value as Json, json};

pub const NEO4J: &str = "127.0.0.1:17687";
pub const WIPE: &str = "MATCH (n) DETACH DELETE n";
/// From the warning that a batch failed as a whole, and passed in parts. Many tests look for its
/// absence, and one for its presence, which keeps these words true.
pub const FAILED_TOGETHER: &str = "smaller steps";
pub const PASSWORD: &str = "sluice-secret";

pub struct World {
    folder: tempfile::TempDir,
    pub to: Option<String>,
    /// A lock on the server, which also keeps out other runs of the tests.
    _neo4j: Option<File>,
}

impl World {
    pub fn embedded() -> Self {
        let world = Self { folder: tempfile::tempdir().unwrap(), to: None, _neo4j: None };
        // Tests share compiled modules, which keeps them quick.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        std::fs::create_dir_all(&cache).unwrap();
        std::fs::create_dir(world.path("data")).unwrap();
        std::os::unix::fs::symlink(cache, world.path("data/cache")).unwrap();
        world
    }

    /// An empty Neo4j 2026.08. It has one database, so tests take turns.
    pub fn neo4j() -> Self {
        Self::server("neo4j", NEO4J, "MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS")
    }

    pub fn neo4j_5() -> Self {
        Self::server("neo4j5", "127.0.0.1:17685", WIPE)
    }

    pub fn neo4j_4() -> Self {
        Self::server("neo4j4", "127.0.0.1:17684", WIPE)
    }

    fn server(name: &str, address: &str, wipe: &str) -> Self {
        let turn = File::create(in_project(&format!("target/servers/{name}/lock"))).unwrap();
        turn.lock().unwrap();
        let world = Self {
            to: Some(format!("neo4j://neo4j@{address}/neo4j")),
            _neo4j: Some(turn),
            ..Self::embedded()
        };
        world.query(wipe);
        for kind in [("CONSTRAINTS", "CONSTRAINT"), ("INDEXES", "INDEX")] {
            for row in world
                .query(&format!("SHOW {}", kind.0))
                .iter()
                .filter(|row| row["type"] != "LOOKUP")
            {
                world.query(&format!("DROP {} `{}`", kind.1, row["name"].as_str().unwrap()));
            }
        }
        world
    }

    pub fn both() -> impl Iterator<Item = Self> {
        [Self::embedded, Self::neo4j].into_iter().map(|make| make())
    }

    /// The embedded graph, and each version of Neo4j.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::embedded, Self::neo4j, Self::neo4j_5, Self::neo4j_4].into_iter().map(|make| make())
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn lines(&self, name: &str, lines: impl IntoIterator<Item = impl ToString>) -> String {
        self.file(name, lines.into_iter().map(|line| line.to_string() + "\n").collect::<String>())
    }

    /// With this world's graph, for the commands that take one.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.plain_command(arguments);
        if let (Some(to), ["run" | "query" | "dead-letter", ..] | ["stream", "seek" | "skip", ..]) =
            (&self.to, arguments)
        {
            command.args(["--to", to]);
        }
        command
    }

    pub fn plain_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command
            .args(arguments)
            .env("SLUICEBOX_DATA", self.path("data"))
            .env("SLUICEBOX_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools"))
            .env("SLUICEBOX_GRAPH_PASSWORD", PASSWORD);

        command
    }

    pub fn sluicebox(&self, arguments: &[&str]) -> Finished {
        Running::start(self.command(arguments)).finish()
    }

    /// `run`, in the background, from the beginning.
    pub fn start(&self, from: &str, transform: &str, more: &[&str]) -> Running {
        Running::start(
            self.command(
                &[&["run", "--from", from, "--transform", transform, "--start", "beginning"], more]
                    .concat(),
            ),
        )
    }

    /// Keeps the embedded graph's process up between commands.
    pub fn hold(&self) -> Option<Running> {
        self.to.is_none().then(|| {
            let mut holder =
                self.start(&self.file("empty", ""), "builtin.cypher", &["--set", "query=RETURN 1"]);
            holder.wait_for_log("waiting for more lines");
            holder
        })
    }

    /// `run`, from the beginning to the end.
    pub fn run(&self, from: &str, transform: &str, more: &[&str]) -> Finished {
        self.start(from, transform, &[more, &["--until-end"]].concat()).finish()
    }

    /// Leaves it to the binary where to start.
    pub fn run_by_default(&self, from: &str, more: &[&str]) -> Finished {
        self.sluicebox(
            &[&["run", "--from", from, "--transform", &wasm("messages"), "--until-end"], more]
                .concat(),
        )
    }

    /// `test`, on these messages.
    pub fn test(&self, transform: &str, messages: &[&str], more: &[&str]) -> Finished {
        self.sluicebox(
            &[&["test", transform, "--json", "--input", &self.lines("input", messages)], more]
                .concat(),
        )
    }

    #[track_caller]
    pub fn query(&self, statement: &str) -> Vec<Json> {
        self.sluicebox(&["query", "--json", statement]).rows()
    }

    /// The only value of the only row.
    #[track_caller]
    pub fn value(&self, statement: &str) -> Json {
        self.query(statement)[0].as_object().unwrap().values().next().unwrap().clone()
    }

    pub fn count(&self) -> u64 {
        self.value("MATCH (n) RETURN count(n)").as_u64().unwrap()
    }

    /// The payloads that the `messages` example wrote, sorted.
    pub fn payloads(&self) -> Json {
        self.value("MATCH (m:MESSAGE) WITH m ORDER BY m.payload RETURN collect(m.payload)")
    }
}

pub fn binary() -> String {
    std::env::var("SLUICEBOX_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_sluicebox").into())
}

/// A number from the environment, for a longer or another run of a random test.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub fn wasm(name: &str) -> String {
    let path = format!("{}/../target/wasm32-wasip2/wasm/{name}.wasm", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "run `make transforms test-guests` first");
    path
}

/// Runs a script in clients/, which must succeed, and gives its output.
pub fn python(script: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, input.as_bytes()).unwrap();
    let output = client(script).args(arguments).stdin(file.reopen().unwrap()).output().unwrap();
    assert!(
        output.status.success(),
        "{script} {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Confluent's serializers need a later Protobuf than GQLAlchemy allows, so they are kept apart.
pub fn client(script: &str) -> Command {
    let environment = if script == "serialize.py" { "target/venv" } else { "target/clients" };
    let mut command = Command::new("timeout");
    command.args([
        "600",
        &in_project(&format!("{environment}/bin/python")),
        &in_project(&format!("tests/clients/{script}")),
    ]);
    command
}

/// It takes any status as an answer.
pub fn http_client() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

pub fn in_project(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// One of the keys, certificates and tokens that scripts/servers makes.
pub fn credential(name: &str) -> String {
    in_project(&format!("target/servers/secrets/{name}"))
}

/// A function in guests/sdk.
pub fn guest(function: &str) -> String {
    format!("{}:{function}", wasm("sdk_guest"))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline =
        Instant::now() + Duration::from_millis(setting("SLUICEBOX_TEST_PATIENCE_MS", 400_000));
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
