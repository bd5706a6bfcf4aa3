"""pip, choosing packages for the sandbox and not for this machine: MARKERS ARGUMENT...

pip's own options are not enough. They leave environment markers to the Python that runs it, and
take native wheels for only one version of Python.
"""

import json
import runpy
import sys
from collections.abc import Iterator
from typing import Any

from pip._vendor.packaging import markers, tags

SANDBOX: dict[str, str] = json.loads(sys.argv.pop(1))
MINOR = int(SANDBOX["python_version"].split(".")[1])
# One processor for all machines, so that they all choose the same files.
PLATFORMS = [
    f"manylinux{glibc}_x86_64"
    for glibc in [*(f"_2_{minor}" for minor in range(50, 4, -1)), "2014", "2010", "1"]
]

evaluate = markers.Marker.evaluate


def evaluate_in_sandbox(
    marker: markers.Marker, environment: Any = None, *more: Any, **options: Any
) -> bool:
    return evaluate(marker, {**(environment or {}), **SANDBOX}, *more, **options)


def wheel_tags(*_: object, **__: object) -> Iterator[tags.Tag]:
    """The best first: wheels in Python alone, and then native ones.

    Native code is left out of a transform, so the Python that it was compiled for does not
    matter. Many such wheels, as PyYAML's, work without it.
    """
    minors = range(MINOR, 1, -1)
    pure = [f"cp3{MINOR}", "py3", *(f"py3{minor}" for minor in minors)]
    for platform in ["any", *PLATFORMS]:
        yield from (tags.Tag(python, "none", platform) for python in pure)
    for python in (f"cp3{minor}" for minor in minors):
        for abi in (python, f"{python}m", "abi3"):
            yield from (tags.Tag(python, abi, platform) for platform in PLATFORMS)


# pip lists the wheels that it takes by calling these two, in this order.
tags.cpython_tags = lambda *_, **__: iter(())
tags.compatible_tags = wheel_tags
markers.Marker.evaluate = evaluate_in_sandbox  # type: ignore[method-assign, assignment]
sys.argv += [
    "--implementation=cp",
    f"--python-version={SANDBOX['python_full_version']}",
]
runpy.run_module("pip", run_name="__main__")
