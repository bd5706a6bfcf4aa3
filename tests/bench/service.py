"""A `sluicebox serve` process, with one stream."""

import http.client
import json
import subprocess
import uuid
from pathlib import Path
from typing import Any, Self

from servers import KAFKA


class Service:
    def __init__(self, command: list[str]) -> None:
        ports = ["--http", "127.0.0.1:0", "--bolt", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            command + ports,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.pid, self.stream = self.process.pid, f"streams/{uuid.uuid4()}"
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

    def create_stream(self, transform: str, topic: str) -> None:
        """`transform` is FILE.wasm:function."""
        file, function = transform.split(":")
        self.call("PUT", "modules/bench", Path(file).read_bytes())
        definition = {
            "servers": KAFKA,
            "topics": [topic],
            "transform": f"bench.{function}",
            "start": "beginning",
        }
        self.call("POST", self.stream, json.dumps(definition).encode())

    def start_stream(self) -> None:
        self.call("POST", f"{self.stream}/start")

    def committed(self) -> int:
        status = self.call("GET", self.stream)
        if status["error"]:
            raise RuntimeError(status["error"])
        return int(status["counts"]["messages"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.call("DELETE", self.stream)
        self.process.terminate()
        self.process.wait()
