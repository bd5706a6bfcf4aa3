//! What Prometheus and a log collector get.

use crate::support::kafka::Topic;
use crate::support::*;

pub fn get(url: &str, token: &str) -> (u16, String) {
    let agent = http_client();
    let mut response =
        agent.get(url).header("Authorization", format!("Bearer {token}")).call().unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

/// Of the series whose line starts with `name`, and has `label`.
pub fn values(page: &str, name: &str, label: &str) -> Vec<f64> {
    let start = format!("sluicebox_{name}{{");
    let lines = page.lines().filter(|line| line.starts_with(&start) && line.contains(label));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn run_shows_its_work_and_its_outage() {
    let mut world = World::neo4j();
    let topic = Topic::new(2);
    let graph = proxy::Gate::to(NEO4J);
    world.to = Some(format!("bolt://{}", graph.address));
    topic.send(0, ["one", "two"]);
    let mut run = world.start(&topic.url, &wasm("messages"), &["--metrics", "127.0.0.1:0"]);
    run.wait_for_log("/metrics");
    let log = run.log();
    let url = log.split_whitespace().find(|word| word.ends_with("/metrics")).unwrap();
    let page = || get(url, "").1;
    let ready = || get(&url.replace("metrics", "readyz"), "").0;
    run.wait_until("it has written", |_| values(&page(), "messages_total", "") == [2.0]);
    run.wait_until("it knows its lag", |_| values(&page(), "lag_messages", "") == [0.0; 2]);
    assert_eq!((values(&page(), "read_bytes_total", ""), ready()), (vec![6.0], 200));
    let spent = ["stage_seconds_total", "transform_cpu_seconds_total", "transform_memory_bytes"]
        .map(|name| values(&page(), name, "").into_iter().filter(|value| *value > 0.0).count());
    assert_eq!(spent, [3, 1, 1]);

    graph.open(false);
    run.wait_until("it waits", |_| ready() == 503);
    assert_eq!(values(&page(), "stream_state", r#"state="waiting""#), [1.0]);
    assert!(values(&page(), "retries_total", "")[0] > 0.0);
    graph.open(true);
    run.wait_until("it goes on", |_| ready() == 200);
}

#[test]
fn the_log_can_be_json() {
    let world = World::embedded();
    let file = world.lines("m", ["no \"JSON\""]);
    let mut command = world.command(&["run", "--from", &file, "--transform", "builtin.cud"]);
    command.env("SLUICEBOX_LOG_FORMAT", "json");
    let log = Running::start(command).finish().fails(&[]).stderr;
    let last = log
        .lines()
        .map(|line| serde_json::from_str::<Json>(line).unwrap())
        .collect::<Vec<_>>()
        .pop()
        .unwrap();
    assert!(last["level"] == "error" && last["message"].as_str().unwrap().contains("line 1"));

    let mut command = world.command(&["run", "--from", &file, "--transform", "builtin.cud"]);
    command.args(["--until-end", "--on-error", "dead-letter"]).env("SLUICEBOX_LOG_FORMAT", "json");
    let log = Running::start(command).finish().succeeds().stderr;
    let mut lines = log.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let letter = lines.find(|line| line["code"] == "dead_letter").unwrap();
    let fields = ["topic", "partition", "offset", "stage"].map(|name| letter[name].clone());
    assert_eq!(json!(fields), json!(["m", 0, 1, "decode"]));
}
