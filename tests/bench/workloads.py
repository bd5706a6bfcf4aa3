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
    start: str | None = None
    """Makes what the graph holds before the first message."""

    def template(self) -> str:
        """For builtin.cypher: the baseline's statement for one row."""
        statement = self.baseline_query.removeprefix("UNWIND $rows AS r").strip()
        return re.sub(r"\br\b", "event", statement)


def update(
    messages: Callable[[Random, float], Iterator[messages.Message]],
    statements: str,
    keys: dict[str, str],
    contents_query: str,
    tuned: str | None = None,
) -> Workload:
    """The baseline needs a subquery, as a row may change what an earlier one wrote."""
    body = re.sub(r"\$", "r.", tuned or statements)
    return Workload(
        messages,
        "bench_transforms.wasm:given",
        keys,
        f"UNWIND $rows AS r CALL (r) {{ {body} }}",
        contents_query,
        settings=(f"statements={statements}",),
    )


def restating(
    messages: Callable[[Random, float], Iterator[messages.Message]], items: int
) -> Workload:
    statement = "MERGE (n:Item {id: $id}) SET n += $row"
    return replace(
        update(messages, statement, {"Item": "id"}, "MATCH (n:Item) RETURN n {.*}"),
        baseline_query=f"UNWIND $rows AS r {statement.replace('$', 'r.')}",
        start=f"""UNWIND range(0, {items - 1}) AS id CREATE (:Item {{id: id,
        name: 'Item ' + id, stock: id % 100, price: id / 4.0, listed: true}})""",
    )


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

ADDING = {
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
}

UPDATING = {
    "move": update(
        messages.moves,
        """MERGE (b:Bike {id: $b}) MERGE (d:Dock {id: $d}) WITH b, d
        OPTIONAL MATCH (b)-[old:AT]->() DELETE old MERGE (b)-[:AT]->(d)""",
        {"Bike": "id", "Dock": "id"},
        "MATCH (b:Bike)-[:AT]->(d) RETURN b.id AS b, d.id AS d",
    ),
    "foreign-key": update(
        messages.order_rows,
        """MERGE (n:Order {id: $id}) SET n = $row;
        MATCH (:Order {id: $id})-[old:PLACED_BY]->() DELETE old;
        MATCH (n:Order {id: $id}) MERGE (c:Customer {id: $c})
        MERGE (n)-[:PLACED_BY]->(c)""",
        {"Order": "id", "Customer": "id"},
        "MATCH (n:Order)-[:PLACED_BY]->(c) RETURN n {.*}, c.id AS c",
        tuned="""MERGE (n:Order {id: $id}) SET n = $row MERGE (c:Customer {id: $c})
        WITH n, c OPTIONAL MATCH (n)-[old:PLACED_BY]->() DELETE old
        CREATE (n)-[:PLACED_BY]->(c)""",
    ),
    "replace-list": update(
        messages.memberships,
        """MERGE (u:User {id: $id}) WITH u OPTIONAL MATCH (u)-[old:MEMBER_OF]->()
        DELETE old WITH DISTINCT u UNWIND $groups AS id
        MERGE (g:Group {id: id}) MERGE (u)-[:MEMBER_OF]->(g)""",
        {"User": "id", "Group": "id"},
        "MATCH (u:User)-[:MEMBER_OF]->(g) RETURN u.id AS u, g.id AS g",
    ),
    "history": update(
        messages.readings,
        """MERGE (d:Device {id: $id}) WITH d OPTIONAL MATCH (d)-[last:LAST]->(before)
        DELETE last CREATE (d)-[:LAST]->(new:Reading {n: $n, v: $v})
        WITH new, before WHERE before IS NOT NULL CREATE (new)-[:AFTER]->(before)""",
        {"Device": "id"},
        """MATCH (a)-[link]->(b:Reading)
        RETURN coalesce(a.n, a.id) AS a, type(link) AS type, b.n AS n, b.v AS v""",
    ),
    "restate": restating(messages.restated, messages.KEYS),
}

WORKLOADS = {
    **ADDING,
    **UPDATING,
    "snapshot": restating(messages.snapshot, 100_000),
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
