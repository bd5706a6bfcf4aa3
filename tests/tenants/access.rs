//! Every operation, through every interface, with every kind of token.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use super::*;

const VIEW: u8 = 1;
const OPERATE: u8 = 2;
const ADMINISTER: u8 = 3;
const HOST: u8 = 4;

/// The least right, the request with its body, and the command if there is one. `X` names nothing, so each can be
/// tried again: past the check, it fails for that.
const OPERATIONS: [(u8, &str, &str); 57] = [
    (VIEW, "GET built-ins", ""),
    (VIEW, "GET lags", ""),
    (VIEW, "GET dead-letters", ""),
    (VIEW, "GET streams/X/readings", ""),
    (VIEW, "GET streams/X/history", "stream history X"),
    (OPERATE, "POST streams/X/rollback", "stream rollback X"),
    (OPERATE, r#"POST streams/X/seek/preview "end""#, "stream seek X --end --preview"),
    (VIEW, r#"POST query {"statement":"RETURN(1)","stream":"X"}"#, ""),
    (HOST, "POST tenants/X/preview", ""),
    (VIEW, "GET me", ""),
    (VIEW, "GET modules/X", ""),
    (OPERATE, "GET modules/X/script", ""),
    (OPERATE, r#"POST trial {"messages":"latest"}"#, ""),
    (VIEW, "GET streams/X/definition", ""),
    (VIEW, "GET streams/X/graph", ""),
    (OPERATE, "GET streams/X/topics", ""),
    (OPERATE, "GET streams/X/samples", ""),
    (OPERATE, "POST streams/X/connect", ""),
    (OPERATE, "POST streams/X/indexes", ""),
    (VIEW, "GET modules", "module list"),
    (OPERATE, "PUT modules/X", "module upload /dev/null --name X"),
    (OPERATE, "POST modules/X/rollback", "module rollback X"),
    (OPERATE, "DELETE modules/X", "module remove X"),
    (VIEW, "GET connections", "connection list"),
    (ADMINISTER, r#"PUT connections/X {"url":"x"}"#, "connection create X x"),
    (ADMINISTER, "DELETE connections/X", "connection remove X"),
    (VIEW, "GET streams", "stream list"),
    (VIEW, "GET streams/X", "stream show X"),
    (VIEW, "GET streams/X/logs", "stream logs X"),
    (OPERATE, "POST streams/X", "stream create X"),
    (OPERATE, "PUT streams/X", "stream create X"),
    (OPERATE, "PATCH streams/X", "stream alter X"),
    (OPERATE, "DELETE streams/X", "stream drop X"),
    (OPERATE, "POST streams/X/adopt", "stream adopt X"),
    (OPERATE, "POST streams/X/start", "stream start X"),
    (OPERATE, "POST streams/X/stop", "stream stop X"),
    (OPERATE, "POST streams/X/check", "stream check X"),
    (OPERATE, r#"POST streams/X/seek "end""#, "stream seek X --end"),
    (OPERATE, "POST streams/X/skip", "stream skip X"),
    (VIEW, "GET streams/X/dead-letters", "dead-letter list X"),
    (VIEW, "GET streams/X/dead-letters/0", "dead-letter show X 0"),
    (OPERATE, "POST streams/X/dead-letters/retry", "dead-letter retry X"),
    (OPERATE, "POST streams/X/dead-letters/drop", "dead-letter drop X --all"),
    (VIEW, r#"POST query {"statement":"RETURN(1)"}"#, "query RETURN(1)"),
    (OPERATE, r#"POST query {"statement":"CREATE(:A)"}"#, "query CREATE(:A)"),
    (VIEW, "GET usage", "usage"),
    (ADMINISTER, "GET tokens", "token list"),
    (ADMINISTER, r#"POST tokens/X {"role":"view"}"#, "token create X --role view"),
    (ADMINISTER, "DELETE tokens/X", "token revoke X"),
    (ADMINISTER, "GET audit", "audit"),
    (HOST, "GET tenants", "tenant list"),
    (HOST, "GET tenants/X", "tenant show X"),
    (HOST, "POST tenants/X", "tenant create X"),
    (HOST, "PATCH tenants/X", "tenant alter X"),
    (HOST, r#"PATCH tenants/X {"suspended":true}"#, "tenant suspend X"),
    (HOST, "DELETE tenants/X", "tenant remove X"),
    (HOST, "POST key/rotate", "key rotate"),
];

const STATEMENTS: [(u8, &str); 23] = [
    (VIEW, "SHOW STREAMS"),
    (VIEW, "SHOW INDEXES"),
    (VIEW, "MATCH (n) RETURN count(n)"),
    (VIEW, "CALL mg.transformations() YIELD name RETURN count(name)"),
    (VIEW, "CALL mg.kafka_stream_info('s') YIELD *"),
    (VIEW, "CALL mg.pulsar_stream_info('s') YIELD *"),
    (VIEW, "CALL mg.load('X')"),
    (OPERATE, "CREATE KAFKA STREAM X"),
    (OPERATE, "CREATE PULSAR STREAM X"),
    (OPERATE, "ALTER STREAM X BATCH_SIZE 1"),
    (OPERATE, "DROP STREAM IF EXISTS X"),
    (OPERATE, "START STREAM X"),
    (OPERATE, "STOP STREAM X"),
    (OPERATE, "CHECK STREAM X"),
    (OPERATE, "START ALL STREAMS"),
    (OPERATE, "STOP ALL STREAMS"),
    (OPERATE, "CALL mg.kafka_set_stream_offset('s', -1)"),
    (OPERATE, "CALL mg.procedures() YIELD name CREATE (:A)"),
    (OPERATE, "MATCH (a:A) CALL (a) { SET a.n = 1 RETURN 1 AS one } RETURN one"),
    (OPERATE, "CREATE INDEX IF NOT EXISTS FOR (a:A) ON (a.n)"),
    (ADMINISTER, "ALTER STREAM s DELETES FORBIDDEN"),
    (HOST, "MATCH (c:_Sluicebox) SET c.n = 1"),
    (HOST, "LOAD CSV FROM 'file:///none' AS row RETURN row"),
];

fn is_refusal(text: &str) -> bool {
    ["the token is missing", " may not ", "only the operator", "Unauthorized"]
        .iter()
        .any(|sign| text.contains(sign))
}

#[test]
fn each_operation_takes_the_same_right_at_every_interface() {
    let (_service, operator) = hosting();
    let boss = operator.host("acme", &[]);
    let stranger = operator.host("other", &[]);
    boss.ask("CREATE KAFKA STREAM s DRAFT").succeeds();
    let users = [
        (0, User { token: "none".into(), ..boss.clone() }),
        (0, stranger.visiting("acme")),
        (0, operator.issue("colleague", "operate", &[]).visiting("acme")),
        (VIEW, boss.issue("viewer", "view", &[])),
        (OPERATE, boss.issue("worker", "operate", &[])),
        (ADMINISTER, boss.clone()),
        (HOST, operator.visiting("acme")),
    ];
    for (right, user) in users {
        let check = |least, what: &str, answer: String| {
            assert_eq!(is_refusal(&answer), right < least, "right {right}, {what}: {answer}")
        };
        for (least, request, command) in OPERATIONS {
            let parts: Vec<_> = request.splitn(3, ' ').chain([""]).collect();
            let (status, answer) = user.http(parts[0], &format!("/v1/{}", parts[1]), parts[2]);
            assert_eq!([401, 403].contains(&status), right < least, "{request}: {answer}");
            check(least, request, answer["error"].to_string());
            if !command.is_empty() {
                check(least, command, user.run(&command.split(' ').collect::<Vec<_>>()).stderr);
            }
        }
        let over_bolt = user.over_bolt(&STATEMENTS.map(|(_, statement)| statement));
        assert_eq!(over_bolt.len(), STATEMENTS.len());
        for ((least, statement), answer) in STATEMENTS.into_iter().zip(over_bolt) {
            check(least, statement, answer.to_string());
            check(least, statement, user.ask(statement).stderr);
            check(
                least,
                statement,
                user.http("POST", "/v1/query", &json!({"statement": statement}).to_string())
                    .1
                    .to_string(),
            );
        }
    }

    let tried: BTreeSet<_> = OPERATIONS
        .iter()
        .map(|(_, request, _)| request.split(' ').take(2).collect::<Vec<_>>().join(" "))
        .collect();
    let mut offered = BTreeSet::new();
    for (path, methods) in operator.http("GET", "/openapi.json", "").1["paths"].as_object().unwrap()
    {
        let path = path.replace("/v1/", "").replace("{name}", "X").replace("{id}", "0");
        offered.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {path}", method.to_uppercase())),
        );
    }
    assert!(offered.remove("GET /metrics"), "it has a test of its own");
    assert_eq!(tried, offered);
}

#[test]
fn tenants_with_the_same_names_share_nothing() {
    let (_service, operator) = hosting();
    let topic = Topic::with(["1", "bad", "2"]);
    let acme = operator.host("acme", &[]);
    let other = operator.host("other", &[]);
    acme.run(&["module", "upload", &wasm("messages")]).succeeds();
    acme.run(&["connection", "create", "k", &format!("kafka://{KAFKA}")]).succeeds();
    acme.start("s", &topic.url, &["--on-error", "dead-letter"]);
    acme.await_seen(2);
    for user in [&other, &operator] {
        for kind in ["module", "connection", "stream"] {
            assert!(user.rows(&[kind, "list"]).is_empty(), "{kind}");
        }
        user.run(&["dead-letter", "list", "s"]).fails(&["Couldn't find stream"]);
        assert_eq!((user.seen(), &user.rows(&["usage"])[0]["messages"]), (0, &json!(0)));
    }

    other
        .create("t", &topic.url, &["--group", "sluicebox.acme.s"])
        .fails(&["must start with `sluicebox.other.`"]);
    other.start("s", &topic.url, &["--batch-size", "1"]);
    assert_says(other.await_state("s", "failed"), "offset 1");
    assert_eq!((other.seen(), other.rows(&["dead-letter", "list", "s"]).len()), (1, 0));
    assert!(!acme.run(&["stream", "logs", "s"]).succeeds().stdout.contains("stopped"));
    assert_eq!(acme.rows(&["dead-letter", "list", "s"]).len(), 1);
    assert_eq!(
        operator.visiting("acme").over_bolt(&["MATCH (s:Seen) RETURN count(s) AS n"]),
        [json!([{"n": 2}])]
    );
    assert_says(other.visiting("absent").run(&["usage"]).stderr, "may not act for another tenant");
}

#[test]
fn a_stream_writes_with_the_rights_of_its_owner() {
    let (_service, operator) = hosting();
    let topic = Topic::with([1]);
    let boss = operator.host("acme", &[]);
    boss.issue("worker", "operate", &[]).create("s", &topic.url, &[]).succeeds();
    boss.ask("START STREAM s").succeeds();
    boss.await_seen(1);
    assert_eq!(boss.ask("SHOW STREAMS").rows()[0]["owner"], "worker");

    boss.run(&["token", "revoke", "worker"]).succeeds();
    assert_says(boss.await_state("s", "failed"), "its owner, the token worker, is revoked");
    topic.send(0, [2]);
    boss.issue("worker", "view", &[]);
    boss.ask("START STREAM s").fails(&["stream adopt s"]);
    assert_eq!(boss.seen(), 1);

    operator.visiting("acme").run(&["stream", "adopt", "s"]).succeeds();
    boss.ask("START STREAM s").succeeds();
    boss.await_seen(2);
    assert_eq!(boss.status("s")["owner"], "default/admin");

    boss.ask("MATCH (n) DETACH DELETE n").succeeds();
    assert_eq!(
        operator.visiting("acme").ask("MATCH (c:_SluiceboxCheckpoint) RETURN c").rows().len(),
        1
    );
}

#[test]
fn revocation_and_expiry_end_what_is_open() {
    let (_service, operator) = hosting();
    let boss = operator.host("acme", &["--quota", "query_time_ms=3600000"]);
    let worker = boss.issue("worker", "operate", &[]);
    let revoke = format!(
        "!SLUICEBOX_TOKEN={} {} token revoke worker --url {}",
        boss.token,
        binary(),
        boss.url
    );
    let answers = worker.over_bolt(&["BEGIN CREATE (:Seen)", &revoke, "COMMIT"]);
    assert_eq!(answers[0], json!([]));
    assert_says(&answers[2], "error");
    assert_eq!(boss.seen(), 0);

    let uploader = boss.issue("uploader", "operate", &[]);
    let mut upload = std::net::TcpStream::connect(boss.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "PUT /v1/modules/m HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n",
        uploader.token
    );
    upload.write_all(head.as_bytes()).and_then(|()| upload.read_exact(&mut [0; 12])).unwrap();
    boss.run(&["token", "revoke", "uploader"]).succeeds();
    assert_says(std::io::read_to_string(upload).unwrap(), "401 Unauthorized");

    let brief = boss.issue("brief", "view", &["--expires", "2s"]);
    brief.run(&["query", "--timeout", "3600000", super::guards::ENDLESS]).fails(&["has expired"]);
    boss.run(&["token", "create", "late", "--role", "view", "--expires", "2001-01-01T00:00Z"])
        .fails(&["a time to come"]);
    operator.run(&["token", "revoke", "admin"]).fails(&["delete admin.token"]);
}

#[test]
fn metrics_show_a_tenant_only_its_own() {
    use crate::metrics::{get, values};

    let (_service, operator) = hosting();
    let topic = Topic::with(["1", "2"]);
    let acme = operator.host("acme", &[]);
    let other = operator.host("other", &[]);
    let page = |user: &User| get(&format!("{}/metrics", user.url), &user.token).1;
    acme.start("s", &topic.url, &[]);
    wait_until("it has written", || values(&page(&acme), "messages_total", "") == [2.0]);
    assert_eq!(values(&page(&operator), "messages_total", r#"tenant="acme""#), [2.0]);
    assert_eq!([page(&other), page(&operator.issue("viewer", "view", &[]))], ["", ""]);
    assert_eq!(values(&page(&acme), "lag_messages", ""), [0.0]);
    acme.run(&["stream", "stop", "s"]).succeeds();
    assert_eq!(values(&page(&acme), "lag_messages", ""), [0.0; 0]);
}
