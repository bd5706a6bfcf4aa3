"""The documented API of a schema registry, and an OAuth token endpoint: registry.py CERT KEY.

It prints two addresses. The second has TLS, and wants a login.
"""

import base64
import json
import ssl
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

LOGINS = [
    "Basic " + base64.b64encode(b"sluice:sluice-secret").decode(),
    "Bearer sluice-secret",
]
schemas, subjects, state = [], {}, {"status": 200}


def register(subject, given):
    known = [schema for schema in schemas if schema["schema"] == given["schema"]]
    if not known:
        schemas.append({**given, "id": len(schemas) + 1, "guid": str(uuid.uuid4())})
    schema, versions = (known or schemas)[-1], subjects.setdefault(subject, [])
    if schema not in versions:
        versions.append(schema)
    return {**schema, "subject": subject, "version": versions.index(schema) + 1}


def token():
    claims = {"sub": "sluice", "iat": int(time.time()), "exp": int(time.time()) + 3600}
    parts = [
        base64.urlsafe_b64encode(json.dumps(part).encode())
        for part in ({"alg": "none"}, claims)
    ]
    return {"access_token": b".".join([*parts, b""]).decode().replace("=", "")}


class Handler(BaseHTTPRequestHandler):
    def parts(self):
        return [unquote(part) for part in urlparse(self.path).path.split("/")[1:]]

    def is_logged_in(self):
        return self.headers["Authorization"] in LOGINS

    def answer(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        match self.parts():
            case ["token"]:
                self.answer(
                    *(
                        (200, token())
                        if self.is_logged_in()
                        else (401, {"error": "invalid_client"})
                    )
                )
            case ["status"]:
                state["status"] = json.loads(body)
                self.answer(200, {})
            case ["subjects", subject, *_]:
                self.answer(200, register(subject, json.loads(body)))

    def do_GET(self):
        if self.server is secure and not self.is_logged_in():
            return self.answer(401, {"error_code": 401})
        if state["status"] != 200:
            return self.answer(state["status"], {"error_code": state["status"]})
        match self.parts():
            case ["schemas", "ids" | "guids", wanted]:
                found = [
                    one for one in schemas if wanted in (str(one["id"]), one["guid"])
                ]
                self.answer(
                    *((200, found[0]) if found else (404, {"error_code": 40403}))
                )
            case ["subjects", subject, "versions", version]:
                index = -1 if version == "latest" else int(version) - 1
                self.answer(200, register(subject, subjects[subject][index]))
            case _:
                self.answer(404, {"error_code": 404})


plain, secure = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(*sys.argv[1:])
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
