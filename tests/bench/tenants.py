"""Many tenants on one host, and what a bad one costs its neighbour."""

import contextlib
import json
import multiprocessing
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles
from typing import Any

import orjson
from contenders import MODULES, SLUICEBOX
from messages import Message
from probes import RATE, waits_ms
from servers import KAFKA, constraints, fill_topic, new_producer
from service import Client, Service
from workloads import WORKLOADS

TENANTS, STREAMS = 20, 5
ENDLESS = "RETURN reduce(a = 0, i IN range(1, 100000) | reduce(b = a, j IN range(1, 100000) | b + 1))"


def post(client: Client, path: str, **fields: object) -> Any:
    return client.call("POST", path, json.dumps(fields).encode())


def host(service: Service, name: str) -> Client:
    """A tenant with the default quotas, as the operator visits it."""
    post(service.client, f"tenants/{name}", allow=[KAFKA])
    client = Client(service.client.address, service.client.token, name)
    client.call("PUT", "modules/m", (MODULES / "bench_transforms.wasm").read_bytes())
    for statement in constraints(WORKLOADS["orders"].keys):
        post(client, "query", statement=statement)
    return client


def start(client: Client, topic: str, function: str = "orders", **more: object) -> str:
    stream = f"streams/{uuid.uuid4()}"
    source = {"servers": KAFKA, "topics": [topic], "start": "beginning"}
    post(client, stream, transform=f"m.{function}", **source, **more)
    post(client, f"{stream}/start")
    return stream


def new_topic(messages: list[Message]) -> str:
    topic = f"bench-{uuid.uuid4()}"
    fill_topic(topic, messages)
    return topic


def await_count(streams: list[tuple[Client, str]], count: int) -> None:
    for client, stream in streams:
        while client.committed(stream) < count:
            time.sleep(0.05)


def megabytes(pid: int) -> float:
    """Its share of what is resident."""
    words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(words[words.index("Pss:") + 1]) * 1.024 / 1000


def crowd(messages: list[Message]) -> str:
    topic = new_topic(messages[:1])
    with Service([SLUICEBOX, "serve"]) as service:
        empty, names = megabytes(service.pid), [f"t{n}" for n in range(TENANTS)]
        clients = [host(service, name) for name in names]
        streams = [(client, start(client, topic)) for client in clients * STREAMS]
        await_count(streams, 1)
        time.sleep(5)
        lists = Path(f"/proc/{service.pid}/task").glob("*/children")
        graphs = [int(pid) for file in lists for pid in file.read_text().split()]
        idle = (megabytes(service.pid) - empty) / len(streams)
        graph = sum(map(megabytes, graphs)) / TENANTS

        producer, began = new_producer(), time.perf_counter()
        for message in messages[1:]:
            producer.produce(topic, orjson.dumps(message))
        producer.flush()
        await_count(streams, len(messages))
        rate = len(streams) * len(messages) / (time.perf_counter() - began)
        time.sleep(10)
        rested = (megabytes(service.pid) - empty) / len(streams)
        for name in names:
            service.call("DELETE", f"tenants/{name}")
    return (
        f"{len(streams)} streams of {TENANTS} tenants: {idle:.1f} MB for each idle stream, "
        f"and {graph:.1f} MB for each empty graph. {rate:,.0f} messages a second in all. "
        f"10 s later, {rested:.1f} MB for each stream."
    )


def pester(address: str, token: str, statement: str) -> None:
    client = Client(address, token, "rogue")
    while True:
        try:
            post(client, "query", statement=statement)
        except RuntimeError, OSError:
            # A refusal may close the connection.
            client.http.close()


@contextlib.contextmanager
def rogue(service: Service, vice: str, backlog: str) -> Iterator[None]:
    client = host(service, "rogue")
    token = post(client, "tokens/own", role="operate")["secret"]
    statements = {
        "floods with requests": ["RETURN 1"] * 2,
        "runs endless queries": [ENDLESS] * 10,
    }
    pests = [
        multiprocessing.Process(target=pester, args=(client.address, token, statement))
        for statement in statements.get(vice, [])
    ]
    for pest in pests:
        pest.start()
    for _ in range(20):
        if vice == "spins":
            start(client, backlog, "spin", on_error="dead-letter", dead_letter_limit=0)
        elif vice == "floods with messages":
            start(client, backlog)
    yield
    for pest in pests:
        pest.terminate()
    service.call("DELETE", "tenants/rogue")


def neighbours(messages: list[Message]) -> str:
    topic, backlog, lines = new_topic(messages[:1]), new_topic(messages * 3), []
    vices = [
        "is idle",
        "spins",
        "floods with messages",
        "floods with requests",
        "runs endless queries",
    ]
    with Service([SLUICEBOX, "serve"]) as service:
        client = host(service, "neighbour")
        stream = start(client, topic)
        await_count([(client, stream)], 1)
        for vice in vices:
            with rogue(service, vice, backlog):
                waits = waits_ms(
                    topic, messages[: 15 * RATE], lambda: client.committed(stream)
                )
            cuts = quantiles(waits, n=100)
            lines.append(
                f"Beside a tenant that {vice}: median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms."
            )
        service.call("DELETE", "tenants/neighbour")
    return "\n".join(lines)
