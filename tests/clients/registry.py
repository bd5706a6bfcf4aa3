"""What Apicurio lacks, in front of it, and an OAuth token endpoint: registry.py APICURIO CERT KEY.

It adds a login, TLS, outages, and the GUIDs and one context of Confluent's registry. Apicurio
keeps the other schemas.
It prints two addresses. The second has TLS, and wants a login.
"""

import base64
import json
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import ProxyHandler, Request, build_opener
from uuid import UUID

APICURIO, CERTIFICATE, KEY = sys.argv[1:]
LOGINS = [
    "Basic " + base64.b64encode(b"sluice:sluice-secret").decode(),
    "Bearer sluice-secret",
]
state = {"status": 200}
# For topics whose names start with `linked`, the id 1 means another schema.
IN_CONTEXT = {
    "/schemas/ids/1?subject=linked": {
        "subject": ":.east:linked-value",
        "schema": '"Count"',
        "references": [{"name": "Count", "subject": "count", "version": 1}],
    },
    "/subjects/:.east:count/versions/1": {
        "schema": '{"type": "enum", "name": "Count", "symbols": ["NONE", "ONE"]}'
    },
}


def ask_apicurio(path: str, body: bytes | None = None) -> tuple[int, Any]:
    """A schema's GUID is its id, written as one."""
    for start, schema in IN_CONTEXT.items():
        if unquote(path).startswith(start):
            return 200, schema
    if (guid := path.removeprefix("/schemas/guids/")) != path:
        path = f"/schemas/ids/{UUID(guid).int}"
    request = Request(APICURIO + path, body, {"Content-Type": "application/json"})
    try:
        answer = json.load(build_opener(ProxyHandler({})).open(request))
    except HTTPError as error:
        return error.code, json.load(error)
    if "id" in answer:
        answer["guid"] = str(UUID(int=answer["id"]))
    return 200, answer


def token() -> dict[str, str]:
    claims = {"sub": "sluice", "iat": int(time.time()), "exp": int(time.time()) + 3600}
    parts = [
        base64.urlsafe_b64encode(json.dumps(part).encode())
        for part in ({"alg": "none"}, claims)
    ]
    return {"access_token": b".".join([*parts, b""]).decode().replace("=", "")}


class Handler(BaseHTTPRequestHandler):
    def is_logged_in(self) -> bool:
        return self.headers["Authorization"] in LOGINS

    def answer(self, status: int, body: object) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        match self.path:
            case "/token" if self.is_logged_in():
                self.answer(200, token())
            case "/token":
                self.answer(401, {"error": "invalid_client"})
            case "/status":
                state["status"] = json.loads(body)
                self.answer(200, {})
            case _:
                self.answer(*ask_apicurio(self.path, body))

    def do_GET(self) -> None:
        if self.server is secure and not self.is_logged_in():
            self.answer(401, {"error_code": 401})
        elif state["status"] != 200:
            self.answer(state["status"], {"error_code": state["status"]})
        else:
            self.answer(*ask_apicurio(self.path))


plain, secure = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(CERTIFICATE, KEY)
secure.socket = tls.wrap_socket(
    secure.socket, server_side=True, do_handshake_on_connect=False
)
threading.Thread(target=secure.serve_forever, daemon=True).start()
print(
    json.dumps(
        [
            f"http://127.0.0.1:{plain.server_port}",
            f"https://sluice@127.0.0.1:{secure.server_port}",
        ]
    ),
    flush=True,
)
plain.serve_forever()
