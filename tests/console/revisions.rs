//! Stale writes, a stream's history, previews and the codes of errors, with no browser.

use crate::support::kafka::{KAFKA, Topic};
use crate::support::service::{Feed, Service};
use crate::support::*;

/// Gives the status, and the error's code.
fn send_if(service: &Service, header: (&str, &str), request: &str, body: &Json) -> (u16, Json) {
    let (method, path) = request.split_once(' ').unwrap();
    let request = ureq::http::Request::builder()
        .method(method)
        .uri(format!("{}/v1/{path}", service.address("HTTP")))
        .header("Authorization", format!("Bearer {}", service.token()))
        .header(header.0, header.1)
        .body(body.to_string());
    let mut response = http_client().run(request.unwrap()).unwrap();
    let answer: Json = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
    (response.status().as_u16(), answer["code"].clone())
}

#[test]
fn a_write_with_an_old_revision_changes_nothing() {
    let service = Service::start(World::embedded(), &[]);
    let connection = |password| json!({"url": "bolt://a", "credentials": {"password": password}});
    let draft = |size| json!({"draft": true, "batch_size": size});
    let settings = |host| json!({"allow": [host]});
    for (create, change, list, pointer, [first, second]) in [
        (
            "PUT connections/x",
            "PUT connections/x",
            "connections",
            "/x/revision",
            ["a", "b"].map(connection),
        ),
        ("PUT streams/x", "PATCH streams/x", "streams", "/0/revision", [1, 2].map(draft)),
        ("POST tenants/x", "PATCH tenants/x", "tenants", "/0/revision", ["a", "b"].map(settings)),
    ] {
        let revision = || {
            let listed = service.call("GET", list, Json::Null);
            listed.pointer(pointer).unwrap().as_str().unwrap().to_owned()
        };
        let stale = (412, json!("stale"));
        assert_eq!(send_if(&service, ("If-None-Match", "*"), create, &first).0, 200);
        let old = revision();
        assert_eq!(send_if(&service, ("If-None-Match", "*"), change, &second), stale);
        assert_eq!(send_if(&service, ("If-Match", &old), change, &second).0, 200);
        let new = revision();
        let remove = format!("DELETE {list}/x");
        for request in [change, &remove] {
            assert_eq!(send_if(&service, ("If-Match", &old), request, &first), stale, "{request}");
        }
        assert_eq!(revision(), new);
        assert_eq!(send_if(&service, ("If-Match", &new), &remove, &first).0, 200);
        assert_eq!(send_if(&service, ("If-Match", &new), change, &first), stale);
    }
}

#[test]
fn a_connection_keeps_its_secret_for_its_own_address_alone() {
    let service = Service::start(World::embedded(), &[]);
    let url = format!("bolt://neo4j@{NEO4J}");
    service.call(
        "PUT",
        "connections/g",
        json!({"url": url, "credentials": {"password": PASSWORD}}),
    );
    service.call("POST", "streams/s", json!({"draft": true, "graph": "g", "servers": KAFKA}));
    let mut shown = service.call("GET", "connections", Json::Null)["g"].clone();
    service.call("PUT", "connections/g", shown.clone());
    assert!(service.call("GET", "streams/s/graph", Json::Null)["nodes"].is_u64());
    assert_eq!(service.http("PUT", "connections/new", shown.clone()).0, 400);
    shown["url"] = "bolt://127.0.0.1:19096".into();
    let (status, refusal) = service.http("PUT", "connections/g", shown);
    assert!(status == 400 && refusal.to_string().contains("Give them again"), "{refusal}");
}

#[test]
fn a_stream_goes_back_to_an_earlier_definition_after_a_restart() {
    let service = Service::start(World::embedded(), &[]);
    let topic = Topic::with([1]);
    let create = ["stream", "create", "s", "--from", &topic.url, "--transform=builtin.cypher"];
    let rest = ["--set=query=CREATE (:V1)", "--group", &topic.group];
    service.sluicebox(&[&create[..], &rest].concat()).succeeds();
    service.sluicebox(&["stream", "rollback", "s"]).fails(&["no such earlier version"]);
    for version in 2..=22 {
        service.call(
            "PATCH",
            "streams/s",
            json!({"settings": {"query": format!("CREATE (:V{version})")}}),
        );
    }
    let service = Service::start(service.end("TERM").1, &[]);
    let query = || service.status("s")["definition"]["settings"]["query"].clone();
    service.sluicebox(&["stream", "rollback", "s", "2"]).fails(&["no such earlier version"]);
    service.sluicebox(&["stream", "rollback", "s", "3"]).succeeds();
    assert_eq!(query(), "CREATE (:V3)");
    service.sluicebox(&["stream", "rollback", "s"]).succeeds();
    assert_eq!(query(), "CREATE (:V22)");
    let history = service.sluicebox(&["stream", "history", "s", "--json"]).rows();
    assert_eq!(
        json!([history.len(), history[0]["version"], history[0]["by"]]),
        json!([20, 24, "admin"])
    );
}

#[test]
fn a_rollback_keeps_todays_secrets() {
    let service = Service::start(World::embedded(), &[]);
    service.call("POST", "streams/s", json!({"draft": true, "servers": KAFKA}));
    service.call(
        "PATCH",
        "streams/s",
        json!({"batch_size": 5, "credentials": {"sasl.password": "x"}}),
    );
    let restored = &service.call("POST", "streams/s/rollback", json!({}))["definition"];
    assert_eq!(restored["batch_size"], 1000);
    assert!(restored["credentials"]["sasl.password"].is_string(), "{restored}");
}

#[test]
fn a_seeks_preview_counts_what_it_can_and_moves_nothing() {
    for (service, make) in Feed::both() {
        let feed = make();
        feed.send(1..=5);
        let create =
            ["stream", "create", "s", "--from", feed.url(), "--transform=messages.messages"];
        service
            .sluicebox(&[&create[..], &["--start=beginning", "--group", feed.name()]].concat())
            .succeeds();
        service.sluicebox(&["stream", "start", "s"]).succeeds();
        wait_until("all is written", || service.count() == 5);
        service.sluicebox(&["stream", "stop", "s"]).succeeds();
        feed.send(6..=7);
        let before = service.status("s")["partitions"].clone();
        let preview = |to| {
            let moves =
                service.sluicebox(&["stream", "seek", "s", to, "--preview", "--json"]).rows();
            json!([moves[0]["repeated"], moves[0]["skipped"]])
        };
        let expected = match feed {
            Feed::Kafka(_) => json!([[5, 0], [0, 2]]),
            Feed::Pulsar(_) => json!([[null, 0], [0, null]]),
        };
        assert_eq!(json!([preview("--beginning"), preview("--end")]), expected);
        service
            .sluicebox(&["stream", "seek", "s", "--offset=1", "--offset=600"])
            .fails(&["same partitions"]);
        assert_eq!(service.status("s")["partitions"], before);
    }
}

#[test]
fn an_error_has_a_code_a_cause_and_the_facts_of_its_next_step() {
    let service = Service::start(World::embedded(), &[]);
    assert_eq!(
        service.http("GET", "modules/m", Json::Null).1,
        json!({
            "error": "there is no module m. Add it with `sluicebox module upload`",
            "code": "not_found",
            "cause": "there is no module m.",
            "next": {"code": "upload_module"},
        })
    );
}

#[test]
fn a_query_on_a_streams_graph_takes_whoever_could_lift_its_rules() {
    let service = Service::start(World::embedded(), &[]);
    let connection =
        json!({"url": format!("bolt://neo4j@{NEO4J}"), "credentials": {"password": PASSWORD}});
    service.call("PUT", "connections/g", connection.clone());
    service.call("POST", "streams/s", json!({"draft": true, "graph": "g"}));
    let tokens = ["view", "operate", "administer"].map(|role| {
        service.call("POST", &format!("tokens/{role}"), json!({"role": role}))["secret"].clone()
    });
    let statuses = || {
        tokens.each_ref().map(|token| {
            let request = http_client().post(format!("{}/v1/query", service.address("HTTP")));
            let request =
                request.header("Authorization", format!("Bearer {}", token.as_str().unwrap()));
            let body = json!({"statement": "RETURN 1", "stream": "s"}).to_string();
            request.send(body).unwrap().status().as_u16()
        })
    };
    assert_eq!(statuses(), [403, 200, 200]);
    let mut ruled = connection;
    ruled["rules"] = json!({"no_deletes": true});
    service.call("PUT", "connections/g", ruled);
    assert_eq!(statuses(), [403, 403, 200]);
}
