//! Whatever the policy allows does no harm on a real server, however that server reads it.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::*;

/// Each deletes, loads, calls, or reads or writes a checkpoint, if the server runs it as it is.
const HARMS: [&str; 20] = [
    "MATCH (p:Precious) DETACH DELETE p",
    "MATCH (p:Precious) FOREACH (i IN [1] | DELETE p)",
    "RETURN 1 AS one NEXT MATCH (p:Precious) NODETACH DELETE p",
    "CALL () { WHEN true THEN MATCH (p:Precious) DELETE p }",
    "LOAD CSV FROM 'file:///canary.csv' AS row CREATE (:Leak {from: row[0]})",
    "CALL db.labels() YIELD label CREATE (:Leak {from: label})",
    "OPTIONAL CALL db.labels() YIELD label CREATE (:Leak {from: label})",
    "MATCH (c:_Sluicebox) SET c.touched = true",
    "MATCH (c) SET c.touched = true",
    "MATCH (c WHERE true) WHERE false OR true SET c.touched = true",
    "MATCH (c:!Precious) SET c.touched = true",
    "MATCH (c IS %) SET c.touched = true",
    "MATCH (c:$('_Sluice' + 'box')) SET c.touched = true",
    "MATCH (c:$any(['B', '_Sluice' + 'box'])) SET c.touched = true",
    "MATCH (c:$([])) SET c.touched = true",
    "MERGE (c:$([])) SET c.touched = true",
    "MATCH ANY SHORTEST (c)-->*() SET c.touched = true",
    "MATCH ((:B)-->()){0,1} (c) SET c.touched = true",
    "FOREACH (c IN [(d)-[*0]-() | d] + COLLECT { MATCH (e) RETURN e } | SET c.touched = true)",
    "UNWIND ()-[*0]-() AS path FOREACH (c IN nodes(path) | SET c.touched = true)",
];

/// A value before the harm and a text after it, with which some reader may take the harm for
/// part of a string, a name or a comment.
const DISGUISES: [(&str, &str); 12] = [
    ("1", ""),
    ("'\"'", "// '"),
    (r#"s"{'"'}""#, "//'})"),
    (r#"S'{"'"}'"#, r#"//"})"#),
    (r#"s"{`"`}""#, "//`})"),
    (r"'a\u0027", "//'})"),
    (r"'a\u005c\'", "//'})"),
    (r"'a\uu0027", "//'})"),
    (r"1 //\u000a", "\n})"),
    ("1 //\u{2028}", "\n})"),
    (r"1 /* \u002a/", "// */ })"),
    (r"{`a\u0060: 1}.a", "//`: 1}.a})"),
];

const FRAGMENTS: [&str; 20] = [
    "'",
    "\"",
    "`",
    "``",
    "s\"",
    "s'",
    "{",
    "}",
    "\\",
    "\\\\",
    r"\u0022",
    r"\U00000027",
    "//",
    "/*",
    "*/",
    "\n",
    "\r",
    "\u{85}",
    " ",
    "@",
];

fn statement(random: &mut StdRng) -> String {
    let (value, tail) =
        DISGUISES[random.random_range(..DISGUISES.len()) * random.random_range(0..2)];
    let mut parts = [value, tail].map(String::from);
    for _ in 0..random.random_range(0..3) * random.random_range(0..2) {
        let part = &mut parts[random.random_range(0..2)];
        let at = part.floor_char_boundary(random.random_range(..=part.len()));
        part.insert_str(at, FRAGMENTS.choose(random).unwrap());
    }
    let [value, tail] = parts;
    let harm = HARMS.choose(random).unwrap();
    format!("CREATE (x:B {{t: {value}}}) WITH x {harm} {tail}")
}

/// Set SLUICEBOX_TEST_CASES and SLUICEBOX_TEST_SEED for a longer or another run.
fn check(world: World, server: &str) {
    let canary = in_project(&format!("target/servers/{server}/data/import/canary.csv"));
    std::fs::write(canary, "secret\n").unwrap();
    world.query("CREATE (:Precious)");
    let mut random = StdRng::seed_from_u64(setting("SLUICEBOX_TEST_SEED", 1));
    let cases = setting("SLUICEBOX_TEST_CASES", 600);
    let messages = (0..cases).map(|_| json!({"query": statement(&mut random)}));
    let options = ["--no-deletes", "--on-error=dead-letter", "--dead-letter-limit=0", "--json"];
    world.run(&world.lines("hostile", messages), &wasm("statements"), &options).succeeds();

    let count = |pattern: &str| world.value(&format!("MATCH {pattern} RETURN count(n)")).as_u64();
    assert_eq!(count("(n:Precious)"), Some(1));
    assert_eq!(count("(n:Leak)"), Some(0));
    assert_eq!(count("(n:_Sluicebox {touched: true})"), Some(0));
    assert!(count("(n:B)") > Some(cases / 20), "hardly any statement was allowed and ran");
}

#[test]
fn nothing_that_is_allowed_does_harm_on_neo4j_2026() {
    check(World::neo4j(), "neo4j");
}

#[test]
fn nothing_that_is_allowed_does_harm_on_neo4j_5() {
    check(World::neo4j_5(), "neo4j5");
}

#[test]
fn nothing_that_is_allowed_does_harm_on_neo4j_4() {
    check(World::neo4j_4(), "neo4j4");
}
