"""The servers that scripts/servers starts."""

from collections.abc import Iterable

import neo4j
import orjson
from confluent_kafka import Producer

KAFKA = "127.0.0.1:19092"
NEO4J = "bolt://127.0.0.1:17687"
PASSWORD = "sluice-secret"


def neo4j_driver() -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        NEO4J, auth=("neo4j", PASSWORD), notifications_min_severity="OFF"
    )


def empty_neo4j(labels: list[str]) -> None:
    with neo4j_driver() as driver, driver.session() as session:
        for query in [
            "MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 20000 ROWS",
            "MATCH (n) CALL (n) { DELETE n } IN TRANSACTIONS OF 20000 ROWS",
            *map(constraint, labels),
        ]:
            session.run(query).consume()


def constraint(label: str) -> str:
    return f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE"


def fill_topic(topic: str, messages: Iterable[object]) -> int:
    """The broker creates the topic, with one partition."""
    producer = Producer(
        {
            "bootstrap.servers": KAFKA,
            "enable.idempotence": True,
            "queue.buffering.max.messages": 0,
            "log_level": 3,
        }
    )
    count = 0
    for message in messages:
        producer.produce(topic, orjson.dumps(message))
        count += 1
    if producer.flush(120):
        raise RuntimeError(f"Kafka did not take all messages of {topic}")
    return count
