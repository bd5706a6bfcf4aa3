// It is TypeScript too.

const query = `MERGE (u:Customer {id: $u}) SET u.name = $name
MERGE (p:Product {id: $p}) SET p.title = $title
MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at`;

export const orders = (message) => ({ query, parameters: message.json() });
