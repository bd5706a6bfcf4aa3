"""The console, with many streams and a large result."""

import json
import subprocess
from pathlib import Path

from contenders import SLUICEBOX
from servers import KAFKA
from service import Service
from tenants import post

GRAPH = [
    "UNWIND range(0, 1999) AS id CREATE (:N {id: id})",
    (
        "UNWIND range(1, 1999) AS id UNWIND [id / 3, id * id % 2000] AS other "
        "MATCH (a:N {id: id}), (b:N {id: other}) CREATE (a)-[:TO]->(b)"
    ),
]


def times(data: Path) -> None:
    with Service([SLUICEBOX, "serve", "--data", str(data)]) as service:
        client = service.client
        for number in range(500):
            source = {"servers": KAFKA, "topics": [f"t{number}"]}
            post(client, f"streams/s{number}", draft=True, transform="m.f", **source)
        for statement in GRAPH:
            post(client, "query", statement=statement)
        given = json.dumps({"url": f"http://{client.address}", "token": client.token})
        subprocess.run(["node", Path(__file__).with_suffix(".js"), given], check=True)
