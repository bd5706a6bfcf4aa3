"""The peer: a hand-tuned Python consumer. It is only at-least-once.

Usage: baseline.py WORKLOAD TOPIC GROUP MESSAGES BATCH_SIZE. Prints the seconds that it
took, without the time to start Python and import its libraries.
"""

import sys
import time

import orjson
from confluent_kafka import Consumer
from servers import KAFKA, neo4j_driver
from workloads import WORKLOADS


def consume(query: str, topic: str, group: str, left: int, batch_size: int) -> float:
    began = time.perf_counter()
    consumer = Consumer(
        {
            "bootstrap.servers": KAFKA,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    consumer.subscribe([topic])
    with neo4j_driver() as driver, driver.session(database="neo4j") as session:
        while left:
            messages = consumer.consume(min(batch_size, left), timeout=0.1)
            if messages:
                rows = [orjson.loads(message.value() or b"") for message in messages]
                session.run(query, rows=rows).consume()
                consumer.commit(asynchronous=True)
                left -= len(messages)
    seconds = time.perf_counter() - began
    consumer.close()
    return seconds


if __name__ == "__main__":
    workload, topic, group, count, size = sys.argv[1:]
    query = WORKLOADS[workload].baseline_query
    print(consume(query, topic, group, int(count), int(size)))
