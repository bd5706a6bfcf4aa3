"""A `sluicebox serve` process, with one stream."""

import http.client
import json
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any, Self

from servers import KAFKA


class Client:
    def __init__(self, address: str, token: str, tenant: str = "default") -> None:
        self.address, self.token = address, token
        self.headers = {"Authorization": f"Bearer {token}", "Sluicebox-Tenant": tenant}
        self.http = http.client.HTTPConnection(address)
        self.used = time.monotonic()

    def call(self, method: str, path: str, body: bytes = b"") -> Any:
        # The service closes a connection that is idle for long.
        if time.monotonic() - self.used > 30:
            self.http.close()
        self.http.request(method, f"/v1/{path}", body, self.headers)
        response = self.http.getresponse()
        answer, self.used = json.load(response), time.monotonic()
        if response.status != 200:
            raise RuntimeError(answer["error"])
        return answer

    def committed(self, stream: str) -> int:
        status = self.call("GET", stream)
        if status["error"]:
            raise RuntimeError(status["error"])
        return int(status["counts"]["messages"])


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
        token = Path(printed["Token"]).read_text().strip()
        self.client = Client(printed["HTTP"].removeprefix("http://"), token)

    def call(self, method: str, path: str, body: bytes = b"") -> Any:
        return self.client.call(method, path, body)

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
        return self.client.committed(self.stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stream in self.call("GET", "streams"):
            self.call("DELETE", f"streams/{stream['name']}")
        self.process.terminate()
        self.process.wait()
