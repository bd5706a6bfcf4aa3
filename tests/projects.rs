//! `new`, `build` and `test` around a project, whatever its language.

use crate::support::*;

#[test]
fn watch_tests_again_at_each_save() {
    let world = World::embedded();
    world.sluicebox(&["new", &world.path("p"), "--lang", "js"]).succeeds();
    world.sluicebox(&["build", &world.path("p")]).succeeds();
    let mut watching = Running::start(world.command(&["test", &world.path("p"), "--watch"]));
    watching.wait_for_log("3 statements, as expected.\nWatching");
    world.file("p/transform.js", "export const t = (");
    watching.wait_for_log("Unexpected end of file");
    world.file("p/transform.js", "export const t = () => ({ query: 'RETURN 1' });");
    watching.wait_for_log("+{\"query\":\"RETURN 1\"");
    world.file("p/sample.jsonl", "a");
    world.file("p/expected.jsonl", r#"{"query": "RETURN 1"}"#);
    watching.wait_for_log("1 statement, as expected.");
}

#[test]
fn the_core_module_in_the_manual_becomes_a_component() {
    let manual = include_str!("../docs/contract.md");
    let text = manual.split("```wat").nth(1).unwrap().split("```").next().unwrap();
    let world = World::embedded();
    world.sluicebox(&["build", &world.file("m.wasm", wat::parse_str(text).unwrap())]).succeeds();
    let rows = world.test(&world.path("m.component.wasm"), &["a", "b"], &[]).rows();
    assert_eq!(rows, [json!({"query": "CREATE (:Batch)", "parameters": {}})]);

    let empty = world.file("empty.wasm", wat::parse_str("(module)").unwrap());
    world.sluicebox(&["build", &empty]).fails(&["does not fit the contract", "docs/contract.md"]);
}

#[test]
fn a_missing_tool_is_named_with_what_to_install() {
    for (language, advice) in [
        ("rust", "rustup"),
        ("python", "Python 3.15 or later"),
        ("ts", "Node.js 26 or later"),
        ("go", "Go 1.27 or later"),
        ("c", "clang-22 lld-22 wasi-libc"),
    ] {
        let world = World::embedded();
        world.sluicebox(&["new", &world.path("p"), "--lang", language]).succeeds();
        let mut build = world.command(&["build", &world.path("p")]);
        build.env("PATH", world.path("nothing")).env("SLUICEBOX_CACHE", world.path("cache"));
        Running::start(build).finish().fails(&["is not installed", advice]);
    }
}

#[test]
fn a_folder_that_is_no_project_or_is_taken_is_refused() {
    let world = World::embedded();
    let folder = world.path("");
    world.sluicebox(&["build", &folder]).fails(&["no Cargo.toml", "sluicebox new"]);
    world.sluicebox(&["new", &folder, "--lang", "go"]).fails(&["is already there"]);
    world.sluicebox(&["build", &world.file("main.go", "")]).fails(&["give the project's folder"]);
    world.file("a.py", "");
    world.sluicebox(&["test", &world.file("b.py", "")]).fails(&["no sample.jsonl", "--input FILE"]);
    world.sluicebox(&["build", &folder]).fails(&["several scripts"]);
    world.file("t.c", "int main( {");
    world.sluicebox(&["build", &folder]).fails(&["t.c:1:", "error"]);
}

#[test]
fn a_wrong_envelope_is_named() {
    let world = World::embedded();
    for (line, cause) in [
        (r#"{"value": 1}"#, "unknown field `value`"),
        (r#"{"key": "k"}"#, "missing field `payload`"),
        (r#"{"payload": 1, "headers": ["h"]}"#, "a header has no value"),
    ] {
        world.test(&wasm("messages"), &[line], &["--envelopes"]).fails(&["line 1: ", cause]);
    }
}
