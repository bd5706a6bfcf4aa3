//! What each release stored opens whole, and what a later one stored is refused.

use std::process::Command;

use crate::support::kafka::Topic;
use crate::support::service::Service;
use crate::support::*;

/// Never change a folder of these: users have such files.
pub const RELEASES: [&str; 1] = ["0.2.0"];

fn unpack(release: &str) -> World {
    let world = World::embedded();
    extract(release, "data", &world.path(""), &[]);
    world
}

/// Writes the files that this release's `new` wrote, over those in the folder.
pub fn write_starter(release: &str, language: &str, folder: &str) {
    extract(release, "starters", folder, &["--strip-components=1", "--touch", "common", language]);
}

fn extract(release: &str, name: &str, folder: &str, more: &[&str]) {
    let archive = in_project(&format!("tests/releases/{release}/{name}.tar.gz"));
    let status = Command::new("tar").args(["-xzf", &archive, "-C", folder]).args(more).status();
    assert!(status.unwrap().success());
}

#[test]
fn a_released_transform_runs() {
    for release in RELEASES {
        let world = World::embedded();
        let wasm = in_project(&format!("tests/releases/{release}/messages.wasm"));
        world.run(&world.lines("m", ["one", "two"]), &wasm, &[]).succeeds();
        assert_eq!(world.payloads(), json!(["one", "two"]));
    }
}

#[test]
fn a_released_graph_has_its_data_checkpoints_and_dead_letters() {
    for world in RELEASES.map(unpack) {
        assert_eq!(
            world.value("MATCH (k:Kept)-[b:BEFORE]->(:Kept {id: 2}) RETURN k {.*, flag: b.flag}"),
            json!({"id": 1, "float": 1.5, "text": "é", "list": [1, 2], "flag": true, "span": "P1DT2H",
                "at": "2026-03-09T17:30:00+01:00", "place": "point({x: 1.0, y: 2.0, crs: 'cartesian'})"})
        );
        assert_eq!(world.value("MATCH (f:Filler) RETURN sum(size(f.text))"), 300 * 4096);
        world.sluicebox(&["query", "CREATE (:Kept {id: 1})"]).fails(&["against the constraint"]);

        let letter =
            world.sluicebox(&["dead-letter", "show", "numbers", "2", "--json"]).rows().remove(0);
        assert_eq!(
            (&letter["stage"], &letter["message"]["payload"]["text"]),
            (&json!("decode"), &json!("bad"))
        );
        let grown = world.lines("numbers", ["1", "bad", "2", "3"]);
        world
            .run(&grown, "builtin.cypher", &["--set", "query=CREATE (:Number {n: event})"])
            .succeeds();
        assert_eq!(
            world.value("MATCH (n:Number) WITH n ORDER BY n.n RETURN collect(n.n)"),
            json!([1, 2, 3])
        );
    }
}

#[test]
fn a_released_catalog_has_its_streams_secrets_and_tenants() {
    for world in RELEASES.map(unpack) {
        let (service, topic) = (Service::start(world, &[]), Topic::with(["one"]));
        assert_eq!(service.status("kept")["definition"]["batch_size"], 7);
        assert_eq!(service.sluicebox(&["audit", "--json"]).rows()[0]["action"], "upload module");
        service.sluicebox(&["stream", "alter", "kept", "--topics", &topic.name]).succeeds();
        service.sluicebox(&["stream", "start", "kept"]).succeeds();
        service.await_payloads(&["one"]);

        assert_eq!(service.call("GET", "tenants/acme", Json::Null)["quotas"]["streams"], 3);
        let mut query =
            service.command(&["query", "--json", "MATCH (n) RETURN labels(n) AS labels"]);
        query
            .env("SLUICEBOX_TOKEN", std::fs::read_to_string(service.path("reader.token")).unwrap());
        assert_eq!(Running::start(query).finish().rows(), [json!({"labels": ["Theirs"]})]);
    }
}

#[test]
fn a_later_catalog_and_later_checkpoints_are_refused() {
    let world = unpack(RELEASES[0]);
    let catalog = rusqlite::Connection::open(world.path("data/catalog.db")).unwrap();
    catalog.pragma_update(None, "user_version", 99).unwrap();
    world
        .sluicebox(&["serve", "--http", "127.0.0.1:0", "--bolt", "127.0.0.1:0"])
        .fails(&["catalog.db has format 99", "Upgrade"]);

    world.query("MATCH (g:_SluiceboxGraph) SET g._sluicebox_format = 99");
    world.run(&world.path("numbers"), &wasm("messages"), &[]).fails(&["format 99", "Upgrade"]);
    for action in [&["list", "numbers"][..], &["drop", "numbers", "--all"]] {
        world.sluicebox(&[&["dead-letter"], action].concat()).fails(&["format 99", "Upgrade"]);
    }
}
