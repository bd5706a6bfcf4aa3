//! The README's and the tutorial's commands work as they stand, and the manual's links lead somewhere.

use std::path::Path;
use std::process::Command;

use crate::support::kafka::{KAFKA, Topic};
use crate::support::*;

/// Runs each `sh` block, with our servers for the reader's. A `text` block is a part of what the
/// one before it prints, and a `python` block is the project's transform.
fn follow(page: &str, world: &World, topic: &Topic) {
    let page = std::fs::read_to_string(in_project(page)).unwrap();
    let page = page
        .replace("localhost:9092", KAFKA)
        .replace("localhost:7687", NEO4J)
        .replace("sightings", &topic.name);
    let blocks: Vec<_> =
        page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect();
    let start = |script: &str| {
        let usual = world.plain_command(&[]);
        let mut shell = Command::new("bash");
        let folder = Path::new(usual.get_program()).parent().unwrap().display();
        shell.args(["-e", "-c", script]).current_dir(world.path(""));
        shell.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
        shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        Running::start(shell)
    };
    let mut _service = None;
    for (index, (kind, text)) in blocks.iter().copied().enumerate() {
        let expected =
            blocks.get(index + 1).filter(|next| next.0 == "text").map_or("", |next| next.1.trim());
        match kind {
            // This test is part of one of those.
            "sh" if text.starts_with("make ") => {}
            "sh" if text == "sluicebox serve\n" => {
                let service = start("exec sluicebox serve --http 127.0.0.1:0 --bolt 127.0.0.1:0");
                _service.insert(service).wait_for_log("for the console");
            }
            // These only look, at what a stream does in its own time.
            "sh" if text.starts_with("sluicebox query")
                || text.starts_with("sluicebox stream show") =>
            {
                wait_until(expected, || start(text).finish().succeeds().stdout.contains(expected))
            }
            "sh" => {
                let printed = start(text).finish().succeeds().stdout;
                assert!(printed.contains(expected), "no {expected} in {printed}");
            }
            "python" if index > 0 => _ = world.file("bikes/transform.py", text),
            _ => {}
        }
    }
}

#[test]
fn the_readme_works() {
    let world = World::embedded();
    let topic = Topic::with([r#"{"serial": "K1"}"#]);
    // So that Neo4j is not held while an interpreter is built.
    world
        .test(&world.file("t.py", "from sluicebox import *\n@transform\ndef t(m): pass"), &[], &[])
        .succeeds();
    let neo4j = World::neo4j();
    follow("README.md", &world, &topic);
    assert_eq!((world.count(), neo4j.value("MATCH (b:Bike) RETURN b.serial")), (4, json!("K1")));
}

#[test]
fn the_tutorial_works() {
    let world = World::embedded();
    follow("docs/tutorial.md", &world, &Topic::new(1));
    assert_eq!(world.value("MATCH (:Bike {serial: 'E9'})-->(d) RETURN d.id"), 0);
}

/// Its Kafka has only just started, as a new user's has.
#[test]
fn the_demo_streams_until_it_is_interrupted() {
    let world = World::embedded();
    let mut command = Command::new(in_project("scripts/servers"));
    command
        .args(["with", &in_project("scripts/demo"), &world.path("data")])
        .env("SERVERS", "demo:19192");
    let mut demo = Running::start(command);
    demo.wait_until("it names the console", |demo| demo.output().contains("Console  http://"));
    demo.wait_until("ratings arrive", |_| {
        world.value("MATCH ()-[r:RATED]->() RETURN count(r)") != 0
    });
    demo.interrupt();
    world.sluicebox(&["stream", "list"]).fails(&["no service is running"]);
    assert!(std::net::TcpStream::connect("127.0.0.1:19192").is_err());
}

#[test]
fn every_link_leads_to_its_page_and_heading() {
    let docs = std::fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(|page| in_project(page).into()));
    let link = regex_lite::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for page in pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let leads = match found.get(2) {
                Some(wanted) => std::fs::read_to_string(target).is_ok_and(|text| {
                    text.lines()
                        .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
                }),
                None => target.exists(),
            };
            assert!(leads, "{} in {}", &found[0], page.display());
        }
    }
}
