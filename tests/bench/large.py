"""Orders into a graph that already holds five million nodes and relationships."""

from collections.abc import Iterator
from contextlib import contextmanager

from contenders import Job
from servers import empty_neo4j, in_neo4j

# The keys of what is there are negative, so that a run's own can be told from them.
FILL = """UNWIND range(1, 1000000) AS n CALL (n) {
    CREATE (p:Product {id: -n, title: 'An old product'}),
    (:Customer {id: -2 * n, name: 'An old customer'})-[:BOUGHT {qty: 1}]->(p),
    (:Customer {id: -2 * n + 1, name: 'An old customer'})-[:BOUGHT {qty: 1}]->(p)
} IN TRANSACTIONS OF 5000 ROWS"""


class OnLargeGraph(Job):
    @property
    def contents_query(self) -> str:
        return self.workload.contents_query.replace("RETURN", "WHERE u.id >= 0 RETURN")

    def reset_neo4j(self) -> None:
        in_neo4j(
            *(
                f"MATCH (n:{label}) WHERE n.id >= 0 "
                "CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS"
                for label in self.workload.keys
            )
        )


@contextmanager
def graph(job: Job) -> Iterator[Job]:
    empty_neo4j(job.workload.keys)
    in_neo4j(FILL)
    yield OnLargeGraph(job.name, job.topic, job.messages)
    empty_neo4j(job.workload.keys)
