"""Runs a command, and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    """Without that of its children, such as the embedded graph."""
    peak_mb: float
    waited_seconds: float = 0
    """For the graph, if Sluicebox was told to trace that."""


def peak_megabytes(pid: int) -> float:
    """The most resident memory so far; 0 once the process has ended."""
    status = Path(f"/proc/{pid}/status").read_text().split()
    if "VmHWM:" not in status:
        return 0
    return int(status[status.index("VmHWM:") + 1]) * 1.024 / 1000


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def read_log(log: Iterable[str]) -> float:
    """Passes on all but JSON. Returns the time that its traced waits cover together."""
    waits = []
    for line in log:
        if not line.startswith("{"):
            sys.stderr.write(line)
        elif micros := (event := json.loads(line)).get("waited_micros"):
            end = datetime.fromisoformat(event["time"]).timestamp()
            waits.append((end - micros / 1e6, end))
    covered = reached = 0.0
    for start, end in sorted(waits):
        covered += max(0, end - max(start, reached))
        reached = max(reached, end)
    return covered


def measure(*command: object) -> tuple[str, Usage]:
    """Returns its output too."""
    peaks, ended = [0.0], threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(0.02):
            peaks.append(peak_megabytes(pid))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        words = list(map(str, command))
        with subprocess.Popen(words, stdout=output, stderr=log) as process:
            watcher = threading.Thread(target=watch, args=[process.pid])
            watcher.start()
            # It stays in /proc until it is waited for again.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            seconds = time.perf_counter() - began
            ended.set()
            watcher.join()
            usage = Usage(seconds, cpu_seconds(process.pid), max(peaks))
        log.seek(0)
        usage.waited_seconds = read_log(log)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return output.read(), usage
