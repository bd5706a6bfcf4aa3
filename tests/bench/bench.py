"""Runs Sluicebox and the baseline side by side, from real Kafka into real Neo4j.

Fails if any two runs of a workload leave different graphs.
"""

import argparse
import os
import sys
import tempfile
import uuid
from pathlib import Path
from random import Random
from statistics import geometric_mean, median

import chart
import console
import languages
import large
import probes
import strain
import tenants
from contenders import (
    BASELINES,
    RUN,
    TARGET,
    Contenders,
    Job,
    Result,
    contenders,
    into_neo4j,
    with_options,
)
from messages import Message
from servers import PASSWORD, fill_topic
from workloads import ADDING, UPDATING, WORKLOADS

OTHERS = ["languages", "strain", "tenants", "console", "probes", "large"]
HEADER = """\
| Workload | Consumer | Messages a second | Range | Ratio | CPU, s | Peak MB |
|---|---|---|---|---|---|---|"""


def prepare(
    name: str, seed: int, scale: float, partitions: int = 1
) -> tuple[Job, list[Message]]:
    messages = list(WORKLOADS[name].messages(Random(seed), scale))
    job = Job(name, f"bench-{name}-{uuid.uuid4()}", len(messages))
    fill_topic(job.topic, messages, partitions, job.workload.encode)
    if name == "avro":
        fill_topic(job.as_json().topic, messages)
    return job, messages


def compare(job: Job, chosen: Contenders, rounds: int) -> float:
    """Prints a row for each contender. Returns the ratio of `run` into Neo4j."""
    turns = list(chosen.items())
    results: dict[str, list[Result]] = {name: [] for name, _ in turns}
    # The first round only warms the servers. Each round starts with another contender.
    for number in range(rounds + 1):
        shift = number % len(turns)
        for name, contender in turns[shift:] + turns[:shift]:
            results[name].append(contender(job))
    if len({graph for runs in results.values() for _, graph in runs}) != 1:
        sys.exit(f"{job.name}: the graphs differ: {results}")

    usages = {name: [usage for usage, _ in runs[1:]] for name, runs in results.items()}
    rates = {
        name: [job.messages / usage.seconds for usage in runs]
        for name, runs in usages.items()
    }
    fastest = max(BASELINES, key=lambda name: median(rates[name]))
    ratios = {name: median(rates[name]) / median(rates[fastest]) for name in rates}
    for name, runs in usages.items():
        if name == fastest or name not in BASELINES:
            print(
                f"| {job.name} | {name} | {median(rates[name]):,.0f} "
                f"| {min(rates[name]):,.0f} to {max(rates[name]):,.0f} "
                f"| {ratios[name]:.2f} "
                f"| {median(usage.cpu_seconds for usage in runs):.2f} "
                f"| {max(usage.peak_mb for usage in runs):.0f} |",
                flush=True,
            )
    return ratios[RUN]


def probe(seed: int, scale: float) -> None:
    job, messages = prepare("orders", seed, 10 * scale)
    print(probes.ceiling(job, messages), flush=True)
    print(probes.latency(messages[: 15 * probes.RATE]), flush=True)
    print(probes.stalled(job, messages[0]["u"]), flush=True)


def throughput(names: list[str], options: argparse.Namespace) -> None:
    print(HEADER)
    ratios = {}
    for name in names:
        job, _ = prepare(name, options.seed, options.scale, options.partitions)
        chosen = with_options() if options.forced else contenders(job)
        ratios[name] = compare(job, chosen, options.rounds)
    (TARGET / "performance.svg").write_text(chart.draw(ratios))
    print("\nEvery run of a workload left the same graph.")
    for kind, group in [("add", ADDING), ("update", UPDATING)]:
        if own := [ratios[name] for name in group if name in ratios]:
            print(
                f"Into Neo4j, the geometric mean of the {len(own)} that {kind} "
                f"is {geometric_mean(own):.2f} times the baseline."
            )
    print("The chart is target/performance.svg.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--partitions",
        type=int,
        default=1,
        help="for a workload in which only the order of one key's messages matters",
    )
    parser.add_argument(
        "--forced",
        action="store_true",
        help="compare the default with each level and several transaction sizes",
    )
    parser.add_argument(
        "--workload",
        choices=[*WORKLOADS, *OTHERS],
        action="append",
        help="languages is orders with a transform in each; "
        "strain is bad messages and a heavy transform; "
        "tenants is a hundred streams, and a bad neighbour; "
        "console is its screens under load; "
        "probes are the ceiling with no database, latency, and a stalled database; "
        "large is orders into a graph of five million nodes and relationships",
    )
    options = parser.parse_args()
    chosen = options.workload or [*WORKLOADS, *OTHERS]

    with tempfile.TemporaryDirectory(dir=TARGET) as data:
        os.environ.update(
            SLUICEBOX_DATA=data, SLUICEBOX_GRAPH_PASSWORD=PASSWORD, SLUICEBOX_LOG="warn"
        )
        if names := [name for name in chosen if name in WORKLOADS]:
            throughput(names, options)
        if "languages" in chosen:
            print(HEADER)
            job, _ = prepare("orders", options.seed, options.scale)
            compare(job, languages.contenders(), options.rounds)
        if "strain" in chosen:
            job, messages = prepare("orders", options.seed, options.scale)
            print(strain.bad_messages(job, messages, options.rounds), flush=True)
            job, messages = prepare("sensors", options.seed, options.scale / 2)
            print(strain.scaling(job, messages), flush=True)
        if "tenants" in chosen:
            _, messages = prepare("orders", options.seed, options.scale)
            print(tenants.crowd(messages[: len(messages) // 5]), flush=True)
            print(tenants.neighbours(messages), flush=True)
        if "console" in chosen:
            console.times(Path(data) / "console")
        if "probes" in chosen:
            probe(options.seed, options.scale)
        if "large" in chosen:
            print(HEADER)
            with large.graph(prepare("orders", options.seed, options.scale)[0]) as job:
                compare(job, {**BASELINES, RUN: into_neo4j}, options.rounds)


if __name__ == "__main__":
    main()
