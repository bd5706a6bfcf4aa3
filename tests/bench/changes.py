"""Orders as the records of Neo4j's connector, and the baseline's statements for those."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from messages import Message, orders

Statements = list[tuple[str, list[Any]]]
"""Each with its rows."""

NODES = """UNWIND $rows AS r MERGE (n:%s {id: r.id}) SET n += r.set"""
LINKS = """UNWIND $rows AS r MATCH (a:%s {id: r.a}) MATCH (b:%s {id: r.b})
    MERGE (a)-[x:%s]->(b) SET x += r.set"""


def parts(
    rng: Random, scale: float
) -> Iterator[tuple[list[tuple[str, object, Message]], Message]]:
    """Each order's two nodes, as label, id and properties; and its own properties."""
    for order in islice(orders(rng, scale), int(40_000 * scale)):
        customer = ("Customer", order["u"], {"name": order["name"]})
        product = ("Product", order["p"], {"title": order["title"]})
        yield [customer, product], {"qty": order["qty"], "at": order["at"]}


def cud(rng: Random, scale: float) -> Iterator[Message]:
    for nodes, bought in parts(rng, scale):
        ends = [{"labels": [label], "ids": {"id": key}} for label, key, _ in nodes]
        for end, (_, _, properties) in zip(ends, nodes):
            yield {"type": "node", "op": "merge", **end, "properties": properties}
        yield {
            "type": "relationship",
            "op": "merge",
            "rel_type": "BOUGHT",
            "from": ends[0],
            "to": ends[1],
            "properties": bought,
        }


def cdc(rng: Random, scale: float) -> Iterator[Message]:
    """A node is created once. A relationship is created, and then updated."""
    states: dict[str, Message] = {}

    def change(name: str, after: Message, **event: object) -> Message:
        before, states[name] = states.get(name), after
        event["operation"] = "UPDATE" if before else "CREATE"
        event["state"] = {"before": before, "after": after}
        return {"txId": len(states), "event": {"elementId": name, **event}}

    for nodes, bought in parts(rng, scale):
        names = [f"{label}:{key}" for label, key, _ in nodes]
        keys = [{label: [{"id": key}]} for label, key, _ in nodes]
        for name, own, (label, key, properties) in zip(names, keys, nodes):
            if name not in states:
                after = {"labels": [label], "properties": {"id": key, **properties}}
                yield change(name, dict(after), eventType="NODE", keys=own)
        yield change(
            "-".join(names),
            {"properties": bought},
            eventType="RELATIONSHIP",
            type="BOUGHT",
            start={"elementId": names[0], "keys": keys[0]},
            end={"elementId": names[1], "keys": keys[1]},
            keys=[],
        )


def grouped(nodes: dict[str, list[Any]], links: dict[Any, list[Any]]) -> Statements:
    """Nodes go first. That is right only as nothing is deleted."""
    return [(NODES % label, rows) for label, rows in nodes.items()] + [
        (LINKS % names, rows) for names, rows in links.items()
    ]


def from_cud(records: list[Any]) -> Statements:
    nodes, links = defaultdict(list), defaultdict(list)
    for record in records:
        row = {"set": record["properties"]}
        if record["type"] == "node":
            row["id"] = record["ids"]["id"]
            nodes[record["labels"][0]].append(row)
        else:
            start, end = record["from"], record["to"]
            row["a"], row["b"] = start["ids"]["id"], end["ids"]["id"]
            links[start["labels"][0], end["labels"][0], record["rel_type"]].append(row)
    return grouped(nodes, links)


def from_cdc(records: list[Any]) -> Statements:
    nodes, links = defaultdict(list), defaultdict(list)
    for record in records:
        event = record["event"]
        row = {"set": event["state"]["after"]["properties"]}
        if event["eventType"] == "NODE":
            ((label, (key,)),) = event["keys"].items()
            row["id"] = key["id"]
            nodes[label].append(row)
        else:
            ((start, (a,)),) = event["start"]["keys"].items()
            ((end, (b,)),) = event["end"]["keys"].items()
            row["a"], row["b"] = a["id"], b["id"]
            links[start, end, event["type"]].append(row)
    return grouped(nodes, links)
