"""The benchmark's messages, made from a seed, and the best query for each by hand."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Message = dict[str, object]


@dataclass(frozen=True)
class Workload:
    messages: Callable[[random.Random, float], Iterator[Message]]
    labels: list[str]
    """Each gets a uniqueness constraint on `id`."""
    baseline_query: str
    contents_query: str
    """Returns every value in the graph, as rows that can be sorted."""


def zipf(rng: random.Random, keys: int, exponent: float, count: int) -> list[int]:
    weights = itertools.accumulate(rank**-exponent for rank in range(1, keys + 1))
    return rng.choices(range(keys), cum_weights=list(weights), k=count)


def orders(rng: random.Random, scale: float) -> Iterator[Message]:
    count = int(100_000 * scale)
    customers = zipf(rng, int(50_000 * scale), 0.8, count)
    products = zipf(rng, int(10_000 * scale), 1.0, count)
    for number, (customer, product) in enumerate(zip(customers, products)):
        yield {
            "u": customer,
            "name": f"Customer number {customer}",
            "p": product,
            "title": f"A product with the number {product}",
            "qty": rng.randint(1, 9),
            "at": 1_700_000_000_000 + number,
        }


def sensors(rng: random.Random, scale: float) -> Iterator[Message]:
    for number in range(int(200_000 * scale)):
        yield {
            "id": rng.randrange(int(2000 * scale)),
            "t": round(rng.gauss(20, 5), 2),
            "at": 1_700_000_000_000 + number,
        }


WORKLOADS = {
    "orders": Workload(
        orders,
        ["Customer", "Product"],
        """UNWIND $rows AS r
        MERGE (u:Customer {id: r.u}) SET u.name = r.name
        MERGE (p:Product {id: r.p}) SET p.title = r.title
        MERGE (u)-[b:BOUGHT]->(p) SET b.qty = r.qty, b.at = r.at""",
        """MATCH (u:Customer)-[b:BOUGHT]->(p:Product)
        RETURN u.id AS u, u.name AS name, p.id AS p, p.title AS title, b.qty AS qty,
        b.at AS at""",
    ),
    "sensors": Workload(
        sensors,
        ["Sensor"],
        "UNWIND $rows AS r MERGE (s:Sensor {id: r.id}) SET s.t = r.t, s.at = r.at",
        "MATCH (s:Sensor) RETURN s.id AS id, s.t AS t, s.at AS at",
    ),
}
