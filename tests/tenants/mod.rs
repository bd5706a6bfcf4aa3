//! Tenants cannot see, starve or break each other.

mod access;
mod guards;
mod life;
mod secrets;

use crate::support::kafka::{KAFKA, Topic};
use crate::support::service::Service;
use crate::support::*;

const STORE: &str = "query=CREATE (:Seen {n: event})";

/// One token's view of a service.
#[derive(Clone)]
struct User {
    url: String,
    bolt: String,
    token: String,
    /// The tenant that it asks for.
    visits: Option<&'static str>,
}

impl User {
    fn operator(service: &Service) -> Self {
        Self {
            url: service.address("HTTP"),
            bolt: service.address("Bolt"),
            token: service.token(),
            visits: None,
        }
    }

    fn visiting(&self, tenant: &'static str) -> Self {
        Self { visits: Some(tenant), ..self.clone() }
    }

    /// The same token, at a service that was started again.
    fn at(&self, service: &Service) -> Self {
        Self { token: self.token.clone(), visits: self.visits, ..Self::operator(service) }
    }

    /// Gives its administrator, `boss`. It may reach Kafka.
    fn host(&self, tenant: &'static str, more: &[&str]) -> Self {
        self.run(&[&["tenant", "create", tenant, "--allow", KAFKA], more].concat()).succeeds();
        self.visiting(tenant).issue("boss", "administer", &[])
    }

    fn issue(&self, name: &str, role: &str, more: &[&str]) -> Self {
        let issued =
            self.run(&[&["token", "create", name, "--role", role], more].concat()).succeeds();
        Self { token: issued.stdout.trim().into(), visits: None, ..self.clone() }
    }

    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(binary());
        command.args(arguments).env("SLUICEBOX_URL", &self.url).env("SLUICEBOX_TOKEN", &self.token);
        command
            .env("SLUICEBOX_GRAPH_PASSWORD", PASSWORD)
            .envs(self.visits.map(|name| ("SLUICEBOX_TENANT", name)));
        command
    }

    fn run(&self, arguments: &[&str]) -> Finished {
        Running::start(self.command(arguments)).finish()
    }

    #[track_caller]
    fn rows(&self, arguments: &[&str]) -> Vec<Json> {
        self.run(&[arguments, &["--json"]].concat()).rows()
    }

    fn ask(&self, statement: &str) -> Finished {
        self.run(&["query", "--json", statement])
    }

    fn http(&self, method: &str, path: &str, body: &str) -> (u16, Json) {
        let agent = http_client();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self
            .visits
            .iter()
            .fold(request, |request, name| request.header("Sluicebox-Tenant", *name));
        let request = request.header("Authorization", format!("Bearer {}", self.token));
        let mut response = agent.run(request.body(body).unwrap()).unwrap();
        (response.status().as_u16(), response.body_mut().read_json().unwrap())
    }

    /// As tests/clients/ask.py takes them.
    fn over_bolt(&self, statements: &[&str]) -> Vec<Json> {
        let lines: String = statements
            .iter()
            .map(|text| json!([self.token, self.visits, text]).to_string() + "\n")
            .collect();
        python("ask.py", &[&self.bolt], &lines)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn create(&self, stream: &str, from: &str, more: &[&str]) -> Finished {
        let transform = if more.contains(&"--transform") {
            &[][..]
        } else {
            &["--transform", "builtin.cypher", "--set", STORE]
        };
        self.run(
            &[
                &["stream", "create", stream, "--from", from, "--start", "beginning"],
                transform,
                more,
            ]
            .concat(),
        )
    }

    #[track_caller]
    fn start(&self, stream: &str, from: &str, more: &[&str]) {
        self.create(stream, from, more).succeeds();
        self.run(&["stream", "start", stream]).succeeds();
    }

    #[track_caller]
    fn status(&self, stream: &str) -> Json {
        let listed = self.rows(&["stream", "list"]);
        listed.into_iter().find(|status| status["name"] == stream).unwrap()
    }

    /// Gives the stream's error.
    #[track_caller]
    fn await_state(&self, stream: &str, state: &str) -> String {
        wait_until(state, || self.status(stream)["state"] == state);
        self.status(stream)["error"].as_str().unwrap_or_default().into()
    }

    #[track_caller]
    fn seen(&self) -> u64 {
        self.ask("MATCH (s:Seen) RETURN count(s) AS n").rows()[0]["n"].as_u64().unwrap()
    }

    #[track_caller]
    fn await_seen(&self, count: u64) {
        wait_until("the messages are written", || self.seen() >= count);
        assert_eq!(self.seen(), count);
    }
}

fn hosting() -> (Service, User) {
    let service = Service::start(World::embedded(), &[]);
    let operator = User::operator(&service);
    (service, operator)
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in {}", text.to_string());
}
