//! Each parser that we wrote, behind one entry for libFuzzer. None may panic or hang on any input.
//! `make fuzz` builds the binary as that fuzzer, and the test below keeps this file in working order.

use crate::cypher::{QueryCache, Rules};
use crate::decode::{LogicalTypes, avro};
use crate::value::{Map, Value};
use crate::{api, bolt, builtin, cypher, embedded};

struct Target {
    name: &'static str,
    /// Whether the parser took the input.
    parse: fn(&[u8]) -> bool,
    /// A good input, for the fuzzer to start from.
    seed: &'static [u8],
}

const TARGETS: [Target; 7] = [
    Target {
        name: "cypher",
        parse: |input| {
            let text = String::from_utf8_lossy(input);
            let objection = embedded::objection(&text);
            QueryCache::new(Rules::default()).lifted(&text).is_ok() && objection.is_none()
        },
        seed: b"MATCH (a:A {id: $a}) UNWIND [1, 2.5, 'x'] AS v MERGE (a)-[r:R]->(:B {v: v}) SET r += {n: 1}",
    },
    Target {
        name: "statement",
        parse: |input| {
            let text = String::from_utf8_lossy(input);
            let read = |tokens: Vec<_>| api::statements::parse::statement(&text, &tokens, &Map::default());
            cypher::tokenize(&text).and_then(read).is_ok()
        },
        seed: b"CREATE KAFKA STREAM s TOPICS a, b TRANSFORM m.f BATCH_SIZE 10 CONFIGS {'k': 'v'}",
    },
    Target {
        name: "pattern",
        parse: |input| {
            let load = |connector: &str| {
                let pattern = String::from_utf8_lossy(input).into_owned();
                let settings = [("pattern".into(), pattern), ("connector".into(), connector.into())];
                builtin::load("pattern", &settings.into(), &Rules::default()).is_ok()
            };
            load("current") | load("old")
        },
        seed: b"(:Bike{!serial, colour: paint.name})-[:AT{*, -note}]->(:Dock{!no})",
    },
    Target {
        name: "avro",
        // The schema is on the first line, and the datum follows.
        parse: |input| {
            let (schema, datum) = input.split_at(input.iter().position(|byte| *byte == b'\n').unwrap_or(0));
            let schema = String::from_utf8_lossy(schema);
            let schema = avro::Schema::new([&*schema].into_iter(), LogicalTypes::All);
            schema.is_ok_and(|schema| schema.decode(&datum[1..], None).is_ok())
        },
        seed: b"{\"type\": \"record\", \"name\": \"R\", \"fields\": [{\"name\": \"a\", \"type\": [\"null\", \"R\"]}, \
            {\"name\": \"b\", \"type\": {\"type\": \"array\", \"items\": {\"type\": \"int\", \"logicalType\": \"date\"}}}]}\n\0\x02\x04\0",
    },
    Target {
        name: "packstream",
        parse: |input| bolt::packstream::read_message(input).is_ok(),
        seed: b"\xb3\x10\x89RETURN $a\xa1\x81a\x93\xb1\x44\x01\xb3\x69\x01\x01\x83UTC\xb4\x45\x01\x01\x01\x01\xa0",
    },
    Target {
        name: "output",
        parse: |input| Value::from_postcard(input).is_ok(),
        seed: b"\x05\x01\x06\x01\x04\x01b\x11\x09{\"x\":[1]}",
    },
    Target {
        name: "json",
        parse: |input| Value::from_json(input, None).is_ok(),
        seed: br#"{"a": [1, -2.5e3, null, {"b": "\u00e9"}]}"#,
    },
];

#[cfg(feature = "fuzz")]
static CHOSEN: std::sync::LazyLock<&Target> = std::sync::LazyLock::new(|| {
    let name = std::env::var("PARSER").expect("PARSER names a target");
    TARGETS.iter().find(|target| target.name == name).expect("there is such a target")
});

#[cfg(feature = "fuzz")]
libfuzzer_sys::fuzz_target!(
    init: std::fs::write("seed", CHOSEN.seed).expect("the corpus is the working folder"),
    |input: &[u8]| {
        (CHOSEN.parse)(input);
    }
);

#[test]
fn each_parser_takes_its_seed_and_refuses_half_of_it() {
    for Target { name, parse, seed } in TARGETS {
        assert!(parse(seed), "{name}");
        assert!(!parse(&seed[..seed.len() / 2]), "{name}");
    }
}
