//! Each language: a starter from nothing, and then in that project the conformance suite and the
//! starters of earlier releases.

use std::path::Path;

use crate::releases::{RELEASES, write_starter};
use crate::support::*;

fn source(file: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/conformance").join(file),
    )
    .unwrap()
}

/// `file` is the starter's source file, or another name for it, and `from` is the suite's.
fn passes(language: &str, file: &str, from: &str) {
    let world = World::embedded();
    let in_project = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.current_dir(world.path("my bikes"));
        Running::start(command).finish()
    };
    world.sluicebox(&["new", &world.path("my bikes"), "--lang", language]).succeeds();
    if file.ends_with(".cpp") {
        std::fs::rename(world.path("my bikes/transform.c"), world.path("my bikes/transform.cpp"))
            .unwrap();
    }
    assert!(in_project(&["build"]).succeeds().stdout.contains("Built my bikes.wasm"));
    assert_eq!(in_project(&["test"]).succeeds().stderr, "3 statements, as expected.\n");
    in_project(&["run", "--from", "sample.jsonl", "--transform", "my bikes.wasm", "--until-end"])
        .succeeds();
    assert_eq!(world.count(), 4);

    world.file(&format!("my bikes/{file}"), source(from));
    assert_eq!(in_project(&["build", "-o", "../suite.wasm"]).succeeds().stderr, "");
    let line =
        source(from).lines().position(|line| line.contains("looks for this line")).unwrap() + 1;
    let place = match language {
        "python" => format!("File \"{file}\", line {line}, in explode"),
        _ => format!("{file}:{line}"),
    };
    conforms(&world, &place);
    // The others share their runtime with one of these.
    if file == from || language == "rust" {
        endures(&world);
    }

    // In this project, the libraries are already compiled.
    for release in RELEASES.iter().filter(|_| !file.ends_with(".cpp")) {
        write_starter(release, language, &world.path("my bikes"));
        assert_eq!(in_project(&["test"]).succeeds().stderr, "3 statements, as expected.\n");
    }
}

fn conforms(world: &World, place_of_explosion: &str) {
    let run = |function: &str, messages: &[&str], more: &[&str]| {
        let transform = world.path(&format!("suite.wasm:{function}"));
        let input = world.lines("input", messages);
        world.sluicebox(&[&["test", &transform, "--input", &input], more].concat())
    };
    // As printed for people, which unlike JSON shows each value's type.
    let values = |function: &str, messages: &[&str], more: &[&str]| -> Vec<String> {
        let printed = run(function, messages, more).succeeds().stdout;
        printed
            .lines()
            .filter_map(|line| line.strip_prefix("  // {v: ")?.strip_suffix('}'))
            .map(String::from)
            .collect()
    };

    let envelopes = [
        r#"{"topic": "t", "partition": 3, "offset": 4294967296, "ts": 1700000000000, "key": "k", "payload": {"a":1}, "headers": ["h", "1", "é", null, "h", "2"]}"#,
        r#"{"topic": "u", "key": "", "payload": null}"#,
        r#"{"topic": "t", "payload": "", "headers": ["h", ""]}"#,
    ];
    assert_eq!(
        values("fields", &envelopes, &["--envelopes"]),
        [
            r#"["kafka", "t", 3, 4294967296, 1700000000000, [b"k", b"{\"a\":1}", b"2"], [["h", b"1"], ["é", null], ["h", b"2"]]]"#,
            r#"["kafka", "u", 0, 2, null, [b"", null, null], []]"#,
            r#"["kafka", "t", 0, 3, null, [null, b"", b""], [["h", b""]]]"#,
        ]
    );
    assert_eq!(
        values("values", &["a"], &[]),
        [
            r#"[-9223372036854775808, 9223372036854775807, 2.0, -0.5, Infinity, "é\"\n😀", true, null]"#,
            "[1969-12-31, 01:02:03.000004, 01:00:00-00:30, 2023-11-14T22:13:20.123, 2023-11-15T00:13:20.123+02:00, 2023-11-14T23:13:20.123+01:00[Europe/Zagreb], 1969-12-31T23:59:59.999Z]",
            "[P1Y2M-2DT3.5S, point({x: 16.0, y: 45.5, crs: 'wgs-84'}), point({x: 1.0, y: 2.0, z: 3.0, crs: 'cartesian-3d'})]",
            r#"{deep: [b"\x00\xff"]}"#,
        ]
    );

    let json = [
        r#"{"b": [9007199254740993, -1, 0.1, 1e300], "a": {"\u00e9\ud83d\ude00": [true, false, null, "<\n>", [], {}]}}"#,
        " 7 ",
    ];
    let echoed: Vec<_> = run("echo", &json, &["--json"])
        .rows()
        .iter()
        .map(|row| row["parameters"]["v"].clone())
        .collect();
    assert_eq!(echoed, json.map(|text| serde_json::from_str::<Json>(text).unwrap()));
    for bad in ["{", "1 2", "[99999999999999999999]"] {
        run("echo", &["1", bad, "3"], &[])
            .fails(&["line 2: the transform ", &format!("The message: {bad}")]);
    }
    run("echo", &[envelopes[1]], &["--envelopes"])
        .fails(&["the transform rejected it: the message is a tombstone"]);

    let decimal = json!({"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}});
    let typed = |payload| json!({"schema": decimal, "payload": payload});
    let with_schemas = [
        json!({"key": typed("AQ=="), "payload": typed("/w==")}),
        json!({"key": [7], "payload": typed("AA==")}),
    ]
    .map(|line| line.to_string());
    for (function, expected) in
        [("echo", [r#""-0.01""#, r#""0.00""#]), ("keyed", [r#""0.01""#, "[7]"])]
    {
        assert_eq!(
            values(
                function,
                &[&with_schemas[0], &with_schemas[1]],
                &["--envelopes", "--value-format", "connect-json"]
            ),
            expected
        );
    }

    assert_eq!(
        values("obey", &["a", "none", "two", "b", "c"], &["--batch-size", "2"]),
        ["0", "1", "1", "2"]
    );
    assert_eq!(
        run("obey", &["none", "two"], &[]).succeeds().stdout,
        "// line 2\n  RETURN $v\n  // {v: 1}\n// line 2\n  RETURN 2\n"
    );
    run("obey", &["log"], &[]).succeeds().says(&["warning: transform: careful\n"]);
    run("obey", &["a", "explode", "b"], &[]).fails(&[
        "line 2: ",
        "on purpose",
        place_of_explosion,
        "obey",
        "The message: explode",
    ]);
    for function in ["obey", "whole"] {
        run(function, &["a", "reject", "b"], &[])
            .fails(&["line 2: the transform rejected it: not wanted\n"]);
    }
    assert_eq!(values("whole", &["a"; 3], &["--batch-size", "2"]), ["2", "2", "1"]);
    assert!(run("whole", &["a", "b"], &[]).succeeds().stdout.contains("// line 2"));

    assert_eq!(values("configured", &["a"], &["--set", "first=é="]), [r#"["é=", "default"]"#]);
    assert_eq!(
        values("configured", &["a"], &["--set", "first=", "--set", "second=2"]),
        [r#"["", "2"]"#]
    );
    run("configured", &["a"], &[])
        .fails(&["error: the setting first is missing; pass --set first=VALUE"]);
}

fn endures(world: &World) {
    let function = |name: &str| world.path(&format!("suite.wasm:{name}"));
    // One instance lasts through many batches, and so through its runtime's collections.
    let counts = world.test(&function("obey"), &vec!["a"; 60_000], &[]).rows();
    assert_eq!(counts[59_999]["parameters"]["v"], 59_999);
    // Batches of 10,000 fit the default limit on memory. Their time is the benchmark's concern.
    let large = format!("{:?}", "x".repeat(400));
    let options = ["--batch-size", "10000", "--transform-timeout", "60000", "--explain"];
    let log =
        world.test(&function("echo"), &vec![large.as_str(); 50_000], &options).succeeds().stderr;
    assert!(!log.contains(FAILED_TOGETHER), "{log}");
}

#[test]
fn rust() {
    passes("rust", "src/lib.rs", "transform.rs");
}

#[test]
fn python() {
    passes("python", "transform.py", "transform.py");
}

#[test]
fn javascript() {
    passes("js", "transform.js", "transform.js");
}

#[test]
fn typescript() {
    passes("ts", "transform.ts", "transform.js");
}

#[test]
fn go() {
    passes("go", "transform.go", "transform.go");
}

#[test]
fn c() {
    passes("c", "transform.c", "transform.c");
}

#[test]
fn c_plus_plus() {
    passes("c", "transform.cpp", "transform.c");
}
