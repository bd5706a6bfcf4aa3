"""Manages a stream over Bolt with unmodified clients: drive.py CLIENT PORT TOKEN TOPIC.

The topic holds the messages "a" and "b", and the module `messages` is uploaded.
"""

import datetime
import os
import sys
import time

client, port, token, topic = sys.argv[1:]
KAFKA = os.environ.get("SLUICEBOX_TEST_KAFKA", "127.0.0.1:19092")
CREATE = (
    f"CREATE KAFKA STREAM {topic} TOPICS {topic} TRANSFORM messages.messages "
    f"BOOTSTRAP_SERVERS '{KAFKA}'"
)
PATH = "CREATE p = (:A {n: 1})<-[:R {w: 2}]-(:B) RETURN p"
AT = datetime.datetime(
    2024, 3, 9, 17, 30, tzinfo=datetime.timezone(datetime.timedelta(hours=2))
)


def fails(action, text):
    try:
        action()
    except Exception as error:  # noqa: BLE001
        assert text in str(error), error
    else:
        raise AssertionError(f"no error with {text}")


def manage(run, create, start, show, drop):
    create()
    fails(create, f"Stream already exists with name '{topic}'")
    run(f"CALL mg.kafka_set_stream_offset('{topic}', -1)")
    [checked] = run(f"CHECK STREAM {topic}")
    assert checked["raw messages"] == ["a", "b"], checked
    assert checked["queries"][0]["parameters"]["payload"] == "a"
    start()
    assert [(row["name"], row["is running"]) for row in show()] == [(topic, True)]
    count = f"MATCH (m:MESSAGE {{topic: '{topic}'}}) RETURN count(m) AS n"
    while run(count) != [{"n": 2}]:
        time.sleep(0.02)
    drop()
    assert show() == []
    fails(start, f"Couldn't find stream '{topic}'")


def manage_by_text(run):
    statements = [
        CREATE,
        f"START STREAM {topic}",
        "SHOW STREAMS",
        f"DROP STREAM {topic}",
    ]
    manage(run, *[lambda text=text: run(text) for text in statements])


def pymgclient():
    import mgclient

    def connect(password, **more):
        return mgclient.connect(
            host="127.0.0.1", port=int(port), username="any", password=password, **more
        )

    def run(text, parameters=None):
        cursor = connection.cursor()
        cursor.execute(text, parameters or {})
        rows = cursor.fetchall() if cursor.description else []
        return [
            dict(zip([column.name for column in cursor.description], row))
            for row in rows
        ]

    fails(lambda: connect("wrong"), "token")
    connection = connect(token)
    fails(lambda: run("SHOW STREAMS"), "not allowed in multicommand transactions")
    for finish, count in [(connection.rollback, 0), (connection.commit, 1)]:
        run("CREATE (:Kept)")
        finish()
        assert run("MATCH (k:Kept) RETURN count(k) AS n") == [{"n": count}]
    connection.commit()
    connection.autocommit = True
    manage_by_text(run)
    path = run(PATH)[0]["p"]
    assert path.nodes[0].properties == {"n": 1} and path.relationships[0].type == "R"
    assert path.relationships[0].start_id == path.nodes[1].id
    assert run("RETURN $at AS at, $at.hour AS hour", {"at": AT}) == [
        {"at": AT, "hour": 17}
    ]

    lazy = connect(token, lazy=True).cursor()
    lazy.execute("UNWIND [1, 2] AS n RETURN n")
    assert [lazy.fetchone() for _ in range(3)] == [(1,), (2,), None]


def gqlalchemy():
    from gqlalchemy import Memgraph, MemgraphKafkaStream, MemgraphPulsarStream

    def run(text):
        return list(graph.execute_and_fetch(text))

    graph = Memgraph("127.0.0.1", int(port), "any", token)
    stream = MemgraphKafkaStream(
        topic, [topic], "messages.messages", bootstrap_servers=[KAFKA, KAFKA]
    )
    manage(
        run,
        lambda: graph.create_stream(stream),
        lambda: graph.start_stream(stream),
        graph.get_streams,
        lambda: graph.drop_stream(stream),
    )
    fails(
        lambda: graph.create_stream(MemgraphKafkaStream("s", ["t"], "no.such")),
        "Failed to initialize Kafka consumer s : Local: Broker transport failure",
    )
    fails(
        lambda: graph.create_stream(MemgraphPulsarStream("s", ["t"], "no.such")),
        "Failed to initialize Pulsar consumer s : ConnectError",
    )
    assert len(graph.get_procedures()) == 7


def neo4j():
    from neo4j import GraphDatabase

    def connect(password):
        return GraphDatabase.driver(f"neo4j://127.0.0.1:{port}", auth=("any", password))

    fails(connect("wrong").verify_connectivity, "Unauthorized")
    with connect(token) as driver, driver.session(fetch_size=2) as session:
        manage_by_text(lambda text: session.run(text).data())
        records, summary, _ = driver.execute_query(PATH)
        assert records[0]["p"].relationships[0].start_node.labels == {"B"}
        assert summary.counters.nodes_created == 2
        assert session.run("RETURN $at", at=AT).single()[0].to_native() == AT
        with session.begin_transaction() as transaction:
            first, second = [
                transaction.run("UNWIND range(1, 5) AS n RETURN n") for _ in "12"
            ]
            assert first.value() == second.value() == [1, 2, 3, 4, 5]


globals()[client]()
