//! `builtin.cud`, as the current connector has it and as the old one did.

use super::*;

const BIKE: &str = "CREATE (:Bike {id: 1, a: 1})";
const ENDS: &str = "CREATE (:Bike {id: 1}), (:Dock {id: 2})";
const PARKED: &str = "CREATE (:Bike {id: 1})-[:AT {a: 1}]->(:Dock {id: 2})";
const PARALLEL: &str =
    "CREATE (b:Bike {id: 1})-[:AT {a: 1}]->(d:Dock {id: 2}), (b)-[:AT {a: 1}]->(d)";
const KEYED: &str = "CREATE (b:Bike {id: 1})-[:AT {k: 1}]->(d:Dock {id: 2}), (b)-[:AT {k: 2}]->(d)";

fn joined(mut record: Json, more: Json) -> [Json; 1] {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    [record]
}

fn node(op: &str, more: Json) -> [Json; 1] {
    joined(json!({"type": "node", "op": op, "labels": ["Bike"]}), more)
}

fn link(op: &str, more: Json) -> [Json; 1] {
    let from = json!({"labels": ["Bike"], "ids": {"id": 1}});
    let to = json!({"labels": ["Dock"], "ids": {"id": 2}});
    joined(
        json!({"type": "relationship", "op": op, "rel_type": "AT", "from": from, "to": to}),
        more,
    )
}

/// The bike and the dock, with a relationship for each of these.
fn parked(all: &[&str]) -> String {
    all.iter()
        .map(|inside| format!("(:Bike id=1)-[:AT{inside}]->(:Dock id=2)"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_op_has_its_effect() {
    let changed = || json!({"ids": {"id": 1}, "properties": {"b": 2}});
    let id = || json!({"ids": {"id": 1}});
    let set = || json!({"properties": {"b": 2}});
    let unlinked = "(:Bike id=1) (:Dock id=2)";
    check(
        "cud",
        &[
            case(
                BIKE,
                node("create", json!({"properties": {"id": 1}})),
                Ok("(:Bike a=1 id=1) (:Bike id=1)"),
            ),
            case(BIKE, node("update", changed()), Ok("(:Bike a=1 b=2 id=1)")),
            case("", node("update", changed()), Ok("")),
            case(
                "CREATE (:Bike {id: 1}), (:Bike {id: 1})",
                node("update", changed()),
                Ok("(:Bike b=2 id=1) (:Bike b=2 id=1)"),
            ),
            case(
                "",
                [node("merge", changed()), node("merge", changed())].concat(),
                Ok("(:Bike b=2 id=1)"),
            ),
            case(BIKE, node("delete", id()), Ok("")),
            case(
                BIKE,
                [node("delete", id()), node("merge", changed())].concat(),
                Ok("(:Bike b=2 id=1)"),
            ),
            case(
                BIKE,
                node("update", json!({"labels": null, "ids": {"id": 1}, "properties": {"b": 2}})),
                Ok("(:Bike a=1 b=2 id=1)"),
            ),
            case(PARKED, link("create", set()), Ok(&parked(&[" a=1", " b=2"]))),
            case(PARKED, link("update", set()), Ok(&parked(&[" a=1 b=2"]))),
            case(ENDS, link("update", set()), Ok(unlinked)),
            case(
                ENDS,
                [link("merge", set()), link("merge", set())].concat(),
                Ok(&parked(&[" b=2"])),
            ),
            case("", link("merge", set()), Ok("")),
            case(PARKED, link("delete", json!({})), Ok(unlinked)),
            case(
                "",
                node("merge", json!({"ids": {}, "properties": {}})),
                Err("`ids` must not be empty"),
            ),
            case(
                "",
                node("merge", json!({"ids": {"id": null}, "properties": {}})),
                Err("the key `id` is null"),
            ),
            case(
                "",
                node("create", json!({"properties": {"geo": {"x": 1}}})),
                Err("`geo` is a map"),
            ),
            case("", link("merge", json!({"to": {"ids": 1}})), Err("`to.ids` must be a map")),
            case(
                "",
                node(
                    "merge",
                    json!({"labels": ["a`) DELETE b //"], "ids": {"`": 1}, "properties": {}}),
                ),
                Ok("(:a`) DELETE b // `=1)"),
            ),
            case(
                "",
                node("create", json!({"labels": ["a\\u0060"], "properties": {}})),
                Err("cannot be a name"),
            ),
        ],
    );
}

#[test]
fn the_two_generations_differ_as_they_did() {
    let id = || json!({"ids": {"id": 1}});
    let set = || json!({"properties": {"b": 2}});
    let to = |op: &str| json!({"properties": {}, "to": {"labels": ["Dock"], "ids": {"id": 2}, "op": op}});
    let keyed = || json!({"ids": {"k": 1}, "properties": {"b": 2}});
    check(
        "cud",
        &[
            case(PARKED, node("delete", id()), Err("relationships")),
            case(PARKED, node("delete", id()), Ok("(:Dock id=2)")).old(),
            case(
                PARKED,
                node("delete", json!({"ids": {"id": 1}, "detach": true})),
                Ok("(:Dock id=2)"),
            ),
            case(BIKE, node("DELETE", json!({"type": "Node", "ids": {"id": 1}})), Ok("")),
            case(BIKE, node("delete", json!({"IDS": {"id": 1}})), Err("`IDS` does not belong")),
            case(
                "",
                node("create", json!({"ids": {"id": 1}, "properties": {}})),
                Err("`ids` does not belong"),
            ),
            case(
                BIKE,
                node("delete", json!({"ids": {"id": 1}, "properties": {}})),
                Err("`properties` does not belong"),
            ),
            case(BIKE, node("delete", json!({"ids": {"id": 1}, "properties": {}, "x": 1})), Ok(""))
                .old(),
            case(ENDS, link("create", json!({})), Ok(&parked(&[""]))),
            case(ENDS, link("create", json!({})), Ok(&parked(&[""]))).old(),
            case("", node("merge", id()), Err("`properties` is missing")).old(),
            case(
                "",
                node("merge", json!({"ids": {"id": 1}, "properties": {}})),
                Ok("(:Bike id=1)"),
            ),
            case(
                BIKE,
                node("update", json!({"ids": {"id": 1}, "properties": {"a": null}})),
                Ok("(:Bike id=1)"),
            ),
            case(KEYED, link("update", keyed()), Ok(&parked(&[" b=2 k=1", " k=2"]))),
            case(KEYED, link("update", keyed()), Ok(&parked(&[" b=2 k=1", " b=2 k=2"]))).old(),
            case(PARALLEL, link("update", set()), Ok(&parked(&[" a=1 b=2", " a=1"]))),
            case(PARALLEL, link("delete", json!({})), Ok(&parked(&[" a=1"]))),
            case(PARALLEL, link("delete", json!({})), Ok("(:Bike id=1) (:Dock id=2)")).old(),
            case("CREATE (:Bike {id: 1})", link("create", to("merge")), Ok(&parked(&[""]))),
            case(
                ENDS,
                link("create", to("create")),
                Ok(&format!("{} (:Dock id=2)", parked(&[""]))),
            )
            .old(),
            case(PARKED, link("update", to("merge")), Err("`to.op` must be match")),
            case(BIKE, link("update", to("merge")), Ok("(:Bike a=1 id=1)")).old(),
            case(
                ENDS,
                link("create", json!({"properties": {}, "to": {"ids": {"id": 2}}})),
                Ok(&parked(&[""])),
            ),
            case(
                ENDS,
                link("create", json!({"properties": {}, "to": {"ids": {"id": 2}, "op": "merge"}})),
                Err("`to.labels` is needed"),
            ),
            case(
                "",
                node("merge", json!({"ids": {"_id": 0}, "properties": {}})),
                Err("internal id"),
            ),
            case("", [tombstone(json!(1))], Err("tombstone")),
            case("", [tombstone(json!(1))], Ok("")).old(),
        ],
    );
}

#[test]
fn an_internal_id_finds_its_node_whatever_the_labels() {
    for world in World::both() {
        let ids = &world.query("CREATE (d:Dock) RETURN id(d) AS id, elementId(d) AS element")[0];
        let update =
            |op, ids, key: &str| node(op, json!({"ids": ids, "properties": {key: 1}}))[0].clone();
        let current = [
            update("update", json!({"_id": ids["id"], "_elementId": "none", "x": 1}), "a"),
            update("update", json!({"_elementId": ids["element"]}), "b"),
        ];
        world.run(&world.lines("current", current), "builtin.cud", &[]).succeeds();
        let old = [update("merge", json!({"_id": ids["id"]}), "c")];
        world.run(&world.lines("old", old), "builtin.cud", &["--set=connector=old"]).succeeds();
        assert_eq!(picture(&world), "(:Dock a=1 b=1 c=1)");
    }
}

#[test]
fn the_planner_folds_them_and_leaves_a_choice_among_parallels_to_the_graph() {
    for world in World::both() {
        let merges: Vec<_> =
            (0..3).flat_map(|n| link("merge", json!({"properties": {"b": n}}))).collect();
        for (name, before, folded, after) in
            [("one", ENDS, 3, &[" b=2"][..]), ("two", PARALLEL, 0, &[" a=1 b=2", " a=1"])]
        {
            world.query(&format!("{WIPE}; {before}"));
            let summary = world
                .run(
                    &world.lines(name, &merges[3 - folded.max(1)..]),
                    "builtin.cud",
                    &["--level", "2", "--json"],
                )
                .rows();
            assert_eq!(
                (&summary[0]["levels"][2], picture(&world)),
                (&json!(folded), parked(after))
            );
        }
    }
}
