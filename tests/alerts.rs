//! The manual's alert rules, in a real Prometheus that scrapes a service.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use regex_lite::Regex;

use crate::support::kafka::Topic;
use crate::support::service::Service;
use crate::support::*;

struct Prometheus {
    process: Running,
    address: String,
}

impl Prometheus {
    /// It loads the rules twice: as they are written, and as the group `quick`, in which a minute
    /// lasts a second.
    fn watching(service: &Service) -> Self {
        let manual = include_str!("../docs/monitoring.md");
        let mut blocks = manual.split("```yaml").skip(1).map(|rest| rest.split("```").next());
        let scraping = blocks.next().flatten().unwrap();
        let rules = blocks.next().flatten().unwrap();
        let quick = Regex::new(r"(\d)m\b").unwrap().replace_all(rules, "${1}s");
        service.file("sluicebox.rules.yml", rules);
        service.file("quick.rules.yml", quick.replace("name: sluicebox", "name: quick"));
        service.file("sluicebox.token", service.token());
        let scraping = scraping
            .replace("localhost:7480", service.address("HTTP").trim_start_matches("http://"));
        let pace = "global: {scrape_interval: 500ms, evaluation_interval: 500ms}";
        let config = service.file("prometheus.yml", format!("{pace}{scraping}"));

        let unpacked = in_project("target/prometheus/prometheus");
        let mut command =
            Command::new(if Path::new(&unpacked).exists() { &unpacked } else { "prometheus" });
        command.args(["--config.file", &config, "--web.listen-address", "127.0.0.1:0"]);
        command.args(["--storage.tsdb.path", &service.path("prometheus")]);
        let mut process = Running::start(command);
        process.wait_for_log("Server is ready");
        let listening = Regex::new(r#"Listening on".* address=(\S+)"#).unwrap();
        process.wait_until("it listens", |process| listening.is_match(&process.log()));
        let address = listening.captures(&process.log()).unwrap()[1].to_owned();
        Self { process, address }
    }

    fn get(&self, path: &str, query: &str) -> Json {
        let request = http_client().get(format!("http://{}/api/v1/{path}", self.address));
        let answer: Json =
            request.query("query", query).call().unwrap().body_mut().read_json().unwrap();
        assert_eq!(answer["status"], "success", "{answer}\n{}", self.process.log());
        answer["data"].clone()
    }

    /// The labels of each series.
    fn series(&self, query: &str) -> Vec<Json> {
        let found = self.get("query", query);
        found["result"].as_array().unwrap().iter().map(|one| one["metric"].clone()).collect()
    }

    /// Each alert that has fired so far, with its stream.
    fn fired(&self) -> BTreeSet<[String; 2]> {
        let alerts = self.series(r#"last_over_time(ALERTS{alertstate="firing"}[1h])"#);
        let label = |alert: &Json, name: &str| alert[name].as_str().unwrap().to_owned();
        alerts.iter().map(|alert| [label(alert, "alertname"), label(alert, "stream")]).collect()
    }
}

#[test]
fn each_rule_fires_for_its_trouble_and_none_for_a_healthy_stream() {
    let service = Service::start(World::embedded(), &[]);
    let start = |name: &str, query: &str, more: &[&str]| {
        let topic = Topic::with([1]);
        let query = format!("--set=query={query}");
        let create = ["stream", "create", name, "--from", &topic.url, "--start=beginning"];
        service
            .sluicebox(&[&create[..], &["--transform=builtin.cypher", &query], more].concat())
            .succeeds();
        service.sluicebox(&["stream", "start", name]).succeeds();
        topic
    };
    let store = "CREATE (:Seen {n: event})";
    let [healthy, stuck] = ["healthy", "stuck"].map(|name| start(name, store, &[]));
    let lenient = start("lenient", store, &["--on-error=dead-letter"]);
    let slow =
        start("slow", "UNWIND range(1, 2000) AS n WITH sum(n) AS n MERGE (:Sum {n: n})", &[]);

    let prometheus = Prometheus::watching(&service);
    wait_until("it has seen each stream at work", || {
        prometheus.series("sluicebox_messages_total == 1").len() == 4
    });
    assert_eq!(prometheus.fired(), BTreeSet::new());

    stuck.send(0, ["no JSON"]);
    lenient.send(0, ["no JSON"]);
    slow.send(0, 0..110_000);
    let expected = [
        ["MessagesAreSetAside", "lenient"],
        ["StreamFallsBehind", "slow"],
        ["StreamIsStuck", "stuck"],
    ];
    wait_until("three alerts have fired", || {
        healthy.send(0, [1]);
        slow.send(0, 0..1000);
        prometheus.fired().len() >= expected.len()
    });
    assert_eq!(Vec::from_iter(prometheus.fired()), expected);

    let groups = prometheus.get("rules", "")["groups"].clone();
    let rules = groups.as_array().unwrap().iter().flat_map(|group| group["rules"].as_array());
    let health: Vec<_> = rules.flatten().map(|rule| rule["health"].clone()).collect();
    assert_eq!(health, vec!["ok"; 2 * expected.len()]);
}
