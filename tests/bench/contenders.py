"""Each way to take a workload from its topic into an emptied graph."""

import hashlib
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import avro
from process import Usage, cpu_seconds, measure, peak_megabytes
from servers import KAFKA, NEO4J, constraints, empty_neo4j, in_neo4j
from service import Service
from workloads import WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
SLUICEBOX = str(TARGET / "release/sluicebox")
MODULES = TARGET / "wasm32-wasip2/wasm"
INTO_NEO4J = ["--to", NEO4J]
COUNTS = """MATCH (n) RETURN labels(n) AS labels, count(*) AS nodes;
    MATCH ()-[r]->() RETURN type(r) AS type, count(*) AS relationships"""


@dataclass
class Job:
    name: str
    topic: str
    messages: int

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    @property
    def transform(self) -> str:
        name = self.workload.transform
        return name if name.startswith("builtin.") else f"{MODULES}/{name}"

    def as_json(self) -> Job:
        return Job("orders", f"{self.topic}-json", self.messages)

    @property
    def contents_query(self) -> str:
        return f"{COUNTS}; {self.workload.contents_query}"

    def reset_neo4j(self) -> None:
        empty_neo4j(self.workload.keys)
        if self.workload.start:
            in_neo4j(self.workload.start)


Result = tuple[Usage, str]
"""With a digest of the graph."""


def query(graph: list[str], script: str) -> str:
    return measure(SLUICEBOX, "query", "--json", *graph, script)[0]


def digest(job: Job, graph: list[str]) -> str:
    rows = query(graph, job.contents_query)
    return hashlib.sha256("".join(sorted(rows.splitlines())).encode()).hexdigest()


def baseline(batch_size: int, job: Job) -> Result:
    job.reset_neo4j()
    arguments = [job.name, job.topic, uuid.uuid4(), job.messages, batch_size]
    output, usage = measure(sys.executable, HERE / "baseline.py", *arguments)
    usage.seconds = float(output)
    return usage, digest(job, INTO_NEO4J)


def run(job: Job, graph: list[str], *transform: str) -> Usage:
    source = ["--from", f"kafka://{KAFKA}/{job.topic}", "--name", uuid.uuid4()]
    whole = ["--start", "beginning", "--until-end"]
    if job.name == "avro":
        source += ["--schema-registry", avro.registry()]
    own = job.workload.settings if transform[0] == job.transform else ()
    settings = [f"--set={setting}" for setting in own]
    return measure(
        SLUICEBOX, "run", *source, *whole, *settings, *graph, "--transform", *transform
    )[1]


def into_neo4j(job: Job, *options: str) -> Result:
    job.reset_neo4j()
    return run(job, INTO_NEO4J, job.transform, *options), digest(job, INTO_NEO4J)


def waiting_for_neo4j(job: Job) -> Result:
    """Counts only the time in which a write or a commit of ours is unanswered."""
    job.reset_neo4j()
    traced = {"SLUICEBOX_LOG": "sluicebox=trace", "SLUICEBOX_LOG_FORMAT": "json"}
    with patch.dict(os.environ, traced):
        usage = run(job, INTO_NEO4J, job.transform)
    usage.seconds = usage.waited_seconds
    return usage, digest(job, INTO_NEO4J)


def by_template(job: Job) -> Result:
    job.reset_neo4j()
    setting = f"query={job.workload.template()}"
    usage = run(job, INTO_NEO4J, "builtin.cypher", "--set", setting)
    return usage, digest(job, INTO_NEO4J)


def into_embedded(job: Job) -> Result:
    shared = Path(os.environ["SLUICEBOX_DATA"])
    with tempfile.TemporaryDirectory(dir=shared) as data:
        # As for the other runs, the transform is compiled only once.
        (shared / "cache").mkdir(exist_ok=True)
        Path(data, "cache").symlink_to(shared / "cache")
        graph = ["--data", data]
        start = [*constraints(job.workload.keys), job.workload.start or ""]
        query(graph, ";".join(start))
        return run(job, graph, job.transform), digest(job, graph)


def serve(job: Job) -> Service:
    """With a stream for the job, which is not yet started."""
    job.reset_neo4j()
    service = Service([SLUICEBOX, "serve", *INTO_NEO4J])
    service.create_stream(job.transform, job.topic)
    return service


def under_serve(job: Job) -> Result:
    with serve(job) as service:
        began, before = time.perf_counter(), cpu_seconds(service.pid)
        service.start_stream()
        while service.committed() < job.messages:
            time.sleep(0.01)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(service.pid) - before
        usage = Usage(seconds, cpu, peak_megabytes(service.pid))
    return usage, digest(job, INTO_NEO4J)


BASELINES = {
    f"Python, batches of {size:,}": partial(baseline, size) for size in (1000, 10_000)
}
RUN, EMBEDDED = "`run` into Neo4j", "`run` into the embedded graph"
TEMPLATE, SERVE = "`builtin.cypher` into Neo4j", "`serve` into Neo4j"


FLOOR = "Neo4j's floor"
FORCED = ["--level=1", "--level=2"]
FORCED += [f"--transaction-size={size}" for size in (2000, 10_000, 25_000)]
Contenders = dict[str, Callable[[Job], Result]]


def forced(option: str, job: Job) -> Result:
    return into_neo4j(job, option)


def with_options() -> Contenders:
    """The default, beside each level and several sizes of transaction."""
    others = {f"with `{option}`": partial(forced, option) for option in FORCED}
    return {**BASELINES, RUN: into_neo4j, **others}


def contenders(job: Job) -> Contenders:
    chosen: Contenders = {
        **BASELINES,
        RUN: into_neo4j,
        FLOOR: waiting_for_neo4j,
        EMBEDDED: into_embedded,
    }
    # One template cannot be three statements, or hold a value in its text.
    if job.name not in ("foreign-key", "formatted") and "builtin." not in job.transform:
        chosen[TEMPLATE] = by_template
    if job.name == "avro":
        chosen[f"{RUN}, as JSON"] = lambda job: into_neo4j(job.as_json())
        chosen[f"{TEMPLATE}, as JSON"] = lambda job: by_template(job.as_json())
    if job.name == "orders":
        chosen[SERVE] = under_serve
    return chosen
