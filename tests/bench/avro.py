"""Orders as Avro in Confluent's framing, and a registry that has their one schema."""

import io
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import orjson

FIELDS = {"u": "long", "name": "string", "p": "long", "title": "string"}
FIELDS |= {"qty": "int", "at": "long"}
SCHEMA = {
    "type": "record",
    "name": "Order",
    "fields": [{"name": name, "type": kind} for name, kind in FIELDS.items()],
}
PARSED = fastavro.parse_schema(SCHEMA)
FRAME = b"\0\0\0\0\1"


def encode(message: object) -> bytes:
    body = io.BytesIO()
    fastavro.schemaless_writer(body, PARSED, message)
    return FRAME + body.getvalue()


def decode(payload: bytes) -> object:
    return fastavro.schemaless_reader(io.BytesIO(payload[len(FRAME) :]), PARSED)


class Registry(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(orjson.dumps({"schema": orjson.dumps(SCHEMA).decode()}))


@cache
def registry() -> str:
    """Its address. It starts on first use."""
    server = HTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
