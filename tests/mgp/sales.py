import mgp

SALE = """
CREATE (s:Sale {sale_id: $sale_id, payment_token: $payment_token, price: $price,
                datetime: $datetime})
MERGE (p:Project {project_id: $project_id})
MERGE (seller:Account {account_id: $seller_id})
MERGE (buyer:Account {account_id: $buyer_id})
MERGE (t:Token {token_id: $token_id})
CREATE (p)-[:HAS]->(s), (seller)-[:IS_SELLING]->(s), (buyer)-[:IS_BUYING]->(s),
       (t)-[:IS_SOLD_IN]->(s)"""


@mgp.transformation
def sales(context: mgp.TransCtx, messages: mgp.Messages):
    import json

    payloads = (
        messages.message_at(i).payload() for i in range(messages.total_messages())
    )
    return [mgp.Record(query=SALE, parameters=json.loads(text)) for text in payloads]
