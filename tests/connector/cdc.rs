//! `builtin.cdc_schema` and `builtin.cdc_source_id`.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};

use super::*;

const BIKE: &str = "CREATE (:Bike:New {id: 1, bell: true, own: 1})";
const ENDS: &str = "CREATE (:Bike {id: 1}), (:Dock {id: 2})";
const PARKED: &str = "CREATE (:Bike {id: 1})-[:AT {a: 1}]->(:Dock {id: 2})";
const PARALLEL: &str =
    "CREATE (b:Bike {id: 1})-[:AT {a: 1}]->(d:Dock {id: 2}), (b)-[:AT {a: 1}]->(d)";

fn state(labels: &[&str], properties: Json) -> Json {
    json!({"labels": labels, "properties": properties})
}

fn operation(before: &Json, after: &Json) -> usize {
    if before.is_null() { 0 } else { 1 + usize::from(after.is_null()) }
}

fn current(mut event: Json, before: Json, after: Json) -> Json {
    event["operation"] = ["CREATE", "u", "DELETE"][operation(&before, &after)].into();
    event["state"] = json!({"before": before, "after": after});
    json!({"id": "cursor", "event": event})
}

fn old_shape(
    mut payload: Json,
    constraints: &[(&str, &[&str])],
    before: Json,
    after: Json,
) -> Json {
    let meta =
        json!({"operation": (["created", "updated", "deleted"][operation(&before, &after)])});
    let constraints: Vec<_> = constraints
        .iter()
        .map(|(label, keys)| json!({"label": label, "properties": keys, "type": "UNIQUE"}))
        .collect();
    payload["before"] = before;
    payload["after"] = after;
    json!({"meta": meta, "payload": payload, "schema": {"properties": {"at": "PointValue"}, "constraints": constraints}})
}

fn node(keys: Json, before: Json, after: Json) -> [Json; 1] {
    [current(json!({"eventType": "NODE", "elementId": "n1", "keys": keys}), before, after)]
}

fn link(keys: Json, end_keys: Json, before: Json, after: Json) -> [Json; 1] {
    let start = json!({"elementId": "n1", "keys": {"Bike": [{"id": 1}]}});
    let end = json!({"elementId": "n2", "keys": end_keys});
    [current(
        json!({"eventType": "r", "elementId": "r1", "type": "AT", "start": start, "end": end, "keys": keys}),
        before,
        after,
    )]
}

fn old_node(constraints: &[(&str, &[&str])], before: Json, after: Json) -> [Json; 1] {
    [old_shape(json!({"type": "node", "id": "n1"}), constraints, before, after)]
}

fn old_link(end_ids: Json, before: Json, after: Json) -> [Json; 1] {
    let start = json!({"id": "n1", "labels": ["Bike"], "ids": {"id": 1}});
    let end = json!({"id": "n2", "labels": ["Dock", "Other"], "ids": end_ids});
    [old_shape(
        json!({"type": "relationship", "id": "r1", "label": "AT", "start": start, "end": end}),
        &[],
        before,
        after,
    )]
}

#[test]
fn nodes_are_found_by_the_sources_keys() {
    let key = || json!({"Bike": [{"id": 1}]});
    let by_id = &[("Bike", &["id"][..])][..];
    let none = || Json::Null;
    let before = || state(&["Bike", "New"], json!({"id": 1, "bell": true}));
    let after = || state(&["Bike", "Worn"], json!({"id": 1, "km": 9}));
    let two_keys = &[("Worn", &["km"][..]), ("Bike", &["id", "km"]), ("Bike", &["id"])][..];
    let rekeyed = || state(&["Bike"], json!({"id": 2}));
    let wrapped = json!({
        "id": {"type": "I64", "I64": 1, "S": null}, "on": {"type": "TLD", "TLD": "2024-03-09"}, "f": {"type": "LF64", "LF64": [1, 2.5]},
        "at": {"type": "LZDT", "LZDT": ["2024-03-09T17:30:00+01:00[Europe/Zagreb]"]}, "span": {"type": "TD", "TD": {"months": 1, "days": 2, "seconds": 3, "nanoseconds": 0}},
    });
    let placed = json!({"id": 1, "at": {"crs": "wgs-84", "longitude": 16, "latitude": 45.5, "height": null}});
    let mut confused = node(key(), none(), after());
    confused[0]["event"]["state"]["before"] = before();
    check(
        "cdc_schema",
        &[
            case(
                BIKE,
                node(key(), none(), after()),
                Ok("(:Bike:New:Worn bell=true id=1 km=9 own=1)"),
            ),
            case(
                BIKE,
                node(
                    key(),
                    state(&["New"], json!({"bell": true})),
                    state(&["Worn"], json!({"km": 9})),
                ),
                Ok("(:Bike:Worn id=1 km=9 own=1)"),
            ),
            case(BIKE, old_node(by_id, before(), after()), Ok("(:Bike:Worn id=1 km=9 own=1)")),
            case(BIKE, old_node(by_id, before(), after()), Ok("(:Bike:Worn id=1 km=9)")).old(),
            case(
                BIKE,
                old_node(two_keys, none(), after()),
                Ok("(:Bike:New bell=true id=1 own=1) (:Bike:Worn id=1 km=9)"),
            ),
            case(BIKE, old_node(two_keys, none(), after()), Ok("(:Bike:New:Worn id=1 km=9)")).old(),
            case(BIKE, old_node(by_id, before(), rekeyed()), Ok("(:Bike id=2 own=1)")),
            case(
                BIKE,
                old_node(by_id, before(), rekeyed()),
                Ok("(:Bike id=2) (:Bike:New bell=true id=1 own=1)"),
            )
            .old(),
            case("", node(json!({"Bike": []}), none(), after()), Err("the node has no key")),
            case("", old_node(&[], none(), after()), Err("the node has no key")).old(),
            case(BIKE, node(key(), before(), none()), Ok("")),
            case(PARKED, node(key(), before(), none()), Err("relationships")),
            case(PARKED, old_node(by_id, before(), none()), Ok("(:Dock id=2)")).old(),
            case("", confused, Err("`event.state.before` must be null")),
            case(
                "",
                node(
                    json!({"Bike": [{"id": wrapped["id"]}]}),
                    none(),
                    state(&["Bike"], wrapped.clone()),
                ),
                Ok(
                    r#"(:Bike at=["2024-03-09T17:30:00+01:00[Europe/Zagreb]"] f=[1.0,2.5] id=1 on=2024-03-09 span=P1M2DT3S)"#,
                ),
            ),
            case(
                "",
                old_node(by_id, none(), state(&["Bike"], placed)),
                Ok("(:Bike at=point({x: 16.0, y: 45.5, crs: 'wgs-84'}) id=1)"),
            ),
        ],
    );
}

#[test]
fn relationships_are_found_by_their_ends_and_keys() {
    let dock = || json!({"Dock": [{"id": 2}]});
    let none = || Json::Null;
    let with = |properties| json!({"properties": properties});
    let a = || with(json!({"a": 1}));
    let b = || with(json!({"b": 2}));
    let id = || json!({"id": 2});
    let parked = |all: &[&str]| {
        all.iter()
            .map(|inside| format!("(:Bike id=1)-[:AT {inside}]->(:Dock id=2)"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    check(
        "cdc_schema",
        &[
            case("", link(json!([]), dock(), none(), a()), Ok("")),
            case("", old_link(id(), none(), a()), Ok(&parked(&["a=1"]))).old(),
            case(ENDS, old_link(id(), none(), a()), Ok(&parked(&["a=1"]))),
            case(PARKED, link(json!([]), dock(), none(), b()), Ok(&parked(&["a=1", "b=2"]))),
            case(PARKED, old_link(id(), none(), b()), Ok(&parked(&["b=2"]))).old(),
            case(PARKED, link(json!([{"a": 1}]), dock(), none(), b()), Ok(&parked(&["a=1 b=2"]))),
            case(PARALLEL, link(json!([]), dock(), a(), b()), Ok(&parked(&["a=1", "b=2"]))),
            case(PARALLEL, link(json!([]), dock(), a(), none()), Ok(&parked(&["a=1"]))),
            case(PARALLEL, old_link(id(), a(), none()), Ok("(:Bike id=1) (:Dock id=2)")).old(),
            case(PARKED, link(json!([]), json!({}), a(), b()), Err("its `end` has no key")),
            case(PARKED, old_link(json!({}), a(), b()), Err("its `end` has no key")).old(),
            case(
                PARKED,
                link(json!([{"a": 1}]), json!({}), with(json!({})), b()),
                Ok(&parked(&["a=1 b=2"])),
            ),
            case(
                PARKED,
                link(json!([{"a": 1}]), json!({}), a(), none()),
                Ok("(:Bike id=1) (:Dock id=2)"),
            ),
        ],
    );
}

#[test]
fn the_sources_id_can_stand_for_a_key() {
    let none = || Json::Null;
    let bike = |properties| state(&["Bike"], properties);
    let known = "CREATE (:SourceEvent:Bike {sourceId: 'n1', own: 1})-[:AT {sourceId: 'r1'}]->(:SourceEvent {sourceId: 'n2'})";
    let linked = |inside: &str| {
        format!("(:Bike:SourceEvent {inside})-[:AT sourceId=r1]->(:SourceEvent sourceId=n2)")
    };
    check(
        "cdc_source_id",
        &[
            case("", node(none(), none(), bike(json!({"a": 1}))), Ok("(:Bike:Copy a=1 from=n1)"))
                .with("label=Copy")
                .with("property=from"),
            case(
                "",
                link(none(), none(), none(), json!({"properties": {"a": 1}})),
                Ok("(:SourceEvent sourceId=n1)-[:AT a=1 sourceId=r1]->(:SourceEvent sourceId=n2)"),
            ),
            case("", link(none(), none(), json!({}), none()), Ok("")),
            case(
                known,
                node(none(), bike(json!({})), bike(json!({"a": 1}))),
                Ok(&linked("a=1 own=1 sourceId=n1")),
            ),
            case(
                known,
                old_node(&[], bike(json!({})), bike(json!({"a": 1}))),
                Ok(&linked("a=1 sourceId=n1")),
            )
            .old(),
            case(known, node(none(), bike(json!({})), none()), Err("relationships")),
            case(known, old_node(&[], bike(json!({})), none()), Ok("(:SourceEvent sourceId=n2)"))
                .old(),
        ],
    );
}

/// A source graph, which tells of each change in both shapes.
#[derive(Default)]
struct History {
    /// By id: the state and, for a relationship, its ends.
    entities: BTreeMap<u32, (Json, Option<[u32; 2]>)>,
    shapes: [Vec<Json>; 2],
}

impl History {
    fn change(&mut self, id: u32, ends: Option<[u32; 2]>, after: Json) {
        let before = self.entities.remove(&id).map_or(Json::Null, |(state, _)| state);
        // As capture mode DIFF has it.
        let less = |state: &Json, other: &Json| match state.is_null() || other.is_null() {
            true => state.clone(),
            false => json!({
                "labels": state["labels"].as_array().unwrap().iter().filter(|label| !other["labels"].as_array().unwrap().contains(label)).collect::<Vec<_>>(),
                "properties": state["properties"].as_object().unwrap().iter().filter(|(key, value)| other["properties"][key] != **value).collect::<BTreeMap<_, _>>(),
            }),
        };
        let node = |id: u32| json!({"eventType": "n", "elementId": id.to_string(), "keys": {"N": [{"id": id}]}, "type": "node", "id": id.to_string(), "labels": ["N"], "ids": {"id": id}});
        let subject = |kind: &str| {
            ends.map_or(node(id), |[start, end]| {
                json!({"eventType": "r", "elementId": id.to_string(), "id": id.to_string(), "type": kind, "label": "R", "start": node(start), "end": node(end), "keys": [{"id": id}]})
            })
        };
        self.shapes[0].push(current(subject("R"), less(&before, &after), less(&after, &before)));
        self.shapes[1].push(old_shape(
            subject("relationship"),
            &[("N", &["id"]), ("R", &["id"])],
            before,
            after.clone(),
        ));
        self.entities.extend((!after.is_null()).then_some((id, (after, ends))));
    }

    fn random(seed: u64) -> Self {
        let mut history = Self::default();
        let random = &mut StdRng::seed_from_u64(seed);
        for new in 0..setting("SLUICEBOX_TEST_CASES", 1000) as u32 {
            let nodes = || {
                history.entities.iter().filter(|(_, (_, ends))| ends.is_none()).map(|(id, _)| *id)
            };
            let (ends, old) = (
                nodes().choose(random).zip(nodes().choose(random)),
                history.entities.iter().map(|(id, (_, ends))| (*id, *ends)).choose(random),
            );
            let ((id, ends), deletes) = match (random.random_range(0..10), ends, old) {
                (0..3, Some(ends), _) => ((new, Some(ends.into())), false),
                (kind @ 3..9, _, Some(old)) => (old, kind > 6),
                _ => ((new, None), false),
            };
            if deletes {
                let attached = history.entities.iter().filter_map(|(link, (_, ends))| {
                    Some((*link, ends.filter(|ends| ends.contains(&id))?))
                });
                attached
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|(link, ends)| history.change(link, Some(ends), Json::Null));
                history.change(id, ends, Json::Null);
                continue;
            }
            let labels = ["N", "A", "B"]
                .into_iter()
                .filter(|label| ends.is_none() && (*label == "N" || random.random_bool(0.5)));
            let mut after = state(&labels.collect::<Vec<_>>(), json!({"id": id}));
            for key in ["x", "y"] {
                if let Some(value) =
                    [json!(1), json!(2.5), json!("t"), json!([1, 2])].get(random.random_range(0..6))
                {
                    after["properties"][key] = value.clone();
                }
            }
            history.change(id, ends, after);
        }
        history
    }

    /// Makes the source as it is now.
    fn statements(&self) -> impl Iterator<Item = Json> {
        let (nodes, links): (Vec<_>, Vec<_>) =
            self.entities.values().partition(|(_, ends)| ends.is_none());
        nodes.into_iter().chain(links).map(|(state, ends)| {
            let labels: String = state["labels"]
                .as_array()
                .unwrap()
                .iter()
                .map(|label| format!(":{}", label.as_str().unwrap()))
                .collect();
            let made = ends.map_or(format!("CREATE (e{labels})"), |[a, b]| {
                format!("MATCH (a:N {{id: {a}}}), (b:N {{id: {b}}}) CREATE (a)-[e:R]->(b)")
            });
            json!({"query": made + " SET e = $all", "parameters": {"all": state["properties"]}})
        })
    }
}

#[test]
fn a_random_history_rebuilds_its_graph() {
    let history = History::random(setting("SLUICEBOX_TEST_SEED", 1));
    let source = World::embedded();
    source.run(&source.lines("source", history.statements()), &wasm("statements"), &[]).succeeds();
    let expected = picture(&source);
    assert!(expected.matches("->").count() > 20, "{expected}");
    for world in World::both() {
        for (strategy, events) in ["cdc_schema", "cdc_source_id"]
            .into_iter()
            .flat_map(|strategy| history.shapes.iter().map(move |events| (strategy, events)))
        {
            world.query(WIPE);
            world
                .run(&world.lines("events", events), &format!("builtin.{strategy}"), &[])
                .succeeds();
            world.query("MATCH (n:SourceEvent) OPTIONAL MATCH (n)-[r]->() REMOVE n:SourceEvent, n.sourceId, r.sourceId");
            assert_eq!(picture(&world), expected, "{strategy} on {:?}", world.to);
        }
    }
}
