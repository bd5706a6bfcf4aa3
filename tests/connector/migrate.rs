//! From a connector's configuration to a stream that carries on.

use super::*;
use crate::support::kafka::{KAFKA, KAFKA_WITH_LOGIN};
use crate::support::service::Service;

fn migrated(world: &World, text: &str) -> (Json, String) {
    let printed = world.sluicebox(&["migrate", &world.file("config", text)]).succeeds();
    (toml::from_str(&printed.stdout).unwrap(), printed.stdout + &printed.stderr)
}

#[test]
fn a_stream_carries_on_where_the_connector_stopped() {
    let neo4j = World::neo4j();
    let service = Service::start(World::embedded(), &[]);
    let bikes = Topic::with((1..=2).map(|id| json!({"id": id})));
    let docks = Topic::with(["bad".into(), json!({"id": 3}).to_string()]);
    bikes.commit(&format!("connect-{}", bikes.name), 1);
    neo4j.query("CREATE (:Bike {id: 2, own: 1})");
    let worker = format!(
        "bootstrap.servers={KAFKA_WITH_LOGIN}\nconsumer.security.protocol=SASL_PLAINTEXT\nconsumer.sasl.mechanism=PLAIN\ngroup.id=workers\n\
         consumer.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\n  username=\"sluice\" password=\"{PASSWORD}\";\n\
         value.converter=org.apache.kafka.connect.json.JsonConverter\n"
    );
    let connector = json!({"name": bikes.name, "config": {
        "connector.class": "org.neo4j.connectors.kafka.sink.Neo4jConnector", "topics": format!("{}, {}", bikes.name, docks.name),
        "value.converter.schemas.enable": false, "errors.tolerance": "all", "neo4j.pool.max-connection-pool-size": 5,
        "neo4j.uri": format!("neo4j://{NEO4J}"), "neo4j.authentication.basic.username": "neo4j", "neo4j.authentication.basic.password": PASSWORD,
        format!("neo4j.pattern.topic.{}", bikes.name): "(:Bike{!id})",
        format!("neo4j.cypher.topic.{}", docks.name): "MERGE (:Dock {id: v.id})", "neo4j.cypher.bind-value-as": "v",
    }});
    let printed = service
        .sluicebox(&[
            "migrate",
            &service.file("worker.properties", worker),
            &service.file("sink.json", connector.to_string()),
        ])
        .succeeds();
    assert!(!format!("{printed:?}").contains(PASSWORD));
    assert_eq!(printed.stderr.matches("Not carried over").count(), 1, "{printed:?}");

    let mut apply = service.command(&[
        "apply",
        &service.file("sink.toml", &printed.says(&["neo4j.pool.max-connection-pool-size"]).stdout),
    ]);
    apply.envs([("KAFKA_SECRET", PASSWORD), ("GRAPH_PASSWORD", PASSWORD)]);
    Running::start(apply).finish().succeeds();
    wait_until("it has read all", || service.status(&bikes.name)["counts"]["messages"] == 3);
    assert_eq!(picture(&neo4j), "(:Bike id=2) (:Dock id=3)");
}

#[test]
fn each_generations_settings_are_carried_over() {
    let world = World::embedded();
    for (keys, transform, settings) in [
        (
            ["neo4j.cypher.topic.t=RETURN 1", "neo4j.topic.cypher.t=RETURN 1"],
            "cypher",
            json!({"query": "RETURN 1"}),
        ),
        (["neo4j.cud.topics=t", "neo4j.topic.cud=t"], "cud", json!({})),
        (["neo4j.cdc.schema.topics=t", "neo4j.topic.cdc.schema=t"], "cdc_schema", json!({})),
        (
            [
                "neo4j.cdc.source-id.topics=t\nneo4j.cdc.source-id.label-name=L\nneo4j.cdc.source-id.property-name=p",
                "neo4j.topic.cdc.sourceId=t\nneo4j.topic.cdc.sourceId.labelName=L\nneo4j.topic.cdc.sourceId.idName=p",
            ],
            "cdc_source_id",
            json!({"label": "L", "property": "p"}),
        ),
        (
            [
                "neo4j.pattern.topic.t=A{!id}\nneo4j.pattern.merge-node-properties=true",
                "neo4j.topic.pattern.node.t=A{!id}\nneo4j.topic.pattern.merge.node.properties.enabled=true",
            ],
            "pattern",
            json!({"pattern": "A{!id}", "replace_relationship_properties": "true"}),
        ),
    ] {
        let plugin = keys[1].replace("neo4j.topic.", "streams.sink.topic.");
        for (text, group, is_old) in [
            (keys[0], "connect-neo4j-sink", false),
            (keys[1], "connect-neo4j-sink", true),
            (&plugin, "neo4j", true),
        ] {
            let (file, said) = migrated(
                &world,
                &format!("\u{feff}# a comment\r\n\r\nbootstrap.servers = {KAFKA}\r\n{text}\r\n"),
            );
            let stream = &file["streams"]["neo4j-sink"];
            let mut expected = settings.clone();
            if is_old {
                expected["connector"] = "old".into();
            }
            assert_eq!(
                (&stream["transform"], &stream["group"], &stream["topics"]),
                (&json!(format!("builtin.{transform}")), &json!(group), &json!(["t"]))
            );
            assert_eq!(stream.get("settings").unwrap_or(&json!({})), &expected);
            assert!(!said.contains("Not carried over") && stream["running"].is_null(), "{said}");
        }
    }

    let (file, said) = migrated(
        &world,
        "name=\nneo4j.cud.topics=t\ntransforms=unwrap\nvalue.converter.schema.registry.url=https://registry:8081\nvalue.converter.basic.auth.user.info=key:hidden",
    );
    assert_eq!(
        (
            &file["streams"]["neo4j-sink"]["running"],
            &file["connections"]["neo4j-sink-registry"]["url"]
        ),
        (&json!(false), &json!("https://key@registry:8081/"))
    );
    assert!(said.contains("Connect's transforms") && !said.contains("hidden"), "{said}");
    for (text, cause) in [
        ("neo4j.cud.topics=t\nneo4j.cypher.topic.t=RETURN 1", "two strategies"),
        ("neo4j.cud.topics=t\ntopics=\"t\"", "Remove the quotes"),
        ("neo4j.source-strategy=CDC", "replaces only the sink"),
        ("// Ours\n{\n\"neo4j.cud.topics\": \"t\"\n}", "before its JSON"),
    ] {
        world.sluicebox(&["migrate", &world.file("config", text)]).fails(&[cause]);
    }
}
