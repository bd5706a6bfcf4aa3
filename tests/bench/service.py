"""A `sluicebox serve` process, and its HTTP API."""

import http.client
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Self


class Service:
    def __init__(self, command: list[str]) -> None:
        ports = ["--http", "127.0.0.1:0", "--bolt", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            command + ports,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "SLUICEBOX_LOG": "warn"},
        )
        self.pid = self.process.pid
        assert self.process.stdout
        lines = [self.process.stdout.readline().strip() for _ in range(4)]
        printed = dict(line.split(maxsplit=1) for line in lines)
        self.http = http.client.HTTPConnection(printed["HTTP"].removeprefix("http://"))
        self.token = Path(printed["Token"]).read_text().strip()

    def call(self, method: str, path: str, body: bytes = b"") -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http.request(method, f"/v1/{path}", body, headers)
        response = self.http.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise RuntimeError(answer["error"])
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stream in self.call("GET", "streams"):
            self.call("DELETE", f"streams/{stream['name']}")
        self.process.terminate()
        self.process.wait()
