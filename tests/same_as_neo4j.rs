//! The embedded graph gives Neo4j 5.26's result, or refuses. For Cypher 25 it gives Neo4j 2026.08's.
//!
//! In the files in cypher/, a case is a line. Both graphs must give one result; after `!`, both
//! must refuse; after `?`, the embedded graph must refuse what Neo4j accepts.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::*;

const CONTENTS: &str = "MATCH (n) RETURN n AS node; MATCH (a)-[r]->(b) RETURN a, r, b";

/// Drops what the two graphs may differ in: ids, and the order of labels and of rows.
fn comparable(rows: Vec<Json>) -> Vec<String> {
    fn strip(value: &mut Json) {
        match value {
            Json::Array(items) => items.iter_mut().for_each(strip),
            Json::Object(fields) => {
                if fields.contains_key("properties") {
                    fields.retain(|key, _| !["id", "start", "end"].contains(&key.as_str()));
                    fields
                        .get_mut("labels")
                        .and_then(Json::as_array_mut)
                        .into_iter()
                        .for_each(|labels| labels.sort_by_key(Json::to_string));
                } else {
                    fields.values_mut().for_each(strip);
                }
            }
            _ => {}
        }
    }
    let mut rows: Vec<_> =
        rows.into_iter().map(|mut row| (strip(&mut row), row.to_string()).1).collect();
    rows.sort();
    rows
}

pub fn contents(world: &World) -> Vec<String> {
    let mut rows = comparable(world.query(CONTENTS));
    // Memgraph shows checkpoints.
    rows.retain(|row| !row.contains("_Sluicebox"));
    rows
}

struct Pair {
    worlds: Vec<World>,
    differences: Vec<String>,

    _holder: Option<Running>,
}

impl Pair {
    fn new() -> Self {
        Self::with(World::neo4j_5())
    }

    fn with(neo4j: World) -> Self {
        let worlds = vec![World::embedded(), neo4j];
        Self { _holder: worlds[0].hold(), worlds, differences: Vec::new() }
    }

    /// The embedded graph's answer, and Neo4j's.
    fn ask(&self, script: &str) -> [Result<Vec<String>, String>; 2] {
        [0, 1]
            .map(|index| Running::start(self.worlds[index].command(&["query", "--json", script])))
            .map(|running| {
                let finished = running.finish();
                assert!(
                    !finished.stderr.contains("panicked")
                        && !finished.stderr.contains("a fault in Sluicebox"),
                    "{script}: {finished:?}"
                );
                if finished.code == Some(0) {
                    Ok(comparable(finished.rows()))
                } else {
                    Err(finished.stderr)
                }
            })
    }

    fn check_file(mut self, cases: &str, script: impl Fn(&str) -> String) {
        for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
            let case = line.trim_start_matches(['!', '?']);
            match (&line[..line.len() - case.len()], self.ask(&script(case))) {
                ("", [Ok(ours), Ok(theirs)]) if ours == theirs => {}
                ("!", [Err(_), Err(_)]) | ("?", [Err(_), Ok(_)]) => {}
                (_, [ours, theirs]) => self
                    .differences
                    .push(format!("{line}\n  embedded: {ours:?}\n  Neo4j:    {theirs:?}")),
            }
        }
        assert!(self.differences.is_empty(), "{}", self.differences.join("\n"));
    }

    /// Set SLUICEBOX_TEST_CASES and SLUICEBOX_TEST_SEED for a longer or another run.
    fn check_random(mut self, script: impl Fn(&mut StdRng) -> String) {
        let cases = setting("SLUICEBOX_TEST_CASES", 200);
        let mut random = StdRng::seed_from_u64(setting("SLUICEBOX_TEST_SEED", 1));
        let mut compared = 0;
        for _ in 0..cases {
            let script = script(&mut random);
            match self.ask(&script) {
                [Err(_), _] => {}
                [ours, theirs] if ours == theirs => compared += 1,
                [ours, theirs] => self
                    .differences
                    .push(format!("{script}\n  embedded: {ours:?}\n  Neo4j:    {theirs:?}")),
            }
        }
        assert!(self.differences.is_empty(), "{}", self.differences.join("\n"));
        assert!(compared > cases / 4, "only {compared} cases had a result");
    }
}

#[test]
fn listed_expressions_agree() {
    Pair::new().check_file(include_str!("cypher/expressions.cypher"), |case| {
        format!("RETURN [{case}] AS values")
    });
}

#[test]
fn listed_writes_agree() {
    Pair::new().check_file(include_str!("cypher/writes.cypher"), |case| {
        format!("{WIPE}; {case}; {CONTENTS}")
    });
}

#[test]
fn listed_cypher_25_agrees() {
    Pair::with(World::neo4j()).check_file(include_str!("cypher/cypher25.cypher"), |case| {
        format!("{WIPE}; {case}; {CONTENTS}")
    });
}

#[test]
fn listed_reads_agree() {
    let pair = Pair::new();
    let (graph, cases) = include_str!("cypher/reads.cypher").split_once(';').unwrap();
    pair.worlds.iter().for_each(|world| _ = world.query(graph));
    pair.check_file(cases, str::to_owned);
}

/// Fills each `#` in a form that is drawn from `forms`.
fn fill(
    random: &mut StdRng,
    forms: &[&str],
    mut part: impl FnMut(&mut StdRng) -> String,
) -> String {
    let mut pieces = forms.choose(random).unwrap().split('#');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + &part(random) + piece)
}

#[test]
fn random_expressions_agree() {
    const VALUES: [&str; 30] = [
        "null",
        "true",
        "false",
        "0",
        "1",
        "-1",
        "2",
        "7",
        "9223372036854775807",
        "9007199254740993",
        "0.0",
        "1.0",
        "-2.5",
        "0.1",
        "9007199254740992.0",
        "1e300",
        "''",
        "'a'",
        "'1'",
        "' -1.5'",
        "'é😀'",
        "[]",
        "[1, 2]",
        "[1.0, null]",
        "['a', 'b']",
        "{a: 1}",
        "date('2024-02-29')",
        "datetime('2024-03-31T00:30[Europe/Zagreb]')",
        "duration('P1M1DT2H')",
        "duration('PT-0.5S')",
    ];
    const FORMS: [&str; 48] = [
        "# + # < # * #",
        "# - # - #",
        "NOT # = # OR # IS NULL",
        "# = # IN # + #",
        "# + #",
        "# - #",
        "# * #",
        "# / #",
        "# % #",
        "-#",
        "# = #",
        "# <> #",
        "# < #",
        "# >= #",
        "# IN #",
        "# STARTS WITH #",
        "# CONTAINS #",
        "#[#]",
        "#[#..#]",
        "[#, #] = [#, #]",
        "[#, #] <= [#, #]",
        "NOT #",
        "# XOR #",
        "CASE # WHEN # THEN 1 ELSE 2 END",
        "coalesce(#, #)",
        "toInteger(#)",
        "toFloat(#)",
        "toString(#)",
        "toBoolean(#)",
        "toIntegerOrNull(#)",
        "toStringOrNull(#)",
        "toFloatList(#)",
        "size(#)",
        "reverse(#)",
        "tail(#)",
        "abs(#)",
        "round(#)",
        "round(#, #)",
        "sign(#)",
        "split(#, #)",
        "substring(#, #)",
        "left(#, #)",
        "replace(#, #, #)",
        "nullIf(#, #)",
        "date(#)",
        "duration.between(#, #)",
        "any(x IN # WHERE x = #)",
        "COLLECT { UNWIND [#, #, #] AS x WITH DISTINCT x ORDER BY x RETURN x IS NULL OR x = # }",
    ];
    // Values come out of a list, so that Neo4j meets their types only when it runs, as with data.
    Pair::new().check_random(|random| {
        let mut values = Vec::new();
        let expression = fill(random, &FORMS, |random| {
            values.push(*VALUES.choose(random).unwrap());
            format!("v[{}]", values.len() - 1)
        });
        format!("UNWIND [[{}, 'x', 0]] AS v RETURN {expression} AS value", values.join(", "))
    });
}

#[test]
fn random_writes_agree() {
    const STARTS: [&str; 7] = [
        "MERGE (a:A {id: #}) MERGE (b:B {id: #})",
        "MATCH (a:A {id: #}), (b:B)",
        "UNWIND [#, #] AS i MERGE (a:A {id: i}) ON CREATE SET a.n = 0 ON MATCH SET a.n = a.n + 1 MERGE (b:B {id: #})",
        "MATCH (a:A)-[:R]-(b) WHERE a.id = #",
        "MATCH (a:A {id: #}) OPTIONAL MATCH (a)-->(b)",
        "MERGE (a:A {id: #})-[:R]->(b:B {id: #})",
        "CREATE (a:A {id: #}), (b:A:B {id: #})",
    ];
    const WRITES: [&str; 14] = [
        "MERGE (a)-[:R]->(b)",
        "MERGE (a)-[:R {w: #}]-(b)",
        "CREATE (a)<-[:S {w: #}]-(b)",
        "MERGE (b)-[:S]->(:C {id: #})",
        "SET a.n = coalesce(a.n, 0) + 1",
        "SET a.id = #",
        "SET b += {x: #, n: null}",
        "SET b = {id: #}",
        "SET b:A REMOVE a:B",
        "REMOVE a.x, b:A",
        "FOREACH (x IN [#, #] | MERGE (c:C {id: x}) MERGE (a)-[:S]->(c))",
        "SET b.degree = COUNT { (b)--() }",
        "WITH a, b OPTIONAL MATCH (a)-[r:R]->() DELETE r",
        "WITH a, b CALL (a) { MATCH (a)-[:S]-(c:C) DETACH DELETE c }",
    ];
    Pair::new().check_random(|random| {
        let key = |random: &mut StdRng| ["1", "2", "'1'"].choose(random).unwrap().to_string();
        let statement = |random: &mut StdRng| {
            let writes: Vec<_> =
                (0..random.random_range(1..3)).map(|_| fill(random, &WRITES, key)).collect();
            format!("{} {}", fill(random, &STARTS, key), writes.join(" "))
        };
        format!("{WIPE}; {}; {CONTENTS}", [(); 5].map(|()| statement(random)).join("; "))
    });
}
