//! Python, JavaScript and TypeScript files, used as they are.

use crate::support::service::Service;
use crate::support::*;

const SDK: &str = "import * as sb from 'sluicebox';";

/// A transform whose one parameter is this expression, on line 4.
fn python(head: &str, expression: &str) -> String {
    format!(
        "{head}\nfrom sluicebox import *\n@transform\ndef t(m): return Statement('RETURN $v', v={expression})\n"
    )
}

/// The same, on line 2.
fn javascript(head: &str, expression: &str) -> String {
    format!(
        "{head}\nexport const t = (m) => ({{ query: 'RETURN $v', parameters: {{ v: {expression} }} }});\n"
    )
}

fn test(world: &World, name: &str, script: impl AsRef<[u8]>) -> Finished {
    world.test(&world.file(name, script), &["a"], &[])
}

#[track_caller]
fn value(world: &World, name: &str, script: impl AsRef<[u8]>) -> Json {
    test(world, name, script).rows()[0]["parameters"]["v"].clone()
}

#[test]
fn the_standard_library_can_be_imported_at_any_time() {
    let world = World::embedded();
    let script = python(
        "import sys, importlib, importlib.util; failed = lambda name: bool(importlib.import_module(name)) and None",
        "[failed(name) for name in 'csv decimal fractions statistics hashlib hmac base64 uuid gzip sqlite3 tomllib \
         xml.etree.ElementTree email.parser html.parser ipaddress urllib.parse difflib unicodedata pickle'.split()] \
         and [b'\\xe9'.decode('cp1252'), __import__('datetime').datetime.strptime('2024', '%Y').year]",
    );
    assert_eq!(value(&world, "t.py", script), json!(["é", 2024]));
}

#[test]
fn each_instance_has_its_own_random_numbers_and_the_real_time() {
    let world = World::embedded();
    for (name, script) in [
        (
            "t.py",
            python(
                "import random, time, uuid",
                "[random.random(), str(uuid.uuid4()), time.time()]",
            ),
        ),
        ("t.js", javascript("", "[Math.random(), crypto.randomUUID(), Date.now() / 1000]")),
    ] {
        let began = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let [one, other] = [(); 2].map(|()| value(&world, name, &script));
        assert!(
            one[0] != other[0] && one[1] != other[1] && one[2].as_f64() >= Some(began as f64),
            "{one} {other}"
        );
    }
}

#[test]
fn python_takes_its_modules_and_packages_along() {
    let world = World::embedded();
    std::fs::create_dir_all(world.path("lib/inner")).unwrap();
    world.file("errors.py", "import lib.inner.table as table");
    world.file("lib/__init__.py", "");
    world.file(
        "lib/inner/table.py",
        "import os\nword = open(os.path.join(os.path.dirname(__file__), 'word.txt')).read()",
    );
    world.file("lib/inner/word.txt", "found");
    world.file("unused.py", "PASSWORD = 'not for the module'");
    // Nothing needs it yet, so it is not read.
    world.file("requirements.txt", "not a requirement");
    assert_eq!(value(&world, "t.py", python("import json, errors", "errors.table.word")), "found");
    world.sluicebox(&["build", &world.path("t.py")]).succeeds();
    assert!(
        !String::from_utf8_lossy(&std::fs::read(world.path("t.wasm")).unwrap())
            .contains("not for the module")
    );

    world.file(
        "requirements.txt",
        "python-dateutil==2.9.0.post0\nsix==1.17.0\nPyYAML==6.0.2\norjson==3.10.18\n",
    );
    let head = "import dateutil.parser, importlib.metadata, yaml";
    let script = python(
        head,
        "[dateutil.parser.parse('3 May 2021').date(), yaml.safe_load('a: 1'), importlib.metadata.version('PyYAML')]",
    );
    assert_eq!(value(&world, "t.py", script), json!(["2021-05-03", {"a": 1}, "6.0.2"]));
    test(&world, "t.py", python("import orjson", "1"))
        .fails(&["orjson.orjson is native code", "File \"t.py\", line 1"]);
}

#[test]
fn packages_are_chosen_for_the_sandboxs_python() {
    let world = World::embedded();
    world.file(
        "requirements.txt",
        "six==1.17.0; sys_platform == 'wasi' and python_version == '3.14'\n\
         idna==3.10; sys_platform == 'linux' or python_version != '3.14'\n\
         charset-normalizer==3.4.1\n",
    );
    let script = python(
        "import six, importlib.metadata as installed",
        "{d.name: d.read_text('WHEEL').split('Tag: ')[-1].strip() for d in installed.distributions()}",
    );
    // charset-normalizer has native wheels too.
    assert_eq!(
        value(&world, "t.py", script),
        json!({"six": "py3-none-any", "charset-normalizer": "py3-none-any"})
    );
}

#[test]
fn the_host_knows_the_sandboxs_python() {
    let script = python(
        "import os, platform as p, sys",
        "[sorted(sys.stdlib_module_names), dict(implementation_name=sys.implementation.name, \
         implementation_version='%d.%d.%d' % sys.implementation.version[:3], os_name=os.name, \
         platform_machine=p.machine(), platform_python_implementation=p.python_implementation(), \
         platform_release=p.release(), platform_system=p.system(), platform_version=p.version(), \
         python_full_version=p.python_version(), python_version='%d.%d' % sys.version_info[:2], \
         sys_platform=sys.platform)]",
    );
    let modules = include_str!("../host/src/toolchain/python/standard-modules.txt");
    let markers: Json =
        serde_json::from_str(include_str!("../host/src/toolchain/python/markers.json")).unwrap();
    assert_eq!(
        value(&World::embedded(), "t.py", script),
        json!([modules.split_whitespace().collect::<Vec<_>>(), markers])
    );
}

#[test]
fn javascript_takes_its_modules_and_packages_along_and_no_other_file() {
    let world = World::embedded();
    std::fs::create_dir_all(world.path("node_modules/shout")).unwrap();
    std::fs::create_dir_all(world.path("app/lib")).unwrap();
    world.file("node_modules/shout/index.js", "module.exports = (text) => text.toUpperCase();");
    world.file("app/lib/words.json", r#"["found"]"#);
    world.file("app/lib/pick.ts", "enum At { First }\n\nexport const pick = (words: string[]): string =>\n  words[At.First].trim();");
    let head = "import shout from 'shout'; import words from './lib/words.json'; import { pick } from './lib/pick';";
    assert_eq!(value(&world, "app/t.ts", javascript(head, "shout(pick(words))")), "FOUND");
    test(&world, "app/t.ts", javascript(head, "pick([])")).fails(&[
        "TypeError",
        "at pick (lib/pick.ts:4:",
        "(t.ts:2:",
    ]);

    for file in ["../secret.json", "./.secret.json"] {
        world.file(&format!("app/{file}"), "1");
        test(&world, "app/t.js", javascript(&format!("import v from '{file}';"), "v"))
            .fails(&["may import only packages, and files in its own folder"]);
    }
    let common =
        "module.exports = function () { return { query: 'RETURN $v', parameters: { v: 1 } }; };";
    assert_eq!(value(&world, "t.cjs", common), 1);
}

#[test]
fn a_mistake_in_a_script_is_named_with_its_place() {
    let world = World::embedded();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let secret = world.file("secret", "x");
    for (script, causes) in [
        (python("def (", "1"), ["SyntaxError", "File \"t.py\", line 1"]),
        (python("import numpy", "1"), ["No module named 'numpy'", "requirements.txt"]),
        (python("", "{}['id']"), ["KeyError: 'id'", "File \"t.py\", line 4"]),
        (python("import socket", "socket.socket()"), ["cannot reach the network", "line 4"]),
        (
            python("import urllib.request as r", &format!("r.urlopen('https://{address}')")),
            ["cannot reach the network", "line 4"],
        ),
        (python("", &format!("open({secret:?})")), ["cannot open files", "line 4"]),
        (
            python("import threading", "threading.Thread().start()"),
            ["cannot start a thread", "line 4"],
        ),
        (python("f = lambda: f()", "f()"), ["RecursionError", "line 1"]),
        (python("", "{1}"), ["line 1: ", "v: a parameter cannot be of type set"]),
        (python("", "'\\ud800'"), ["line 1: ", "surrogate"]),
        (python("import sys", "sys.exit(3)"), ["SystemExit: 3", "line 4"]),
        (
            python("import sluicebox; sluicebox.setting('a')", "1"),
            ["the setting a", "inside the function"],
        ),
        ("x = 1".into(), ["t.py has no transform", "@mgp.transformation"]),
    ] {
        test(&world, "t.py", script).fails(&causes);
    }
    for (script, causes) in [
        (javascript("let 1;", "1"), ["Expected", "t.js:1:4"]),
        (javascript("import 'node:fs';", "1"), ["node:fs", "no Node.js modules"]),
        (javascript("import 'absent';", "1"), ["absent", "install its package"]),
        (javascript("null.x;", "1"), ["TypeError", "(t.js:1:"]),
        (
            javascript("", &format!("fetch('http://{address}')")),
            ["cannot reach the network", "(t.js:2:"],
        ),
        (javascript("", "new Date('never')"), ["line 1: ", "the date is not valid"]),
        (javascript("", "() => 1"), ["line 1: ", "v: a parameter cannot be of type Function"]),
        (javascript(SDK, "sb.float('')"), ["expected a number", "(t.js:2:"]),
        (javascript(SDK, "sb.duration({ hrs: 1 })"), ["any of: years", "(t.js:2:"]),
        (javascript("", "'😀'[0]"), ["line 1: ", "v: a text has half of a character"]),
        (javascript("", "new Date().toLocaleDateString()"), ["cannot use locales", "(t.js:2:"]),
        (javascript("", "/\\p{L}/u"), ["SyntaxError", "(t.js:2:"]),
        (javascript("const f = () => f() + 1;", "f()"), ["line 1: ", "the transform "]),
        ("export async function t() {}".into(), ["line 1: ", "cannot be async"]),
        ("export const t = () => 'RETURN 1';".into(), ["line 1: ", "return {query, parameters}"]),
        ("export const x = 1;".into(), ["has no transform", "Export a function"]),
    ] {
        test(&world, "t.js", script).fails(&causes);
    }
}

#[test]
fn a_value_is_taken_as_it_was_when_it_was_returned() {
    let world = World::embedded();
    for (name, script) in [
        ("t.py", python("seen = []", "seen.append(m.offset) or seen")),
        ("t.js", javascript("const seen = [];", "seen.push(m.offset) && seen")),
    ] {
        let rows = world.test(&world.file(name, script), &["a", "b"], &[]).rows();
        assert_eq!(
            [&rows[0]["parameters"]["v"], &rows[1]["parameters"]["v"]],
            [&json!([1]), &json!([1, 2])]
        );
    }
}

#[test]
fn values_that_json_would_change_are_kept() {
    let world = World::embedded();
    let script = javascript(
        "class P { x = 1 }",
        "[NaN, 2 ** 60, { a: undefined }, new Map([['k', new Set([1])]]), new P(), Array(1)]",
    );
    assert_eq!(
        value(&world, "t.js", script),
        json!(["NaN", 2f64.powi(60), {"a": null}, {"k": [1]}, {"x": 1}, [null]])
    );
    let script = javascript(SDK, "[sb.float(null), sb.duration({ hours: 2, milliseconds: 1500 })]");
    assert_eq!(value(&world, "t.js", script), json!([null, "PT2H1.5S"]));
    let head = "import dataclasses, datetime; P = dataclasses.make_dataclass('P', ['x'])";
    let script = python(head, "[float('nan'), datetime.timedelta(seconds=-1.5), P(b'')]");
    assert_eq!(value(&world, "t.py", script), json!(["NaN", "PT-1.5S", {"x": ""}]));
}

#[test]
fn a_script_as_people_save_it_gives_the_same_result_or_names_the_cause() {
    let world = World::embedded();
    world.file("helper.py", "\u{feff}v = 'é'\r\n");
    for (name, script) in
        [("T.PY", python("import helper", "helper.v")), ("T.TS", javascript("", "'é'"))]
    {
        assert_eq!(value(&world, name, format!("\u{feff}{}", script.replace('\n', "\r\n"))), "é");
        let wide: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
        test(&world, name, wide).fails(&["UTF-16"]);
        let latin: Vec<u8> = format!("{script}\n'é'").chars().map(|letter| letter as u8).collect();
        test(&world, name, latin).fails(&["UTF-8"]);
    }
}

#[test]
fn the_service_takes_a_script_and_reads_no_file_for_it() {
    let service = Service::start(World::embedded(), &[]);
    let upload = |file: &str, script: String| {
        let client = http_client();
        let request = client.put(format!("{}/v1/modules/m?script={file}", service.address("HTTP")));
        let answer =
            request.header("Authorization", format!("Bearer {}", service.token())).send(script);
        answer.unwrap().into_body().read_json::<Json>().unwrap()
    };
    assert_eq!(upload("m.py", python("", "1"))["functions"], json!(["t"]));
    assert_eq!(
        upload(
            "m.ts",
            javascript("import { float } from 'sluicebox'; let n: number = +float;", "n")
        )["version"],
        2
    );
    let import = format!("import v from {:?};", service.file("secret.json", "1"));
    for (file, script, cause) in [
        ("m.js", javascript(&import, "v"), "cannot load"),
        ("m.rb", "1".into(), "ends in .py, .js or .ts"),
    ] {
        let answer = upload(file, script);
        assert!(answer["error"].as_str().unwrap().contains(cause), "{answer}");
    }
}

#[test]
fn a_script_gets_connects_envelope_opened_only_where_a_value_format_says_so() {
    let world = World::embedded();
    let script = world.file("t.js", javascript("", "m.json()"));
    let envelope = json!({"schema": {"type": "int32"}, "payload": 7});
    let read = |more| {
        world.test(&script, &[&envelope.to_string()], more).rows()[0]["parameters"]["v"].clone()
    };
    assert_eq!([read(&[]), read(&["--value-format=auto"])], [envelope.clone(), json!(7)]);
}
