"""Runs Sluicebox and the baseline side by side, from real Kafka into real Neo4j.

Fails if any two runs of a workload leave different graphs.
"""

import argparse
import hashlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from servers import KAFKA, NEO4J, PASSWORD, constraint, empty_neo4j, fill_topic
from service import Service
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
SLUICEBOX = str(HERE.parents[1] / "target/release/sluicebox")
TRANSFORMS = HERE.parents[1] / "target/wasm32-wasip2/wasm/bench_transforms.wasm"
COUNT_NODES = "MATCH (n) RETURN labels(n) AS labels, count(*) AS nodes"
INTO_NEO4J = ["--to", NEO4J]


@dataclass
class Result:
    seconds: float
    peak_mb: float
    graph: str
    slowest_answer_ms: float = 0
    """To a request for the stream's status."""


@dataclass
class Job:
    workload: str
    topic: str
    messages: int


def peak_megabytes(pid: int) -> float:
    """The most resident memory so far; 0 once the process has ended."""
    status = Path(f"/proc/{pid}/status").read_text().split()
    if "VmHWM:" not in status:
        return 0
    return int(status[status.index("VmHWM:") + 1]) * 1.024 / 1000


def measure(command: list[str]) -> tuple[str, float, float]:
    """Returns a command's output, its seconds, and its peak resident megabytes."""
    began, peak_mb = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, peak_megabytes(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return output, seconds, peak_mb


def query(graph: list[str], script: str) -> bytes:
    command = [SLUICEBOX, "query", "--json", *graph, script]
    return subprocess.run(command, check=True, capture_output=True).stdout


def digest(job: Job, graph: list[str]) -> str:
    rows = query(graph, f"{COUNT_NODES}; {WORKLOADS[job.workload].contents_query}")
    return hashlib.sha256(b"".join(sorted(rows.splitlines()))).hexdigest()


def run_baseline(batch_size: int, job: Job) -> Result:
    empty_neo4j(WORKLOADS[job.workload].labels)
    arguments = [job.workload, job.topic, uuid.uuid4(), job.messages, batch_size]
    command = [sys.executable, HERE / "baseline.py", *arguments]
    output, _, peak_mb = measure(list(map(str, command)))
    return Result(float(output), peak_mb, digest(job, INTO_NEO4J))


def run_sluicebox(job: Job, graph: list[str]) -> Result:
    _, seconds, peak_mb = measure(
        [SLUICEBOX, "run", "--from", f"kafka://{KAFKA}/{job.topic}", *graph]
        + ["--transform", f"{TRANSFORMS}:{job.workload}", "--name", str(uuid.uuid4())]
        + ["--start", "beginning", "--until-end"]
    )
    return Result(seconds, peak_mb, digest(job, graph))


def into_neo4j(job: Job) -> Result:
    empty_neo4j(WORKLOADS[job.workload].labels)
    return run_sluicebox(job, INTO_NEO4J)


def into_embedded(job: Job) -> Result:
    with tempfile.TemporaryDirectory(dir=os.environ["SLUICEBOX_DATA"]) as data:
        graph = ["--data", data]
        query(graph, ";".join(map(constraint, WORKLOADS[job.workload].labels)))
        return run_sluicebox(job, graph)


def under_serve(job: Job) -> Result:
    empty_neo4j(WORKLOADS[job.workload].labels)
    with Service([SLUICEBOX, "serve", *INTO_NEO4J]) as service:
        service.call("PUT", "modules/bench", TRANSFORMS.read_bytes())
        stream = f"streams/{uuid.uuid4()}"
        definition = {
            "servers": KAFKA,
            "topics": [job.topic],
            "transform": f"bench.{job.workload}",
            "start": "beginning",
        }
        service.call("POST", stream, json.dumps(definition).encode())
        began, slowest = time.perf_counter(), 0.0
        status = service.call("POST", f"{stream}/start")
        while status["counts"]["messages"] < job.messages:
            if status["error"]:
                sys.exit(status["error"])
            time.sleep(0.01)
            asked = time.perf_counter()
            status = service.call("GET", stream)
            slowest = max(slowest, time.perf_counter() - asked)
        seconds, peak_mb = time.perf_counter() - began, peak_megabytes(service.pid)
    return Result(seconds, peak_mb, digest(job, INTO_NEO4J), slowest * 1000)


CONTENDERS: dict[str, Callable[[Job], Result]] = {
    "Python, batches of 1,000": partial(run_baseline, 1000),
    "Python, batches of 10,000": partial(run_baseline, 10_000),
    "`run` into Neo4j": into_neo4j,
    "`serve` into Neo4j": under_serve,
    "`run` into the embedded graph": into_embedded,
}


def compare(job: Job, rounds: int) -> None:
    names = list(CONTENDERS)
    results: dict[str, list[Result]] = {name: [] for name in names}
    # The first round only warms the servers. Each round starts with another contender.
    for number in range(rounds + 1):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            results[name].append(CONTENDERS[name](job))
    if len({result.graph for runs in results.values() for result in runs}) != 1:
        sys.exit(f"{job.workload}: the graphs differ: {results}")

    rates = {
        name: [job.messages / result.seconds for result in runs[1:]]
        for name, runs in results.items()
    }
    baseline = max(statistics.median(rates[name]) for name in names[:2])
    for name in names:
        median = statistics.median(rates[name])
        peak_mb = max(result.peak_mb for result in results[name])
        slowest = max(result.slowest_answer_ms for result in results[name])
        answer = f"{slowest:.0f}" if slowest else ""
        print(
            f"| {job.workload} | {name} | {median:,.0f} "
            f"| {min(rates[name]):,.0f} to {max(rates[name]):,.0f} "
            f"| {median / baseline:.2f} | {peak_mb:.0f} | {answer} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    options = parser.parse_args()

    print(
        "| Workload | Consumer | Messages a second | Range | Ratio | Peak MB | Slowest status, ms |"
    )
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=HERE.parents[1] / "target") as data:
        os.environ.update(SLUICEBOX_DATA=data, SLUICEBOX_GRAPH_PASSWORD=PASSWORD)
        for name in options.workload or WORKLOADS:
            topic = f"bench-{name}-{uuid.uuid4()}"
            rng = random.Random(options.seed)
            count = fill_topic(topic, WORKLOADS[name].messages(rng, options.scale))
            compare(Job(name, topic, count), options.rounds)
    print("Every run of a workload left the same graph.")


if __name__ == "__main__":
    main()
