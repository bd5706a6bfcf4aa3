from sluicebox import Message, Statement, transform

QUERY = """MERGE (u:Customer {id: $u}) SET u.name = $name
MERGE (p:Product {id: $p}) SET p.title = $title
MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at"""


@transform
def orders(message: Message) -> Statement:
    return Statement(QUERY, message.json())
