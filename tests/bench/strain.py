"""What bad messages cost, and what a second core gives a transform that needs it."""

import os
import subprocess
import time
import uuid
from dataclasses import replace
from statistics import median

from contenders import INTO_NEO4J, MODULES, SLUICEBOX, Job, query, run
from messages import Message
from servers import KAFKA, empty_neo4j, fill_topic

SPACING = 1000
FLAWS: dict[str, Message] = {
    "none": {},
    "rejected by the transform": {"qty": "many"},
    "refused by the graph": {"u": None},
}


def bad_messages(job: Job, messages: list[Message], rounds: int) -> str:
    jobs = {name: replace(job, topic=f"bench-{uuid.uuid4()}") for name in FLAWS}
    for name, flaw in FLAWS.items():
        flawed = (
            {**message, **flaw} if number % SPACING == SPACING // 2 else message
            for number, message in enumerate(messages)
        )
        fill_topic(jobs[name].topic, flawed)
    os.environ["SLUICEBOX_LOG"] = "error"
    rates: dict[str, list[float]] = {name: [] for name in FLAWS}
    # The first round only warms the servers.
    for _ in range(rounds + 1):
        for name, own in jobs.items():
            empty_neo4j(job.workload.keys)
            transform = f"{MODULES}/bench_transforms.wasm:lenient"
            usage = run(own, INTO_NEO4J, transform, "--on-error", "dead-letter")
            rates[name].append(job.messages / usage.seconds)
            letters = query(INTO_NEO4J, "MATCH (d:_SluiceboxDeadLetter) RETURN d.x")
            assert len(letters.split()) == bool(FLAWS[name]) * job.messages // SPACING
    medians = {name: median(runs[1:]) for name, runs in rates.items()}
    return "\n".join(
        f"One in {SPACING:,} {name}: {rate:,.0f} a second, "
        f"{rate / medians['none']:.2f} of the clean rate."
        for name, rate in medians.items()
    )


def scaling(job: Job, messages: list[Message]) -> str:
    topic, lines = f"bench-{uuid.uuid4()}", []
    fill_topic(topic, messages, partitions=2)
    for hosts, workers in [(1, 1), (1, 2), (2, 1)]:
        empty_neo4j(job.workload.keys)
        command = [SLUICEBOX, "run", *INTO_NEO4J, "--workers", str(workers)]
        command += ["--from", f"kafka://{KAFKA}/{topic}", "--name", str(uuid.uuid4())]
        command += ["--transform", f"{MODULES}/bench_transforms.wasm:heavy"]
        command += ["--start", "beginning", "--until-end"]
        began = time.perf_counter()
        running = [
            subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(hosts)
        ]
        assert [host.wait() for host in running] == [0] * hosts
        rate = len(messages) / (time.perf_counter() - began)
        lines.append(
            f"A heavy transform, {hosts} hosts of {workers} workers: "
            f"{rate:,.0f} a second."
        )
    return "\n".join(lines)
