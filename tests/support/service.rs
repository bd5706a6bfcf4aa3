//! A running `sluicebox serve`, and a stream's topic on either broker.

use super::kafka::{KAFKA, Topic};
use super::pulsar::{PULSAR, PulsarTopic};
use super::*;

/// Commands of its world go through it.
pub struct Service {
    pub process: Running,
    pub world: World,
}

impl std::ops::Deref for Service {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Service {
    /// With both brokers as defaults, and the modules `messages` and `guest`.
    pub fn new() -> Self {
        let service = Self::start(
            World::embedded(),
            &["--kafka-bootstrap-servers", KAFKA, "--pulsar-service-url", PULSAR],
        );
        service.sluicebox(&["module", "upload", &wasm("messages")]).succeeds();
        service.sluicebox(&["module", "upload", &wasm("sdk_guest"), "--name", "guest"]).succeeds();
        service
    }

    pub fn start(world: World, more: &[&str]) -> Self {
        let mut process = Running::start(world.command(
            &[&["serve", "--http", "127.0.0.1:0", "--bolt", "127.0.0.1:0"], more].concat(),
        ));
        process.wait_until("it listens", |process| process.output().contains("Token"));
        Self { process, world }
    }

    /// Ends it with this signal.
    pub fn end(self, signal: &str) -> (Finished, World) {
        self.process.signal(signal);
        (self.process.finish(), self.world)
    }

    /// `HTTP` or `Bolt`.
    pub fn address(&self, interface: &str) -> String {
        self.process
            .output()
            .lines()
            .find_map(|line| line.strip_prefix(interface))
            .unwrap()
            .trim()
            .into()
    }

    pub fn token(&self) -> String {
        std::fs::read_to_string(self.path("data/admin.token")).unwrap().trim().into()
    }

    /// With the operator's token. `path` follows `/v1/`.
    pub fn http(&self, method: &str, path: &str, body: Json) -> (u16, Json) {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/v1/{path}", self.address("HTTP")))
            .header("Authorization", format!("Bearer {}", self.token()))
            .body(if body.is_null() { String::new() } else { body.to_string() });
        let mut response = http_client().run(request.unwrap()).unwrap();
        (response.status().as_u16(), response.body_mut().with_config().read_json().unwrap())
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Json) -> Json {
        let (status, answer) = self.http(method, path, body);
        assert_eq!(status, 200, "{method} {path}: {answer}");
        answer
    }

    pub fn ask(&self, statement: &str) -> Finished {
        self.ask_later(statement).finish()
    }

    pub fn ask_later(&self, statement: &str) -> Running {
        Running::start(self.command(&["query", "--json", statement]))
    }

    pub fn status(&self, stream: &str) -> Json {
        self.sluicebox(&["stream", "show", stream, "--json"]).rows().remove(0)
    }

    pub fn running(&self) -> Vec<Json> {
        self.query("SHOW STREAMS").iter().map(|row| row["is running"].clone()).collect()
    }

    #[track_caller]
    pub fn await_payloads(&self, expected: &[&str]) {
        wait_until("the messages are written", || {
            self.payloads().as_array().unwrap().len() >= expected.len()
        });
        assert_eq!(self.payloads(), json!(expected));
    }
}

/// Its stream has its name.
pub enum Feed {
    Kafka(Topic),
    Pulsar(PulsarTopic),
}

impl Feed {
    pub fn kafka() -> Self {
        Self::Kafka(Topic::new(1))
    }

    pub fn pulsar() -> Self {
        Self::Pulsar(PulsarTopic::new(0))
    }

    /// Makers of feeds on each broker, each with a service of its own.
    pub fn both() -> impl Iterator<Item = (Service, fn() -> Self)> {
        [Self::kafka, Self::pulsar].into_iter().map(|make| (Service::new(), make))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Kafka(topic) => &topic.name,
            Self::Pulsar(topic) => &topic.name,
        }
    }

    pub fn url(&self) -> &str {
        match self {
            Self::Kafka(topic) => &topic.url,
            Self::Pulsar(topic) => &topic.url,
        }
    }

    pub fn send(&self, messages: impl IntoIterator<Item = impl ToString>) {
        match self {
            Self::Kafka(topic) => topic.send(0, messages),
            Self::Pulsar(topic) => topic.send("", "NONE", 1, messages),
        }
    }

    /// Puts its name for `@`, and its broker's for `BROKER`.
    pub fn fill(&self, text: &str) -> String {
        text.replace('@', self.name())
            .replace("BROKER", if let Self::Kafka(_) = self { "Kafka" } else { "Pulsar" })
    }
}
