import json

import mgp

COMMENT = """
MATCH (parent {id: $parent_id})
CREATE (c:COMMENT {id: $id, body: $body, created_at: $created_at})
MERGE (r:REDDITOR {id: $redditor.id, name: $redditor.name})
CREATE (c)-[:CREATED_BY]->(r), (c)-[:REPLY_TO]->(parent)"""


@mgp.transformation
def comments(messages: mgp.Messages):
    return [
        mgp.Record(
            query=COMMENT, parameters=json.loads(messages.message_at(i).payload())
        )
        for i in range(messages.total_messages())
    ]
