import type { Message, Statement } from "sluicebox";

const query =
  "MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) MERGE (b)-[:SEEN_AT]->(d)";

interface Sighting {
  serial: string;
  dock: number;
}

export function bikes(message: Message): Statement {
  const { serial, dock } = message.json<Sighting>();
  return { query, parameters: { serial, dock } };
}
