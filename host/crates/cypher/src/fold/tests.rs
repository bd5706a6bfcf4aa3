//! Whole folds, against a graph whose answers are scripted.

use super::*;
use crate::value::{Map, Value};
use crate::{Index, QueryCache, Shape};

const SET: &str = "MERGE (s:Sensor {id: $id}) SET s.t = $t";

fn ints(values: &[i64]) -> Value {
    values.iter().copied().collect()
}

/// A statement for each `[id, t]`.
fn statements(text: &str, messages: &[[i64; 2]]) -> Vec<Statement> {
    let template = QueryCache::default().exact(text).unwrap();
    let fill = |&[id, t]: &[i64; 2]| {
        template.fill(&Map::from([("id", id.into()), ("t", t.into())]), None).unwrap()
    };
    messages.iter().map(fill).collect()
}

fn schema() -> Schema {
    let shape = Shape::new(["Sensor".into()], ["id".into()]);
    Schema {
        indexes: vec![Index { shape, finds_nodes: true, is_built: true }],
        ..Schema::default()
    }
}

/// A write's main clause, and the integers in its columns.
fn summary(write: &Write) -> String {
    let (_, clauses) = write.query.split_once(" AS r ").unwrap();
    let clauses = clauses.rsplit(" AS b ").next().unwrap();
    let end = clauses.find(" WITH n LIMIT").or_else(|| clauses.find(" RETURN")).unwrap();
    let mut words =
        Vec::from_iter(clauses[..end].split_whitespace().map(|word| word.replace('`', "")));
    for column in (0..).map_while(|index| write.parameters.get(&format!("c{index}"))) {
        let values = column.as_list().unwrap().iter().filter_map(Value::as_int);
        words.push(format!("{:?}", Vec::from_iter(values)));
    }
    words.join(" ")
}

/// Runs a fold until it waits or is done. Each lookup or write takes the next of the `answers`,
/// which is its only row. Returns what was sent, and how the fold ended.
fn drive(fold: &mut Fold, is_committing: bool, answers: Vec<Vec<Value>>) -> Folded<Vec<String>> {
    let mut answers = answers.into_iter();
    let mut log = Vec::new();
    let mut results = Vec::new();
    let end = loop {
        let writes = match fold.advance(&results, is_committing)? {
            Next::Send(writes) => writes,
            Next::Wait => break "wait".into(),
            Next::StartOver => break "start over".into(),
            Next::Done(unmatched) => break format!("done, unmatched {unmatched:?}"),
        };
        results.clear();
        for write in writes {
            if write.query.contains("EXPLAIN") {
                results.push(Records::new());
            } else {
                log.push(summary(&write));
                results.push(vec![answers.next().unwrap_or_else(|| panic!("{log:#?}")).into()]);
            }
        }
    };
    log.push(end);
    Ok(log)
}

fn fold(text: &str, messages: &[[i64; 2]], answers: Vec<Vec<Value>>) -> Folded<Vec<String>> {
    let statements = statements(text, messages);
    drive(&mut Fold::new(&statements, &schema(), Dialect::Neo4j, None), false, answers)
}

/// A lookup's answer. Each row has the graph's id, the key or the ends, and the watched properties.
fn found(rows: &[&[i64]]) -> Vec<Value> {
    vec![rows.iter().map(|row| ints(row)).collect()]
}

fn written(count: i64) -> Vec<Value> {
    vec![count.into()]
}

#[test]
fn each_key_is_looked_up_once_and_only_the_net_effect_is_written() {
    let look_up = "MATCH (n:Sensor {id: $c0[r]}) [1, 2]";
    let cases: [(_, _, &[&str]); _] = [
        (
            SET,
            vec![found(&[&[70, 1]]), written(1), written(1)],
            &[
                look_up,
                "MATCH (n) WHERE id(n) = $c0[r] SET n.t = $c1[r] [70] [21]",
                "CREATE (n:Sensor {id: $c0[r], t: $c1[r]}) [2] [5]",
                "done, unmatched []",
            ],
        ),
        (
            "MERGE (s:Sensor {id: $id}) SET s.t = coalesce(s.t, 0) + $t",
            vec![found(&[&[70, 1, 100], &[71, 2, 200]]), written(2)],
            &[
                look_up,
                "MATCH (n) WHERE id(n) = $c0[r] SET n.t = $c1[r] [70, 71] [141, 205]",
                "done, unmatched []",
            ],
        ),
        (
            "MERGE (s:Sensor {id: $id}) SET s.t = CASE WHEN s.t > $t THEN s.t ELSE $t END",
            vec![found(&[&[70, 1, 100], &[71, 2, 0]]), written(1)],
            &[
                look_up,
                "MATCH (n) WHERE id(n) = $c0[r] SET n.t = $c1[r] [71] [5]",
                "done, unmatched []",
            ],
        ),
        (
            "MATCH (s:Sensor {id: $id}) SET s.t = $t",
            vec![found(&[&[70, 1]]), written(1)],
            &[
                look_up,
                "MATCH (n) WHERE id(n) = $c0[r] SET n.t = $c1[r] [70] [21]",
                "done, unmatched [1]",
            ],
        ),
        (
            "MERGE (s:Sensor {id: $id}) DETACH DELETE s",
            vec![found(&[&[70, 1]]), written(1)],
            &[
                look_up,
                "MATCH (n) WHERE id(n) = $c0[r] SET n = {} DETACH DELETE n [70]",
                "done, unmatched []",
            ],
        ),
    ];
    for (text, answers, expected) in cases {
        let log = fold(text, &[[1, 20], [2, 5], [1, 21]], answers);
        assert_eq!(log.map_err(|unfolded| unfolded.reason).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_relationship_is_looked_up_between_stored_nodes_and_created_only_if_absent() {
    let text = "MERGE (a:Sensor {id: $id}) MERGE (b:Sensor {id: $t}) MERGE (a)-[:NEAR]->(b)";
    // The answer's order makes the stored ids differ from the overlay's.
    let answers = vec![found(&[&[71, 2], &[70, 1]]), found(&[&[9, 70, 71]]), written(1)];
    let log = fold(text, &[[1, 2], [2, 1], [1, 2]], answers).ok().unwrap();
    assert_eq!(log.len(), 4, "{log:#?}");
    assert!(log[1].starts_with("MATCH (a)-[n:NEAR]->(b)"), "{log:#?}");
    assert_eq!(log[2], "CREATE (a)-[n:NEAR {}]->(b) [0] [1]");
}

#[test]
fn of_many_moves_only_the_last_is_written_and_a_move_back_not_at_all() {
    let text = "MATCH (a:Sensor {id: $id}), (b:Sensor {id: $t}) \
        OPTIONAL MATCH (a)-[old:NEAR]->() DELETE old MERGE (a)-[:NEAR]->(b)";
    let nodes = found(&[&[70, 1], &[71, 2], &[72, 3]]);
    // The relationship's id, its ends, and how many properties it has.
    let hop = found(&[&[9, 70, 71, 0]]);
    let log = fold(text, &[[1, 3], [1, 2]], vec![nodes.clone(), hop.clone()]).ok().unwrap();
    assert_eq!(log.len(), 3, "{log:#?}");
    let answers = vec![nodes, hop, written(1), written(1)];
    let log = fold(text, &[[1, 3], [1, 2], [1, 3]], answers).ok().unwrap();
    assert!(log[2].ends_with("DELETE n") && log[3].starts_with("CREATE (a)-[n:NEAR"), "{log:#?}");
}

#[test]
fn a_key_of_the_previous_transaction_waits_for_its_commit() {
    let schema = schema();
    let first = statements(SET, &[[1, 20]]);
    let mut previous = Fold::new(&first, &schema, Dialect::Neo4j, None);
    assert!(drive(&mut previous, false, vec![found(&[]), written(1)]).is_ok());
    let footprint = previous.into_footprint();

    let second = statements(SET, &[[1, 21], [2, 5]]);
    let mut fold = Fold::new(&second, &schema, Dialect::Neo4j, Some(&footprint));
    assert_eq!(
        drive(&mut fold, true, vec![found(&[]), written(1)]).ok().unwrap(),
        [
            "MATCH (n:Sensor {id: $c0[r]}) [2]",
            "CREATE (n:Sensor {id: $c0[r], t: $c1[r]}) [2] [5]",
            "wait",
        ]
    );
    assert_eq!(
        drive(&mut fold, false, vec![found(&[&[70, 1]]), written(1)]).ok().unwrap(),
        [
            "MATCH (n:Sensor {id: $c0[r]}) [1]",
            "MATCH (n) WHERE id(n) = $c0[r] SET n.t = $c1[r] [70] [21]",
            "done, unmatched []",
        ]
    );
}

#[test]
fn after_a_fold_with_updates_the_next_reads_first_and_writes_only_what_differs() {
    let schema = schema();
    let replace = "MERGE (s:Sensor {id: $id}) SET s = {id: $id, t: $t}";
    // Sensor 1 is as the message has it. Sensor 2 differs, or has a further property.
    let cases: [(_, [&[i64]; 3]); _] = [
        (SET, [&[70, 1], &[70, 1, 20], &[71, 2, 4]]),
        (replace, [&[70, 1, 0, 1], &[70, 1, 0, 2, 1, 20], &[71, 2, 0, 3, 2, 5]]),
    ];
    for (text, [before, same, other]) in cases {
        let first = statements(text, &[[1, 20]]);
        let mut previous = Fold::new(&first, &schema, Dialect::Neo4j, None);
        assert!(drive(&mut previous, false, vec![found(&[before]), written(1)]).is_ok());
        let footprint = previous.into_footprint();
        let second = statements(text, &[[1, 20], [2, 5]]);
        let mut fold = Fold::new(&second, &schema, Dialect::Neo4j, Some(&footprint));
        let log = drive(&mut fold, false, vec![found(&[same, other]), written(1)]).ok().unwrap();
        assert!(log[1].contains("[71]"), "{log:#?}");
    }
}

#[test]
fn an_uncertain_outcome_gives_the_fold_up() {
    for (text, answers, statements, reason) in [
        ("MERGE (s:Sensor {id: $id}) SET s.t = 1 / $t", vec![found(&[])], vec![1], "may fail"),
        ("MERGE (s:Sensor {id: $id}) SET s.t = {t: $t}", vec![found(&[])], vec![0, 1], "a map"),
        (SET, vec![found(&[]), written(1)], vec![], "another writer"),
    ] {
        let unfolded = fold(text, &[[1, 20], [2, 0]], answers).expect_err(text);
        assert_eq!(unfolded.statements, statements, "{text}");
        assert!(unfolded.reason.contains(reason), "{text}: {}", unfolded.reason);
    }
}

#[test]
fn what_neo4j_sends_in_place_of_a_vector_is_never_compared_or_copied() {
    let vector = Map::from([("originalType", "VECTOR".into()), ("reason", "UNKNOWN_TYPE".into())]);
    for text in [
        "MATCH (n:Sensor {id: 1}) SET n.kind = n.v.originalType",
        "MATCH (n:Sensor {id: 1}) WHERE n.v <> 1 SET n.other = true",
    ] {
        let fold_over = |stored: Value| {
            let statements = statements(text, &[[1, 0]]);
            let schema = schema();
            let mut fold = Fold::new(&statements, &schema, Dialect::Neo4j, None);
            let node = Value::from(vec![7.into(), 1.into(), stored]);
            let answer = |question: &Question| match question {
                Question::Nodes { .. } => vec![[vec![node.clone()].into()].into()],
                other => other.empty_answer(),
            };
            let mut results = Vec::new();
            while let Next::Send(_) = fold.advance(&results, false)?
                && !fold.has_written()
            {
                results = fold.asked.iter().map(answer).collect();
            }
            Folded::Ok(())
        };
        let unfolded = fold_over(vector.clone().into()).expect_err(text);
        assert!(unfolded.reason.contains("a vector"), "{text}");
        assert!(fold_over(Value::Null).is_ok(), "{text}");
    }
}
