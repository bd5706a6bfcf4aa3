"""The servers that scripts/servers starts."""

import os
from collections.abc import Callable, Iterable
from zlib import crc32

import neo4j
import orjson
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

KAFKA = "127.0.0.1:19092"
NEO4J = f"bolt://127.0.0.1:{os.environ['SERVERS'].rpartition(':')[2]}"
"""The last of the servers that scripts/servers was asked for."""
PASSWORD = "sluice-secret"


def neo4j_driver() -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        NEO4J, auth=("neo4j", PASSWORD), notifications_min_severity="OFF"
    )


def in_neo4j(*queries: str) -> None:
    with neo4j_driver() as driver, driver.session() as session:
        for query in queries:
            session.run(query).consume()


def empty_neo4j(keys: dict[str, str]) -> None:
    in_neo4j(
        "MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 20000 ROWS",
        "MATCH (n) CALL (n) { DELETE n } IN TRANSACTIONS OF 20000 ROWS",
        *constraints(keys),
    )


def constraints(keys: dict[str, str]) -> list[str]:
    return [
        f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.{key} IS UNIQUE"
        for label, key in keys.items()
    ]


def new_producer(is_idempotent: bool = True) -> Producer:
    return Producer(
        {
            "bootstrap.servers": KAFKA,
            "enable.idempotence": is_idempotent,
            "queue.buffering.max.messages": 0,
            "log_level": 3,
        }
    )


def fill_topic(
    topic: str,
    messages: Iterable[dict[str, object]],
    partitions: int = 1,
    encode: Callable[[object], bytes] = orjson.dumps,
) -> None:
    admin = AdminClient({"bootstrap.servers": KAFKA})
    admin.create_topics([NewTopic(topic, partitions)])[topic].result()
    producer = new_producer()
    for message in messages:
        # The first field is the key, whose messages must stay in order.
        key = str(next(iter(message.values()))).encode()
        producer.produce(topic, encode(message), partition=crc32(key) % partitions)
    if producer.flush(120):
        raise RuntimeError(f"Kafka did not take all messages of {topic}")
