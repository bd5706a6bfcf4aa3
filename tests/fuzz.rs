//! Seeded mutations of good input, for each parser that we wrote. None may panic or hang.
//! `SLUICEBOX_TEST_CASES` and `SLUICEBOX_TEST_SEED` make the runs longer and different.

use std::io::{Read, Write};
use std::net::TcpStream;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::service::Service;
use crate::support::*;

const CYPHER: [&str; 3] = [
    include_str!("cypher/writes.cypher"),
    include_str!("cypher/reads.cypher"),
    include_str!("cypher/expressions.cypher"),
];

/// Each is one of the samples with a few items cut, repeated, or taken from `spare` or another.
fn mutations<T: Clone>(samples: &[Vec<T>], spare: &[T]) -> Vec<Vec<T>> {
    let mut random = StdRng::seed_from_u64(setting("SLUICEBOX_TEST_SEED", 1));
    let mutate = |_| {
        let mut items = samples.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..=items.len());
            let end = (start + random.random_range(0..3)).min(items.len());
            let new = match random.random_range(0..20) {
                0 => (0..random.random_range(2..400))
                    .flat_map(|_| items[start..end].to_vec())
                    .collect(),
                1..5 => Vec::new(),
                5..12 => vec![spare.choose(&mut random).unwrap().clone()],
                _ => Vec::from_iter(
                    samples.choose(&mut random).unwrap().choose(&mut random).cloned(),
                ),
            };
            items.splice(start..end, new);
        }
        items
    };
    (0..setting("SLUICEBOX_TEST_CASES", 500)).map(mutate).collect()
}

fn texts<'a>(samples: impl Iterator<Item = &'a str>) -> Vec<String> {
    let samples: Vec<Vec<_>> = samples
        .map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()).collect())
        .collect();
    let spare = [
        "(",
        ")",
        "[",
        "{",
        "}",
        "'",
        "`",
        "\\",
        "\\u",
        "$",
        "$a ",
        "/*",
        "//",
        "\n",
        "\0",
        "é",
        "😀",
        "-",
        "..",
        "0x",
        "1e999 ",
        "9223372036854775807 ",
        "null ",
        ";",
        "*",
    ];
    mutations(&samples, &spare).iter().map(|words| words.concat()).collect()
}

fn bytes(samples: &[&[u8]]) -> Vec<Vec<u8>> {
    mutations(
        &Vec::from_iter(samples.iter().map(|sample| sample.to_vec())),
        &Vec::from_iter(0..=255),
    )
}

#[track_caller]
fn assert_calm(ended: Finished) {
    let log = ended.succeeds().stderr;
    assert!(!log.contains("panicked") && !log.contains("trying again"), "{log}");
}

/// Dead letters let one process meet them all.
fn run_all(transform: &str, messages: impl Iterator<Item = String>, more: &[&str]) {
    let world = World::embedded();
    let options = [&["--on-error", "dead-letter", "--dead-letter-limit", "0"], more].concat();
    assert_calm(world.run(&world.lines("m", messages), transform, &options));
}

#[test]
fn the_planners_reading_of_cypher() {
    let lines = CYPHER
        .iter()
        .flat_map(|file| file.lines())
        .filter(|line| !line.is_empty() && !line.starts_with("//"));
    let samples: Vec<_> = lines
        .flat_map(|line| line.split("; "))
        .map(|text| {
            if text.contains("RETURN") || text.contains("(:") || text.contains("MATCH") {
                text.into()
            } else {
                format!("MERGE (n:N {{id: $a}}) SET n.v = {text}")
            }
        })
        .collect();
    let messages = texts(samples.iter().map(String::as_str))
        .into_iter()
        .map(|query| json!({"query": query, "parameters": {"a": 1}}).to_string());
    run_all(&wasm("statements"), messages, &["--level", "2", "--batch-size", "5"]);
}

#[test]
fn what_a_guest_returns() {
    let sample = b"\x05\x01\x06\x02\x04\x01a\x05\x08\x01\x01\x02\x7f\x03\0\0\0\0\0\0\xf0\x3f\x08\x02\x0a\x02\x04\x0c\x02\x01\x02\x0e\x02\x02\x02\x02\x0d\x02\x01\x03UTC\x04\x01b\x11\x09{\"x\":[1]}";
    let hex = |bytes: Vec<u8>| {
        format!("hex {}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    };
    World::embedded().test(&wasm("raw_guest"), &[&hex(sample.into())], &[]).succeeds();
    run_all(&wasm("raw_guest"), bytes(&[sample]).into_iter().map(hex), &["--batch-size", "1"]);
}

#[test]
fn stream_statements() {
    let service = Service::start(World::embedded(), &[]);
    // A draft is not connected, and with no TOPICS nothing else is, so no mutation is dialled.
    let samples = [
        "CREATE KAFKA STREAM IF NOT EXISTS s TRANSFORM a.b CONSUMER_GROUP g-1 BATCH_SIZE 0x10 CONFIGS {'a': $a} DRAFT",
        "ALTER STREAM IF EXISTS `s` ON ERROR DEAD_LETTER DEAD_LETTER_LIMIT 0 DELIVERY AT LEAST ONCE SETTINGS {'k': 'v'}",
        "START STREAM s BATCH_LIMIT 1 TIMEOUT 1",
        "DROP STREAM IF EXISTS s",
        "STOP ALL STREAMS",
        "CALL mg.kafka_stream_info('é') YIELD topics AS t, configs WITH t RETURN t",
        "CALL mg.transformations() YIELD * RETURN name ORDER BY name",
    ];
    let agent = http_client();
    let url = service.address("HTTP") + "/v1/query";
    let token = format!("Bearer {}", service.token());
    for statement in texts(samples.into_iter()) {
        let answer = agent
            .post(&url)
            .header("Authorization", &token)
            .send_json(json!({"statement": statement, "parameters": {"a": "x"}}));
        assert_ne!(answer.unwrap().status(), 500, "{statement}");
    }
    assert_calm(service.end("INT").0);
}

#[test]
fn bolt() {
    const RECORD: u8 = 0x71;
    let service = Service::start(World::embedded(), &[]);
    let chunk = |body: &[u8]| [&(body.len() as u16).to_be_bytes(), body, &[0, 0]].concat();
    let logon = [
        &b"\xb1\x6a\xa2\x86scheme\x85basic\x8bcredentials\xd0"[..],
        &[service.token().len() as u8],
        service.token().as_bytes(),
    ]
    .concat();
    let greeting = [
        &b"\x60\x60\xb0\x17\0\0\x02\x05\0\0\0\0\0\0\0\0\0\0\0\0"[..],
        &chunk(b"\xb1\x01\xa0"),
        &chunk(&logon),
    ]
    .concat();
    let run = b"\xb3\x10\x89RETURN $a\xa1\x81a\x97\xc1\0\0\0\0\0\0\0\0\xcc\x01x\xb1\x44\x01\xb3\x69\x01\x01\x83UTC\xb4\x45\x01\x01\x01\x01\xb2\x54\x01\x01\xb3\x49\x01\x01\x01\xa0";
    let pull = b"\xb1\x3f\xa1\x81n\xff";
    let address = service.address("Bolt");
    // Gives the tags of the answers, of which each request has one that is no record.
    let talk = |request: &[u8]| {
        let mut socket = TcpStream::connect(address.rsplit('/').next().unwrap()).unwrap();
        let mut tags = Vec::new();
        socket.write_all(&[&greeting[..], &chunk(request), &chunk(pull)].concat()).unwrap();
        let mut read = |count: usize| {
            let mut bytes = vec![0; count];
            socket.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        read(4);
        // The server may close the connection at any point. An empty chunk is no request.
        while tags.iter().filter(|tag| **tag != RECORD).count()
            < 3 + usize::from(!request.is_empty())
            && let Some(size) = read(2)
        {
            let body = read(u16::from_be_bytes([size[0], size[1]]).into()).unwrap_or_default();
            tags.extend(body.get(1));
        }
        tags
    };
    assert!(talk(run).contains(&RECORD));
    bytes(&[run, run, pull, b"\xb1\x11\xa1\x8atx_timeout\x01", b"\xb3\x66\xa0\x90\xa0"])
        .iter()
        .for_each(|request| drop(talk(request)));
    assert!(talk(run).contains(&RECORD));
    assert_calm(service.end("INT").0);
}
