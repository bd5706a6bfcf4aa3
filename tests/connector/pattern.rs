//! `builtin.pattern`.

use super::*;

fn on(before: &'static str, pattern: &str, outcome: Result<&str, &'static str>) -> Case {
    let value = json!({"serial": "B7", "dock": 12, "fee": 2, "geo": {"lat": 1.5, "lon": 2.5}});
    case(before, [value], outcome).with(&format!("pattern={pattern}"))
}

#[test]
fn a_pattern_picks_its_fields() {
    let parked = "(:Bike serial=B7)-[:AT fee=2]->(:Dock dock=12)";
    let other = |value, pattern: &str, outcome| {
        case("", [value], outcome).with(&format!("pattern={pattern}"))
    };
    let whole = json!({"key": {"id": 1, "k": 2}, "payload": {"k": 3}, "headers": [["h", "4"]], "ts": 0x7FFF_FFFF});
    check(
        "pattern",
        &[
            on("", "(:Bike{!serial, -geo})", Ok("(:Bike dock=12 fee=2 serial=B7)")),
            on("", "(:Bike{!id: serial, at: geo})", Ok("(:Bike at.lat=1.5 at.lon=2.5 id=B7)")),
            on(
                "",
                "(:Bike{!serial})-[:PARKED_AT]->(:Dock{!no: dock, geo.lat})",
                Ok("(:Bike serial=B7)-[:PARKED_AT fee=2 geo.lon=2.5]->(:Dock geo.lat=1.5 no=12)"),
            ),
            on(
                "",
                "Bike:`Old one`{!serial, *, cost: fee, -geo, -dock}",
                Ok("(:Bike:Old one cost=2 fee=2 serial=B7)"),
            ),
            on("", "Bike{!serial} AT{+fee, absent} Dock{!dock}", Ok(parked)),
            on("", "(:Dock{!dock})<-[:AT{fee}]-(Bike{!__value.serial})", Ok(parked)),
            on("", "(:Bike{!serial})-[:AT{fee}]-(:Dock{!dock})", Err("one direction")),
            on("", "(:Bike{!serial})-[:AT{fee}]-(:Dock{!dock})", Ok(parked)).old(),
            on(
                "",
                "(:Bike{!serial, fee}); (:Dock{!dock, geo.lon})",
                Ok("(:Bike fee=2 serial=B7) (:Dock dock=12 geo.lon=2.5)"),
            ),
            on("", "(:Bike{serial})", Err("needs a key")),
            on("", "(:Bike{!serial, fee, -dock})", Err("both included and excluded")),
            on("", "(:Bike{!serial, *})-[:AT]->(:Dock{!dock})", Err("no `*` or `-`")),
            on("", "(:Bike{!id})", Err("has no `id`")),
            other(
                json!({"id": 1, "geo": {"a": [1, 2], "b": {}}, "geology": 1}),
                "(:A{!id, geo})",
                Ok("(:A geo.a=[1,2] id=1)"),
            ),
            other(json!([1]), "(:A{!id})", Err("must be a map")),
            other(
                whole.clone(),
                "(:A{!id, !k, j: __key.k, __header.h, at: __timestamp})",
                Ok("(:A at=1970-01-25T20:31:23.647Z h=4 id=1 j=2 k=3)"),
            ),
            other(whole, "(:A{!k: key.k, id})", Ok("(:A k=2)")).with("bind_key_as=key"),
        ],
    );
}

#[test]
fn a_pattern_erases_only_when_it_is_asked_to() {
    let parked = "CREATE (:Bike {serial: 'B7', own: 1})-[:AT {own: 1}]->(:Dock {dock: 12})";
    let parallel = "CREATE (b:Bike {serial: 'B7'})-[:AT]->(d:Dock {dock: 12}), (b)-[:AT]->(d)";
    let link = "(:Bike{!serial})-[:AT{fee}]->(:Dock{!dock})";
    let both = |a: &str, b: &str| {
        [a, b].map(|inside| format!("(:Bike serial=B7)-[:AT{inside}]->(:Dock dock=12)")).join(" ")
    };
    let gone = |before, pattern: &str, outcome| {
        case(before, [tombstone(json!({"serial": "B7", "dock": 12}))], outcome)
            .with(&format!("pattern={pattern}"))
    };
    check(
        "pattern",
        &[
            on(parked, link, Ok("(:Bike own=1 serial=B7)-[:AT fee=2 own=1]->(:Dock dock=12)")),
            on(parked, link, Ok("(:Bike serial=B7)-[:AT fee=2 own=1]->(:Dock dock=12)"))
                .with("replace_node_properties=true"),
            on(parked, link, Ok("(:Bike own=1 serial=B7)-[:AT fee=2]->(:Dock dock=12)"))
                .with("replace_relationship_properties=true"),
            on(parallel, link, Ok(&both(" fee=2", ""))),
            on(parallel, link, Ok(&both(" fee=2", " fee=2"))).old(),
            on(
                "",
                "(:Bike{!serial})-[:AT{!fee, -geo}]->(:Dock{!dock}); (:Bike{!serial})-[:AT{!fee: dock, absent}]->(:Dock{!dock})",
                Ok(&both(" fee=12", " fee=2")),
            ),
            gone(parked, "(:Bike{!__value.serial})", Ok("(:Dock dock=12)")),
            gone(parked, link, Ok("(:Bike own=1 serial=B7) (:Dock dock=12)")),
            gone(parked, "(:Bike{!id})", Err("tombstone's key has no `id`")),
        ],
    );
}
