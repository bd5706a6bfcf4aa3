const query =
  "MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) MERGE (b)-[:SEEN_AT]->(d)";

/**
 * @param {import("sluicebox").Message} message
 * @returns {import("sluicebox").Statement}
 */
export function bikes(message) {
  const { serial, dock } = message.json();
  return { query, parameters: { serial, dock } };
}
