from sluicebox import Message, Statement, transform

QUERY = "MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) MERGE (b)-[:SEEN_AT]->(d)"


@transform
def bikes(message: Message) -> Statement:
    sighting = message.json()
    return Statement(QUERY, serial=sighting["serial"], dock=sighting["dock"])
