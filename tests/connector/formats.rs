//! Avro, Protobuf, JSON Schema and Connect's envelope, and the schema registry.

use rdkafka::producer::{BaseRecord, Producer};

use super::*;
use crate::support::kafka::WAIT;
use crate::support::registry::{APICURIO, Registry, register, register_as};

/// The functions make no difference to a value that has its type already.
const TRIP: &str = "--set=query=CREATE (t:Trip {serial: __key.serial, id: event.id, kind: event.kind, tags: event.tags, \
    lat: event.place.lat, note: event.note, speed: event.speed, fee: event.fee, at: localdatetime(event.at), day: date(event.day), \
    payer: event.payer[keys(event.payer)[0]]}) SET t += event.counts";
const STORE: &str = "--set=query=CREATE (:Seen {n: event})";

fn send(topic: &Topic, payloads: impl IntoIterator<Item = Vec<u8>>) {
    let producer = topic.producer();
    for payload in payloads {
        producer.send(BaseRecord::<(), _>::to(&topic.name).payload(&payload)).unwrap();
    }
    producer.flush(WAIT).unwrap();
}

fn framed(id: u32, body: &[u8]) -> Vec<u8> {
    [&[0][..], &id.to_be_bytes(), body].concat()
}

#[test]
fn confluents_serializers_give_the_same_graph_as_json() {
    let trips = [
        json!({"serial": "B7", "id": i64::MIN, "kind": "CITY", "tags": ["é", ""], "counts": {"stops": 3}, "place": {"lat": 45.0, "lon": 16.5}, "speed": 0.1,
            "fee": "1234567890123456789012345678901.2345", "at": "2024-03-09T17:30:00.000001", "day": "2024-03-09", "payer": {"card": "x"}}),
        json!({"serial": "B8", "id": 0, "kind": "CARGO", "tags": ["a"], "counts": {}, "place": {"lat": -0.5, "lon": 0.0}, "speed": 2.5,
            "fee": "-0.0500", "at": "1969-12-31T23:59:59.5", "day": "1969-12-31", "payer": {"member": 7}, "note": "later"}),
    ];
    let registry = Registry::start();
    let world = World::embedded();
    let twins = Topic::new(1);
    twins.send_whole(
        &trips.each_ref().map(|trip| json!({"key": {"serial": trip["serial"]}, "payload": trip})),
    );
    world.run(&twins.url, "builtin.cypher", &[TRIP]).succeeds();
    let expected = picture(&world);
    assert!(
        expected.contains("fee=1234567890123456789012345678901.2345")
            && expected.contains("lat=45.0"),
        "{expected}"
    );

    let topics = ["avro", "avro+header", "protobuf", "protobuf+header", "json_schema"]
        .map(|format| (format, Topic::new(1)));
    // A header holds a GUID, which Apicurio does not give.
    let url = |format: &str| if format.ends_with("+header") { &registry.url } else { APICURIO };
    let arguments =
        topics.each_ref().map(|(format, topic)| format!("{format}={}={}", topic.name, url(format)));
    let arguments = arguments.each_ref().map(String::as_str);
    python("serialize.py", &arguments, &trips.map(|trip| trip.to_string() + "\n").concat());
    for world in World::both() {
        for (format, topic) in &topics {
            world.query(WIPE);
            let group = uuid::Uuid::new_v4().to_string();
            world
                .run(
                    &topic.url,
                    "builtin.cypher",
                    &[TRIP, "--schema-registry", url(format), "--group", &group],
                )
                .succeeds();
            assert_eq!(picture(&world), expected, "{format}");
        }
    }
    world.run(&topics[0].1.url, "builtin.cypher", &[TRIP]).fails(&["give --schema-registry"]);
    // A Wasm transform gets it decoded.
    world.run(&topics[2].1.url, &guest("obey"), &["--schema-registry", APICURIO]).succeeds();
    assert_eq!(
        world.value(r#"MATCH (s:Seen) WHERE s.text CONTAINS '"fee":"-0.0500"' RETURN count(s)"#),
        1
    );
}

#[test]
fn a_logical_type_keeps_its_meaning() {
    let world = World::embedded();
    let read = |schema: &Json, payload: &str, more: &[&str]| {
        let line = format!(
            r#"{{"schema": {{"type": "struct", "fields": [{}]}}, "payload": {{"v": {payload}}}}}"#,
            {
                let mut field = schema.clone();
                field["field"] = "v".into();
                field
            }
        );
        let tested = world.sluicebox(
            &[
                &[
                    "test",
                    "builtin.cypher",
                    "--set=query=RETURN event.v",
                    "--input",
                    &world.lines("input", [line]),
                ],
                more,
            ]
            .concat(),
        );
        tested
            .succeeds()
            .stdout
            .lines()
            .last()
            .unwrap()
            .trim_start_matches("  // {event: {v: ")
            .strip_suffix("}}")
            .unwrap()
            .to_owned()
    };
    let named =
        |kind: &str, name: &str| json!({"type": kind, "name": name, "parameters": {"scale": "2"}});
    let connect = |kind, name| named(kind, &format!("org.apache.kafka.connect.data.{name}"));
    let debezium = |kind, name| named(kind, &format!("io.debezium.{name}"));
    let scaled = json!({"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": [{"field": "value", "type": "bytes"}]});
    let pair = json!({"type": "struct", "fields": [{"field": "e0", "type": "double"}, {"field": "e1", "type": "bytes"}]});
    for (schema, payload, expected) in [
        (connect("int32", "Date"), "-1", "1969-12-31"),
        (connect("int32", "Time"), "3600001", "01:00:00.001"),
        (connect("int64", "Timestamp"), "-1", "1969-12-31T23:59:59.999"),
        (connect("bytes", "Decimal"), r#""AQAAAAAAAAAAAQ==""#, r#""47223664828696452136.97""#),
        (connect("bytes", "Decimal"), "12345678901234567890.10", r#""12345678901234567890.10""#),
        (connect("int32", "Date"), "null", "null"),
        (debezium("int64", "time.NanoTimestamp"), "1", "1970-01-01T00:00:00.000000001"),
        (debezium("int64", "time.MicroDuration"), "1500000", "PT1.5S"),
        (
            debezium("string", "time.ZonedTimestamp"),
            r#""2024-03-09T17:30:00+01:00""#,
            "2024-03-09T17:30:00+01:00",
        ),
        (
            debezium("struct", "data.geometry.Point"),
            r#"{"x": 1, "y": 2, "srid": null}"#,
            "point({x: 1.0, y: 2.0, crs: 'cartesian'})",
        ),
        (scaled, r#"{"scale": 3, "value": "AQ=="}"#, r#""0.001""#),
        (
            named("string", "org.neo4j.connectors.kafka.OffsetTime"),
            r#""17:30:01+01:00""#,
            "17:30:01+01:00",
        ),
        (named("struct", "my.Point"), r#"{"x": 1, "y": 2}"#, "{x: 1, y: 2}"),
        (pair, r#"{"e0": 1, "e1": "AQ=="}"#, r#"[1.0, b"\x01"]"#),
    ] {
        assert_eq!(read(&schema, payload, &[]), expected);
    }
    assert_eq!(
        read(&debezium("int64", "time.NanoTimestamp"), "1", &["--logical-types", "connector"]),
        "1"
    );

    let envelope = r#"{"schema": {"type": "int32"}, "payload": 7}"#;
    let event = |query: &str, message, more: &[&str]| {
        world.test("builtin.cypher", &[message], &[&["--set", query], more].concat()).rows()[0]["parameters"]["event"].clone()
    };
    assert_eq!(event("query=RETURN event", envelope, &[]), 7);
    assert_eq!(event("query=RETURN event.payload", envelope, &[]), json!({"payload": 7}));
    assert_eq!(event("query=RETURN event", envelope, &["--value-format", "json"])["payload"], 7);
    assert_eq!(
        event("query=RETURN event", "plain words", &["--value-format", "text"]),
        "plain words"
    );
}

#[test]
fn a_broken_message_is_a_dead_letter_and_a_broken_registry_an_outage() {
    let registry = Registry::start();
    let world = World::embedded();
    let topic = Topic::new(1);
    let number = register(json!({"schema": r#""long""#}));
    let nulls = register(json!({"schema": r#"{"type": "array", "items": "null"}"#}));
    let endless = register(
        json!({"schema": r#"{"type": "record", "name": "R", "fields": [{"name": "r", "type": "R"}]}"#}),
    );
    let text = r#"syntax = "proto3"; import "google/protobuf/wrappers.proto"; import "confluent/meta.proto";
        message M { google.protobuf.UInt64Value n = 1 [(confluent.field_meta) = { doc: "a number" }]; }"#;
    let proto = register(json!({"schema": text, "schemaType": "PROTOBUF"}));
    let bad = [
        (framed(999_999, &[2]), "has nothing at schemas/ids/999999"),
        (framed(999_999, &[4]), "has nothing at schemas/ids/999999"),
        (framed(number, &[]), "ends too soon"),
        (framed(number, &[2, 2]), "bytes after its end"),
        (framed(nulls, &[0xFE, 0xFF, 0xFF, 0xFF, 0x0F]), "more than 2000000 values"),
        (framed(endless, &[]), "nested more than"),
        (framed(proto, &[2, 8]), "message type that is not there"),
        (framed(proto, &[&[0, 10, 11, 8][..], &[0xFF; 9], &[1]].concat()), "too large for Cypher"),
    ];
    send(
        &topic,
        [framed(number, &[2]), framed(proto, &[0, 10, 2, 8, 2]), b"3".into()]
            .into_iter()
            .chain(bad.iter().map(|(bytes, _)| bytes.clone())),
    );

    registry.answer_with(503);
    let query =
        "--set=query=CREATE (:Seen {n: CASE WHEN event IN [1, 3] THEN event ELSE event.n END})";
    let mut host = world.start(
        &topic.url,
        "builtin.cypher",
        &[query, "--schema-registry", &registry.url, "--on-error", "dead-letter", "--until-end"],
    );
    host.wait_for_log("it answered 503");
    registry.answer_with(302);
    host.wait_for_log("it redirects");
    registry.answer_with(200);
    host.finish().succeeds();
    assert_eq!(picture(&world), "(:Seen n=1) (:Seen n=2) (:Seen n=3)");
    let letters = world.sluicebox(&["dead-letter", "list", &topic.name, "--json"]).rows();
    assert_eq!(letters.len(), bad.len());
    for (letter, (_, cause)) in letters.iter().zip(bad) {
        assert!(
            letter["stage"] == "decode" && letter["cause"].as_str().unwrap().contains(cause),
            "{letter}"
        );
    }
}

#[test]
fn a_batch_that_is_decoded_in_parts_keeps_each_value_and_each_fault_with_its_message() {
    let world = World::embedded();
    let topic = Topic::new(1);
    let number = register(json!({"schema": r#""long""#}));
    let is_broken = |offset: usize| offset % 400 == 150;
    // Avro writes a small number as its double.
    let content = |offset| if is_broken(offset) { vec![] } else { vec![(offset % 50 * 2) as u8] };
    send(&topic, (0..1000).map(|offset| framed(number, &content(offset))));
    let options =
        ["--schema-registry", APICURIO, "--on-error=dead-letter", "--batch-interval=60000"];
    world.run(&topic.url, &wasm("messages"), &options).succeeds();

    let written = (0..1000).filter(|offset| !is_broken(*offset)).map(|offset| offset % 50);
    let mut expected = Vec::from_iter(written.map(|value| value.to_string()));
    expected.sort();
    assert_eq!(world.payloads(), json!(expected));
    let letters = world.sluicebox(&["dead-letter", "list", &topic.name, "--json"]).rows();
    let offset = |letter: &Json| letter["place"].as_str()?.rsplit(' ').next()?.parse::<u32>().ok();
    assert_eq!(Vec::from_iter(letters.iter().filter_map(offset)), [150, 550, 950]);
}

#[test]
fn a_registry_is_asked_once_with_its_login_over_tls() {
    let registry = Registry::start();
    let topic = Topic::new(1);
    let id = register(json!({"schema": r#""long""#}));
    send(&topic, (0..50).map(|n| framed(id, &[2 * n])));
    let world = World::embedded();
    let ca = credential("ca.pem");
    let start = |url: &str, password, ca: &str| {
        let mut command = world.command(&[
            "run",
            "--from",
            &topic.url,
            "--transform",
            "builtin.cypher",
            STORE,
            "--start=beginning",
            "--until-end",
            "--batch-size=7",
        ]);
        command
            .args(["--schema-registry", url, "--name", &uuid::Uuid::new_v4().to_string()])
            .env("SLUICEBOX_SCHEMA_REGISTRY_PASSWORD", password)
            .env("SSL_CERT_FILE", ca);
        Running::start(command)
    };
    start(&registry.secure_url, PASSWORD, &ca).finish().succeeds();
    assert_eq!((world.count(), registry.requests()), (50, 1));
    start(&registry.secure_url.replace("sluice@", ""), PASSWORD, &ca).finish().succeeds();
    start(&registry.secure_url, "wrong", &ca).wait_for_log("refused the login");
    start(&registry.secure_url, PASSWORD, &credential("other.pem")).wait_for_log("unknown CA");
}

#[test]
fn a_key_of_eight_bytes_has_a_schema_only_if_its_topics_keys_do() {
    let keys = |topic: &Topic, key: &[u8], format: &str| {
        let producer = topic.producer();
        producer.send(BaseRecord::to(&topic.name).key(key).payload("1")).unwrap();
        producer.flush(WAIT).unwrap();
        let world = World::embedded();
        let store = "--set=query=CREATE (:Seen {key: __key})";
        let options = [store, "--schema-registry", APICURIO, "--key-format", format];
        let run = world.run(&topic.url, "builtin.cypher", &options);
        if run.code == Some(0) {
            Ok(world.value("MATCH (s:Seen) RETURN s.key"))
        } else {
            Err(run.stderr)
        }
    };
    let schema = |name: &str| json!({"schema": json!({"type": "record", "name": name, "fields": []}).to_string()});
    let framed_keys = Topic::new(1);
    let longs = Topic::new(1);
    let of_keys =
        register_as(&format!("{}-key", framed_keys.name), json!({"schema": r#""string""#}));
    let of_values = register_as(&format!("{}-value", longs.name), schema(&longs.name));
    let text = |id| framed(id, b"\x04ab");
    let long = |id| json!(i64::from_be_bytes(text(id).try_into().unwrap()));

    assert_eq!(keys(&framed_keys, &text(of_keys), "auto"), Ok(json!("ab")));
    assert!(keys(&longs, &text(of_values), "auto").is_ok_and(|key| key != "ab"));
    assert!(keys(&Topic::new(1), &text(999_999), "auto").is_ok());
    assert!(
        keys(&Topic::new(1), &text(of_keys), "auto").unwrap_err().contains("--key-format integer")
    );
    assert_eq!(keys(&Topic::new(1), &text(of_keys), "integer"), Ok(long(of_keys)));
    assert_eq!(keys(&Topic::new(1), &text(of_keys), "registry"), Ok(json!("ab")));
    assert_eq!(keys(&Topic::new(1), b"007", "text"), Ok(json!("007")));
}

#[test]
fn a_schema_is_found_in_its_context_and_may_import_googles_types() {
    let registry = Registry::start();
    let world = World::embedded();
    let topic = Topic::named("linked");
    send(&topic, [framed(1, &[2])]);
    world
        .run(&topic.url, "builtin.cypher", &[STORE, "--schema-registry", &registry.url])
        .succeeds();
    assert_eq!(picture(&world), "(:Seen n=ONE)");

    let names = "calendar_period color date datetime dayofweek decimal expr fraction interval latlng \
        localized_text money month phone_number postal_address quaternion timeofday";
    let imports: String = names
        .split_whitespace()
        .map(|name| format!(r#"import "google/type/{name}.proto";"#))
        .collect();
    let text =
        format!(r#"syntax = "proto3"; {imports} message M {{ google.type.Money price = 1; }}"#);
    let id = register(json!({"schema": text, "schemaType": "PROTOBUF"}));
    let world = World::embedded();
    let topic = Topic::new(1);
    send(&topic, [framed(id, b"\0\x0a\x07\x0a\x03EUR\x10\x05")]);
    let store = "--set=query=CREATE (s:Seen) SET s = event.price";
    world.run(&topic.url, "builtin.cypher", &[store, "--schema-registry", APICURIO]).succeeds();
    assert_eq!(picture(&world), "(:Seen currency_code=EUR nanos=0 units=5)");
}
