//! What `builtin.cypher` binds.

use super::*;

#[test]
fn each_part_of_a_message_has_its_variable() {
    let whole = || {
        [
            json!({"key": {"serial": "B7"}, "payload": {"dock": 12}, "headers": [["h", "1"], ["t", "text"], ["h", "2"]], "ts": 1_700_000_000_123i64}),
        ]
    };
    let all = "query=CREATE (:B {v: __value.dock, e: event.dock, k: __key.serial, h: __header.h + 1, t: __header.t, at: __timestamp}) RETURN 1;";
    let renamed = "query=CREATE (:B {v: v.dock, k: k.serial, h: h.h, at: `t s`.hour})";
    let absent = "query=CREATE (:B {value: __value IS NULL AND event IS NULL, key: coalesce(__key, 'none')})";
    let unbound = ["value", "key", "header", "timestamp"]
        .iter()
        .fold(case("", whole(), Err("must stay bound")), |case, part| {
            case.with(&format!("bind_{part}_as="))
        });
    check(
        "cypher",
        &[
            case("", whole(), Ok("(:B at=2023-11-14T22:13:20.123Z e=12 h=3 k=B7 t=text v=12)"))
                .with(all),
            case("", whole(), Ok("(:B at=22 h=2 k=B7 v=12)"))
                .with(renamed)
                .with("bind_value_as=v")
                .with("bind_key_as=k")
                .with("bind_header_as=h")
                .with("bind_timestamp_as=t s"),
            case("", whole(), Err("event")).with(all).with("bind_value_as_event=false"),
            case("", whole(), Err("__key")).with(all).with("bind_key_as="),
            unbound.with(all).with("bind_value_as_event=false"),
            case(
                "",
                [tombstone(json!("plain")), tombstone(Json::Null)],
                Ok("(:B key=none value=true) (:B key=plain value=true)"),
            )
            .with(absent),
            case("", [tombstone(json!("plain"))], Ok("")).with(absent).old(),
        ],
    );
}
