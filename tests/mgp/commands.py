import mgp


def cypher(command, *parts):
    if command == "node":
        labels, key, rest = parts
        return f"MERGE (n:{labels} {key}) SET n += {rest}"
    if command == "edge":
        one, one_key, kind, properties, other, other_key = parts
        return (
            f"MERGE (a:{one} {one_key}) MERGE (b:{other} {other_key}) "
            f"MERGE (a)-[:{kind} {properties}]->(b)"
        )


@mgp.transformation
def commands(
    messages: mgp.Messages,
) -> mgp.Record(query=str, parameters=mgp.Nullable[mgp.Map]):
    lines = [
        messages.message_at(i).payload().decode()
        for i in range(messages.total_messages())
    ]
    queries = (cypher(*line.split("|")) for line in lines)
    return [mgp.Record(query=query, parameters=None) for query in queries if query]
