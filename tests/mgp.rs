//! Transformations written for Memgraph.

use crate::support::service::Feed;
use crate::support::*;

fn script(name: &str) -> String {
    format!("{}/../tests/mgp/{name}.py", env!("CARGO_MANIFEST_DIR"))
}

/// Each relationship, as its ends' labels and its type, with how many there are.
fn shape(world: &World) -> Json {
    world.value(
        "MATCH (a)-[r]->(b) WITH labels(a)[0] + ' ' + type(r) + ' ' + labels(b)[0] AS kind, count(*) AS n \
         ORDER BY kind RETURN collect(kind + ' ' + toString(n))",
    )
}

#[test]
fn ratings_give_each_movie_its_own_genres_and_are_safe_to_replay() {
    let rating = |user: &str, movie: &str, genres: &[&str]| json!({"userId": user, "rating": "4", "timestamp": "99", "movie": {"movieId": movie, "title": "T", "genres": genres}});
    for world in World::both() {
        let messages = [
            rating("1", "a", &["Drama", "War"]),
            rating("2", "a", &["Drama", "War"]),
            rating("1", "b", &["Drama"]),
            rating("3", "c", &[]),
        ];
        for name in ["first", "again"] {
            world.run(&world.lines(name, &messages), &script("ratings"), &[]).succeeds();
        }
        assert_eq!(shape(&world), json!(["Movie OF_GENRE Genre 3", "User RATED Movie 3"]));
        assert_eq!(world.count(), 3 + 3 + 3);
        assert_eq!(
            world.value("MATCH ()-[r:RATED]->({id: 'b'}) RETURN properties(r)"),
            json!({"rating": 4.0, "timestamp": "99"})
        );
    }
}

#[test]
fn sales_are_created_even_when_their_ids_repeat() {
    let sale = |buyer: &str| {
        json!({"project_id": "p", "sale_id": "s", "token_id": "t", "seller_id": "a", "buyer_id": buyer,
            "payment_token": "x", "price": "99999999999999999999", "block_number": "1", "datetime": "2021-01-01 00:00:00"})
    };
    for world in World::both() {
        world.run(&world.lines("sales", [sale("b"), sale("a")]), &script("sales"), &[]).succeeds();
        assert_eq!(
            shape(&world),
            json!([
                "Account IS_BUYING Sale 2",
                "Account IS_SELLING Sale 2",
                "Project HAS Sale 2",
                "Token IS_SOLD_IN Sale 2"
            ])
        );
        assert_eq!(world.count(), 2 + 1 + 2 + 1);
        assert_eq!(
            world.value("MATCH (s:Sale) RETURN collect(DISTINCT s.price)"),
            json!(["99999999999999999999"])
        );
    }
}

#[test]
fn formatted_commands_merge_nodes_and_edges() {
    let commands = [
        "node|Person:Admin|{id: 1}|{name: 'Ada'}",
        "edge|Person|{id: 1}|KNOWS|{since: 2020}|Person|{id: 2}",
        "edge|Person|{id: 1}|KNOWS|{since: 2020}|Person|{id: 2}",
        "other|ignored",
        "node|Person|{id: 2}|{age: 30}",
    ];
    for world in World::both() {
        world.run(&world.lines("commands", commands), &script("commands"), &[]).succeeds();
        assert_eq!(
            world.query("MATCH (a:Admin)-[k:KNOWS]->(b) RETURN a.name AS name, k.since AS since, b.age AS age"),
            [json!({"name": "Ada", "since": 2020, "age": 30})]
        );
        assert_eq!(world.count(), 2);
    }
}

#[test]
fn a_comment_needs_its_parent() {
    let comment = |id: &str, parent: &str| json!({"id": id, "body": "…", "created_at": 1.5, "parent_id": parent, "redditor": {"id": "r", "name": "n"}});
    for world in World::both() {
        world.query("CREATE (:SUBMISSION {id: 's'})");
        let messages = [comment("early", "1"), comment("1", "s"), comment("2", "1")];
        world.run(&world.lines("comments", messages), &script("comments"), &[]).succeeds();
        assert_eq!(
            shape(&world),
            json!([
                "COMMENT CREATED_BY REDDITOR 2",
                "COMMENT REPLY_TO COMMENT 1",
                "COMMENT REPLY_TO SUBMISSION 1"
            ])
        );
        assert_eq!(world.count(), 4);
    }
}

#[test]
fn an_uploaded_script_serves_a_stream_on_each_broker() {
    for (service, feed) in Feed::both() {
        let feed = feed();
        service.sluicebox(&["module", "upload", &script("accessors")]).succeeds();
        service.query(
            &feed.fill(
                "CREATE BROKER STREAM @ TOPICS @ TRANSFORM accessors.accessors; START STREAM @",
            ),
        );
        feed.send(["a"]);
        wait_until("it is written", || service.count() == 1);
        let name = feed.name();
        let full_name = format!("persistent://public/default/{}", feed.name());
        let expected = match feed {
            Feed::Kafka(_) => json!(["True", "False", "a", name, "b''", "True", "0"]),
            Feed::Pulsar(_) => {
                json!(["False", "True", "a", full_name, "refused", "False", "refused"])
            }
        };
        assert_eq!(service.value("MATCH (m:M) RETURN m.f"), expected);
    }
}

#[test]
fn what_memgraph_refuses_or_a_sandbox_lacks_is_named() {
    let world = World::embedded();
    for (body, cause) in [
        ("context.graph.vertices", "cannot read the graph, so there is no context.graph"),
        ("mgp.Record(query='RETURN 1')", "exactly the fields query and parameters"),
        ("[{'query': 'RETURN 1'}]", "return mgp.Record or a list of them"),
        ("mgp.Record(query=1, parameters=None)", "a query must be text"),
        ("mgp.Record(query='RETURN 1', parameters=[1])", "not a mapping"),
        ("messages.message_at(7)", "IndexError"),
    ] {
        let script = format!(
            "import mgp\n@mgp.transformation\ndef t(context, messages):\n    return {body}"
        );
        world.test(&world.file("t.py", script), &["a", "b"], &[]).fails(&["line 1: ", cause]);
    }
}
