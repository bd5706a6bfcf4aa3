"""The peer: a hand-tuned Python consumer. It is only at-least-once.

Usage: baseline.py WORKLOAD TOPIC GROUP MESSAGES BATCH_SIZE. Prints the seconds that it
took, without the time to start Python and import its libraries.
"""

import sys
import time

from confluent_kafka import Consumer
from servers import KAFKA, neo4j_driver
from workloads import WORKLOADS, Workload


def consume(
    load: Workload, topic: str, group: str, left: int, batch_size: int
) -> float:
    began, decode = time.perf_counter(), load.decode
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
                rows = [decode(message.value() or b"") for message in messages]
                if load.group:
                    with session.begin_transaction() as transaction:
                        for query, own in load.group(rows):
                            transaction.run(query, rows=own)
                else:
                    session.run(load.baseline_query, rows=rows).consume()
                consumer.commit(asynchronous=True)
                left -= len(messages)
    seconds = time.perf_counter() - began
    consumer.close()
    return seconds


if __name__ == "__main__":
    workload, topic, group, count, size = sys.argv[1:]
    print(consume(WORKLOADS[workload], topic, group, int(count), int(size)))
