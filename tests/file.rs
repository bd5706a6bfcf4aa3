//! A file as a source.

use std::io::Write;

use crate::support::*;

#[test]
fn a_file_as_people_save_it_gives_the_same_messages() {
    for content in ["a\nb c\n", "a\nb c", "\u{feff}a\r\nb c\r\n", "\n\na\n \t\r\nb c\n\n"] {
        let world = World::embedded();
        world.run(&world.file("saved", content), &wasm("messages"), &[]).succeeds();
        assert_eq!(world.payloads(), json!(["a", "b c"]), "{content:?}");
    }
}

#[test]
fn a_file_that_is_not_lines_of_messages_is_explained() {
    let world = World::embedded();
    let long = [&b"a\n"[..], &vec![b'x'; 17 << 20]].concat();
    for (content, cause) in [
        (&b"\xff\xfea\0\n\0"[..], "line 1: the file is in UTF-16"),
        (b"\x1f\x8b\x08\0", "line 1: the file is compressed"),
        (b"a\rb\r", "line 1: its lines end in a bare CR"),
        (&long, "line 2: the line is longer than 16 MiB"),
    ] {
        world.run(&world.file("odd", content), &wasm("messages"), &[]).fails(&[cause]);
    }
    assert_eq!(world.payloads(), json!(["a"]));
    world.run(&world.path("absent"), &wasm("messages"), &[]).fails(&["cannot read", "absent"]);
    world.run(&world.path("data"), &wasm("messages"), &[]).fails(&["folder or a pipe"]);
}

#[test]
fn a_file_that_grew_carries_on_and_another_is_noticed() {
    let world = World::embedded();
    let run = |content, more| world.run(&world.file("log", content), &wasm("messages"), more);
    run("a\nb", &[]).succeeds();
    run("a\r\nb\r\nc\r\n", &[]).succeeds().says(&["carries on from file log, line 3"]);
    for other in ["x\nb\nc\nd\n", "a\n", "a\nb\ncd\n"] {
        run(other, &[]).fails(&["first 3 lines are not the ones", "seek to the beginning"]);
    }
    run("d\n", &["--name", "other"]).succeeds();
    assert_eq!(world.payloads(), json!(["a", "b", "c", "d"]));
}

#[test]
fn a_followed_file_gives_only_whole_lines() {
    let world = World::embedded();
    let path = world.file("log", "a\nhal");
    let mut running = world.start(&path, &wasm("messages"), &[]);
    running.wait_for_log("The last line waits for its line break");
    std::fs::File::options().append(true).open(&path).unwrap().write_all(b"f\n").unwrap();
    running.wait_until("both are written", |_| world.payloads() == json!(["a", "half"]));

    std::fs::rename(world.file("new", "another\nfile\nin its place\n"), &path).unwrap();
    running.finish().fails(&["are not the ones"]);
}

#[test]
fn a_file_can_start_at_its_end() {
    let world = World::embedded();
    let run = |lines: &[&str]| {
        world.sluicebox(&[
            "run",
            "--from",
            &world.lines("log", lines),
            "--transform",
            &wasm("messages"),
            "--start=end",
            "--until-end",
        ])
    };
    run(&["old"]).succeeds();
    run(&["old", "new"]).succeeds();
    assert_eq!(world.payloads(), json!(["new"]));
}

#[test]
fn a_job_that_is_stopped_or_whose_file_is_cut_short_does_not_succeed() {
    let options = ["--until-end", "--max-rate=2000", "--batch-size=50"];
    let lines = || (0..20_000).map(|n| format!("{n:01000}"));
    let world = World::embedded();
    let mut stopped = world.start(&world.lines("stopped", lines()), &wasm("messages"), &options);
    stopped.wait_until("it writes", |_| world.count() > 0);
    stopped.signal("TERM");
    stopped.finish().fails(&["stopped before the end"]);

    let world = World::embedded();
    let mut cut = world.start(&world.lines("cut", lines()), &wasm("messages"), &options);
    cut.wait_until("it writes", |_| world.count() > 0);
    world.file("cut", "");
    cut.finish().fails(&["truncated or overwritten"]);
    assert_eq!(world.value("MATCH (m:MESSAGE) RETURN min(size(m.payload))"), 1000);
}

#[test]
fn the_last_lines_of_a_rotated_log_are_read() {
    let world = World::embedded();
    let path = world.file("log", "a\n");
    let mut running = world.start(&path, &wasm("messages"), &[]);
    running.wait_for_log("waiting for more lines");
    running.signal("STOP");
    std::fs::File::options().append(true).open(&path).unwrap().write_all(b"b\nc").unwrap();
    std::fs::rename(&path, world.path("log.1")).unwrap();
    world.file("log", "new\n");
    running.signal("CONT");
    running.finish().fails(&["are not the ones"]);
    assert_eq!(world.payloads(), json!(["a", "b", "c"]));
}
