"""What is measured on orders alone: the pipeline's ceiling, latency, and memory."""

import bisect
import os
import statistics
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import orjson
from contenders import INTO_NEO4J, SLUICEBOX, Job, run, serve
from messages import Message
from process import measure
from servers import empty_neo4j, fill_topic, neo4j_driver, new_producer

RATE = 1000
STALL_SECONDS = 10


def ceiling(job: Job, messages: list[Message]) -> str:
    file = Path(os.environ["SLUICEBOX_DATA"], "messages")
    file.write_bytes(b"\n".join(map(orjson.dumps, messages)))
    command = [SLUICEBOX, "test", job.transform, "--input", file, "--explain"]
    cpu = statistics.median(measure(*command)[1].cpu_seconds for _ in range(5))
    return f"No database: {len(messages) / cpu:,.0f} messages a second of CPU time."


def waits_ms(
    topic: str, messages: list[Message], committed: Callable[[], int]
) -> list[float]:
    """From produced to committed, at a steady rate, for a stream that has caught up."""
    # A new idempotent producer may hold its first messages for 500 ms, until it has an id.
    producer = new_producer(is_idempotent=False)
    before = committed()
    producer.list_topics(topic)
    produced: list[float] = []
    # When the service was seen to have committed how many messages.
    times, counts, began = [0.0], [0], time.perf_counter()
    while counts[-1] < len(messages):
        due = 1 + int((time.perf_counter() - began) * RATE)
        for message in messages[len(produced) : due]:
            produced.append(time.perf_counter())
            producer.produce(topic, orjson.dumps(message))
        counts.append(committed() - before)
        times.append(time.perf_counter())
        time.sleep(0.002)
    return [
        1000 * (times[bisect.bisect(counts, number)] - produced[number])
        for number in range(len(messages))
    ]


def latency(messages: list[Message]) -> str:
    job = Job("orders", f"bench-latency-{uuid.uuid4()}", len(messages))
    fill_topic(job.topic, messages[:1])
    with serve(job) as service:
        service.start_stream()
        while not service.committed():
            time.sleep(0.01)
        waits = waits_ms(job.topic, messages[1:], service.committed)
    cuts = statistics.quantiles(waits, n=100)
    return (
        f"From produced to committed, at {RATE:,} a second: "
        f"median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms, most {max(waits):.0f} ms."
    )


def stalled(job: Job, customer: object) -> str:
    """Another transaction holds the key of a customer, and then lets it go."""
    empty_neo4j(job.workload.keys)
    with neo4j_driver() as driver, driver.session() as session:
        holder = session.begin_transaction()
        holder.run("CREATE (:Customer {id: $id})", id=customer).consume()
        release = threading.Timer(STALL_SECONDS, holder.rollback)
        release.start()
        usage = run(job, INTO_NEO4J, job.transform)
        release.join()
    return (
        f"{job.messages:,} messages, with Neo4j stalled for the first "
        f"{STALL_SECONDS} s: peak {usage.peak_mb:.0f} MB."
    )
