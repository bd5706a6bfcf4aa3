import json

import mgp


@mgp.transformation
def rating(
    messages: mgp.Messages,
) -> mgp.Record(query=str, parameters=mgp.Nullable[mgp.Map]):
    records = []
    for index in range(messages.total_messages()):
        rated = json.loads(messages.message_at(index).payload().decode("utf8"))
        records.append(
            mgp.Record(
                query="""
                MERGE (u:User {id: $user})
                MERGE (m:Movie {id: $movieId, title: $title})
                WITH u, m UNWIND $genres AS genre
                MERGE (m)-[:OF_GENRE]->(:Genre {name: genre})
                MERGE (u)-[:RATED {rating: toFloat($rating), timestamp: $at}]->(m)""",
                parameters={
                    "user": rated["userId"],
                    "rating": rated["rating"],
                    "at": rated["timestamp"],
                    **rated["movie"],
                },
            )
        )
    return records
