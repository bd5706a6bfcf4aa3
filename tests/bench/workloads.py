"""The benchmark's statements: plain for one message, and tuned by hand for many."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import avro
import changes
import messages
import orjson


@dataclass(frozen=True)
class Workload:
    messages: Callable[[Random, float], Iterator[messages.Message]]
    transform: str
    """A built-in, a built example, or a function of the benchmark's own module."""
    keys: dict[str, str]
    """The key of each label that gets a uniqueness constraint."""
    baseline_query: str
    contents_query: str
    """Returns every value in the graph, as rows that can be sorted."""
    settings: tuple[str, ...] = ()
    encode: Callable[[Any], bytes] = orjson.dumps
    decode: Callable[[bytes], Any] = orjson.loads
    group: Callable[[list[Any]], changes.Statements] | None = None
    """Stands in for the baseline's query, where records differ in kind."""

    def template(self) -> str:
        """For builtin.cypher, where the baseline is an UNWIND before the plain statement."""
        statement = self.baseline_query.removeprefix("UNWIND $rows AS r")
        return re.sub(r"\br\b", "event", statement).strip()


ORDERS = Workload(
    messages.orders,
    "bench_transforms.wasm:orders",
    {"Customer": "id", "Product": "id"},
    """UNWIND $rows AS r
    MERGE (u:Customer {id: r.u}) SET u.name = r.name
    MERGE (p:Product {id: r.p}) SET p.title = r.title
    MERGE (u)-[b:BOUGHT]->(p) SET b.qty = r.qty, b.at = r.at""",
    """MATCH (u:Customer)-[b:BOUGHT]->(p:Product)
    RETURN u.id AS u, u.name AS name, p.id AS p, p.title AS title, b.qty AS qty,
    b.at AS at""",
)

WORKLOADS = {
    "orders": ORDERS,
    "distinct": replace(ORDERS, messages=messages.distinct),
    "ratings": Workload(
        messages.ratings,
        "ratings.wasm",
        {"User": "id", "Movie": "id", "Genre": "name"},
        """UNWIND $rows AS r
        MERGE (u:User {id: r.userId})
        MERGE (m:Movie {id: r.movie.movieId}) SET m.title = r.movie.title
        MERGE (u)-[x:RATED]->(m)
        SET x.rating = toFloat(r.rating), x.timestamp = r.timestamp
        WITH m, r UNWIND r.movie.genres AS genre
        MERGE (g:Genre {name: genre}) MERGE (m)-[:OF_GENRE]->(g)""",
        """MATCH (u:User)-[x:RATED]->(m:Movie) RETURN u.id AS u, m.id AS m,
        m.title AS title, x.rating AS rating, x.timestamp AS at;
        MATCH (m:Movie)-[:OF_GENRE]->(g:Genre) RETURN m.id AS m, g.name AS g""",
    ),
    "sensors": Workload(
        messages.sensors,
        "bench_transforms.wasm:sensors",
        {"Sensor": "id"},
        "UNWIND $rows AS r MERGE (s:Sensor {id: r.id}) SET s.t = r.t, s.at = r.at",
        "MATCH (s:Sensor) RETURN s.id AS id, s.t AS t, s.at AS at",
    ),
    "sales": Workload(
        messages.sales,
        "sales.wasm",
        {"Project": "id", "Account": "id", "Token": "id"},
        """UNWIND $rows AS r
        CREATE (s:Sale {id: r.sale_id, payment_token: r.payment_token, price: r.price,
        datetime: r.datetime})
        MERGE (p:Project {id: r.project_id}) MERGE (seller:Account {id: r.seller_id})
        MERGE (buyer:Account {id: r.buyer_id}) MERGE (t:Token {id: r.token_id})
        CREATE (p)-[:HAS]->(s), (seller)-[:IS_SELLING]->(s),
        (buyer)-[:IS_BUYING]->(s), (t)-[:IS_SOLD_IN]->(s)""",
        """MATCH (n)-[r]->(s:Sale) RETURN n.id AS n, type(r) AS r, s.id AS s,
        s.payment_token AS token, s.price AS price, s.datetime AS at""",
    ),
    # A good engineer would pass parameters, so the baseline is that of orders.
    "formatted": replace(ORDERS, transform="bench_transforms.wasm:formatted"),
    # A flat UNWIND would miss each parent that is in the same batch.
    "replies": Workload(
        messages.replies,
        "bench_transforms.wasm:replies",
        {"Comment": "id"},
        """UNWIND $rows AS r CALL (r) {
        OPTIONAL MATCH (p:Comment {id: r.parent})
        WITH p WHERE p IS NOT NULL OR r.parent IS NULL
        CREATE (c:Comment {id: r.id, text: r.text})
        WITH c, p WHERE p IS NOT NULL CREATE (c)-[:REPLY_TO]->(p) }""",
        """MATCH (c:Comment) OPTIONAL MATCH (c)-[:REPLY_TO]->(p)
        RETURN c.id AS id, c.text AS text, p.id AS parent""",
    ),
    "cud": replace(
        ORDERS, messages=changes.cud, transform="builtin.cud", group=changes.from_cud
    ),
    "pattern": replace(
        ORDERS,
        transform="builtin.pattern",
        settings=(
            "pattern=(:Customer{!id: u, name})-[:BOUGHT{qty, at}]->(:Product{!id: p, title})",
        ),
    ),
    "cdc": replace(
        ORDERS,
        messages=changes.cdc,
        transform="builtin.cdc_schema",
        group=changes.from_cdc,
    ),
    "avro": replace(ORDERS, encode=avro.encode, decode=avro.decode),
}
