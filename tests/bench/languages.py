"""The transform for orders, built in each language as a user would build it."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from contenders import (
    BASELINES,
    HERE,
    INTO_NEO4J,
    RUN,
    SLUICEBOX,
    Job,
    Result,
    digest,
    into_neo4j,
    run,
)
from servers import empty_neo4j

LANGUAGES = {
    "C": ("c", "orders.c", "transform.c"),
    "Go": ("go", "orders.go", "transform.go"),
    "JavaScript": ("js", "orders.js", "transform.js"),
    "TypeScript": ("ts", "orders.js", "transform.ts"),
    "Python": ("python", "orders.py", "transform.py"),
}
"""Each one's word for `new`, its source here, and that source's name in a project."""


def build(language: str, source: str, name: str) -> Path:
    project = Path(os.environ["SLUICEBOX_DATA"], language)
    quietly = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    quietly([SLUICEBOX, "new", project, "--lang", language])
    shutil.copy(HERE / "transforms" / source, project / name)
    quietly([SLUICEBOX, "build", project])
    return project / f"{language}.wasm"


def with_module(module: Path, options: list[str], job: Job) -> Result:
    empty_neo4j(job.workload.keys)
    return run(job, INTO_NEO4J, str(module), *options), digest(job, INTO_NEO4J)


def contenders() -> dict[str, Callable[[Job], Result]]:
    chosen: dict[str, Callable[[Job], Result]] = {**BASELINES, RUN: into_neo4j}
    for language, files in LANGUAGES.items():
        module = build(*files)
        chosen[f"in {language}"] = partial(with_module, module, [])
        if language in ("JavaScript", "Python"):
            large = partial(with_module, module, ["--batch-size", "10000"])
            chosen[f"in {language}, batches of 10,000"] = large
    return chosen
