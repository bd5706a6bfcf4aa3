//! What a guest can do, and what happens when it does what it should not.

use crate::support::*;

#[test]
fn each_way_to_misbehave_is_named_with_its_message() {
    let world = World::embedded();
    for (order, cause) in [
        ("loop", "ran past its time limit of 1000 ms"),
        ("sleep 3600000", "tried to sleep past its time limit"),
        ("grow 300", "grew past its memory limit of 256 MiB"),
        ("return 40", "passed its output limit of 32 MiB"),
        ("recurse", "trapped (call stack exhausted)"),
        ("panic", "on purpose"),
        ("exit", "exited with status 1"),
        ("reject", "not\\u{1b}[31m wanted"),
        ("overflow", "parameter n: 18446744073709551615 does not fit"),
    ] {
        for function in ["obey", "obey_all"] {
            let result = world.test(
                &guest(function),
                &["a", "b", order, "c"],
                &["--transform-timeout", "1000"],
            );
            assert_eq!(
                result.fails(&["file input, line 3: the transform ", cause]).stdout.lines().count(),
                2
            );
        }
    }
}

#[test]
fn the_time_limit_is_on_by_default() {
    World::embedded().test(&guest("obey"), &["loop"], &[]).fails(&["time limit of 5000 ms"]);
}

#[test]
fn a_guest_within_its_limits_is_left_alone() {
    let world = World::embedded();
    assert_eq!(
        world.test(&guest("obey"), &["sleep 20", "grow 200", "return 2"], &[]).rows().len(),
        3
    );
    world.test(&guest("obey"), &["grow 300"], &["--transform-memory", "400"]).succeeds();
}

#[test]
fn a_batch_that_is_only_too_large_is_written_in_parts() {
    let world = World::embedded();
    world
        .run(&world.lines("bulky", ["return 12"; 3]), &guest("obey"), &[])
        .succeeds()
        .says(&[FAILED_TOGETHER, "output limit"]);
    assert_eq!(world.count(), 3);
}

#[test]
fn a_guest_has_no_file_socket_or_environment() {
    let world = World::embedded();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let orders = [
        &format!("read {}", world.file("secret", "x")),
        &format!("connect {}", listener.local_addr().unwrap()),
        "environment",
    ];
    let worked: Vec<_> = world
        .test(&guest("obey"), &orders, &[])
        .rows()
        .iter()
        .map(|row| row["parameters"]["worked"].clone())
        .collect();
    assert_eq!(worked, [false; 3]);
}

#[test]
fn a_log_is_cut_escaped_and_limited() {
    let log = World::embedded().test(&guest("obey"), &["log 100000", "print 5000"], &[]).succeeds();
    let log = log
        .says(&["warning: transform: xxx", "transform: printed 0 \\u{1b}[2J", "dropping the rest"])
        .stderr;
    assert!(
        log.lines().all(|line| line.len() < 2100)
            && log.lines().count() < 1000
            && !log.contains('\x1b')
    );
}

#[test]
fn rubbish_from_a_guest_is_named() {
    let world = World::embedded();
    for (order, cause) in [
        ("{not json", "in its parameters, "),
        ("[{}, {}]", "not a list of 1"),
        ("[7]", "not a map"),
        ("[{\"n\": 9223372036854775808}]", "does not fit 64 bits"),
        ("cut", "not the contract's postcard"),
        ("deep", "nested more than 64 deep"),
        ("many", "more than 2000000 values"),
        ("year", "outside the years"),
        ("query", "names query 7 of 1"),
        ("origin", "names message 7 of 1"),
        ("rejection", "names message 7 of 1"),
        ("fail", "the transform failed: no luck"),
    ] {
        world.test(&wasm("raw_guest"), &[order], &[]).fails(&["line 1: ", cause]);
    }
    let rows = world.test(&wasm("raw_guest"), &[r#"[{"a": [1, 1.0]}]"#], &[]).rows();
    assert_eq!(rows, [json!({"query": "CREATE (:Raw)", "parameters": {"a": [1, 1.0]}})]);
}

#[test]
fn a_file_that_is_not_a_transform_is_told_apart() {
    let world = World::embedded();
    let exporting = |name: &str| {
        wat::parse_str(format!(r#"(component (instance $i) (export "{name}" (instance $i)))"#))
            .unwrap()
    };
    let real = std::fs::read(wasm("messages")).unwrap();
    for (content, what) in [
        (vec![], "it is empty"),
        (b"fn main() {}".into(), "it is text"),
        (b"\x7fELF\0".into(), "native code"),
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module"),
        (real[..real.len() / 2].into(), "it is damaged"),
        (exporting("other:thing/api"), "exports [other:thing/api] and no transform"),
        (exporting("wasi:cli/run@0.2.0"), "a program with a `main`"),
        (exporting("sluicebox:transform/transform@2.0.0"), "version 2.0.0 of the contract"),
        (exporting("sluicebox:transform/transform@1.0.0"), "do not fit the contract"),
        (
            wat::parse_str(r#"(component (import "wasi:http/client" (instance $i (export "get" (func)))) (instance $e) (export "sluicebox:transform/transform@1.0.0" (instance $e)))"#).unwrap(),
            "wasi:http/client",
        ),
    ] {
        world.test(&world.file("t.wasm", content), &["a"], &[]).fails(&["cannot use", what]);
    }
    world
        .test(&wasm("sdk_guest"), &["a"], &[])
        .fails(&["choose one of the functions", "obey, obey_all"]);
    world.test(&guest("absent"), &["a"], &[]).fails(&["choose one of the functions"]);
}

#[test]
fn a_compiled_module_is_kept_in_the_data_folder() {
    let world = World::embedded();
    std::fs::remove_file(world.path("data/cache")).unwrap();
    world.test(&wasm("messages"), &["a"], &[]).succeeds();
    assert_eq!(std::fs::read_dir(world.path("data/cache")).unwrap().count(), 1);
}

#[test]
fn settings_reach_the_guest_and_a_wrong_one_blames_no_message() {
    let world = World::embedded();
    let function = guest("configured");
    let rows = world.test(&function, &["a"], &["--set", "label=x=", "--set", "times=2"]).rows();
    assert_eq!(rows[0]["parameters"]["text"], "x=x=");
    world.test(&function, &["a"], &[]).fails(&["error: the setting label is missing"]);
    world
        .test(&function, &["a"], &["--set", "label=x", "--set", "times=many"])
        .fails(&["error: the setting times is wrong"]);
}

#[test]
fn a_function_over_the_batch_sees_its_size_and_can_reject_one_message() {
    let world = World::embedded();
    let rows = world.test(&guest("sizes"), &["a"; 5], &["--batch-size", "3"]).rows();
    assert_eq!(
        rows.iter().map(|row| &row["parameters"]["size"]).collect::<Vec<_>>(),
        [3, 3, 3, 2, 2]
    );
    world
        .test(&guest("sizes"), &["a", "reject", "b"], &[])
        .fails(&["line 2: the transform rejected it: not wanted"]);
}

#[test]
fn typed_parameters_keep_their_types_in_both_graphs() {
    for world in World::both() {
        world.run(&world.lines("one", ["a"]), &guest("typed"), &[]).succeeds();
        assert_eq!(
            world.value("MATCH (t:Typed) RETURN properties(t)"),
            json!({
                "bytes": "AP8=", "date": "1969-12-31", "localTime": "00:00:00.000000001", "time": "01:00:00-00:30",
                "local": "2023-11-14T22:13:20.123456789", "offset": "2023-11-15T00:13:20.123456789+02:00",
                "zoned": "2023-11-14T23:13:20+01:00[Europe/Zagreb]", "before": "1969-12-31T23:59:59.999Z",
                "duration": "P1Y2M-2DT3.5S", "flat": "point({x: 16.0, y: 45.5, crs: 'wgs-84'})",
                "solid": "point({x: 1.0, y: 2.0, z: 3.0, crs: 'cartesian-3d'})", "least": i64::MIN,
            })
        );
        let parts = world.value("MATCH (t:Typed) RETURN [t.zoned.hour, t.duration.months, t.flat.latitude, size(t.bytes)]");
        assert_eq!(parts, json!([23, 14, 45.5, 2]));
    }
}
