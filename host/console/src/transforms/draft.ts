/** A transform as it stands on the workbench, and what a new one starts as. */

import type { Pair } from "../parts/Pairs";
import type { Script } from "../types";

export const TEMPLATE = "builtin.cypher";
export const BY_TOPIC = "builtin.by_topic";

export interface Draft {
  /** `builtin`, or a module that may not be saved yet. */
  module: string;
  function?: string;
  /** Only a module that was built from one script has it. */
  script?: Script | null;
  settings: Pair[];
}

export const BUILT_INS = {
  "builtin.pattern": "Node or relationship pattern",
  "builtin.cud": "Create, update and delete records",
  "builtin.cdc_schema": "Change data capture, by schema",
  "builtin.cdc_source_id": "Change data capture, by source id",
  [BY_TOPIC]: "Another built-in for each topic",
};

export const KINDS = { cypher: "Cypher template", py: "Python", js: "JavaScript" };

const SCRIPTS: Record<string, string> = {
  py: `from sluicebox import Message, Statement, transform

QUERY = """
MERGE (t:Topic {name: $topic})
CREATE (:Message {text: $text})-[:IN]->(t)
"""


@transform
def messages(message: Message) -> Statement:
    # message.json() reads a JSON payload.
    return Statement(QUERY, topic=message.topic, text=message.text())
`,
  js: `const query = \`
MERGE (t:Topic {name: $topic})
CREATE (:Message {text: $text})-[:IN]->(t)
\`;

export function messages(message) {
  // message.json() reads a JSON payload.
  return { query, parameters: { topic: message.topic, text: message.text() } };
}
`,
};

/** `payload` is that of a message which a template should fit. */
export function starter(kind: string, module: string, payload?: string): Draft {
  return kind in SCRIPTS
    ? { module, script: { name: `transform.${kind}`, text: SCRIPTS[kind] }, settings: [] }
    : named(TEMPLATE, [["query", template(payload)]]);
}

/** Of `module.function`. */
export function named(transform: string, settings: Pair[]): Draft {
  const [, module, name] = transform.match(/([^.]*)\.?(.*)/s)!;
  return { module, function: name, settings };
}

function template(payload = '{"id": 1, "name": ""}'): string {
  const fields = plainFields(payload).map((field) => `  e.${field} = event.${field}`);
  const set = fields.length ? `\nSET\n${fields.join(",\n")}` : "";
  return `CREATE (e:Event)${set}`;
}

/** Those that a property can hold, and whose names need no quoting. */
function plainFields(payload: string): string[] {
  try {
    const entries = Object.entries(JSON.parse(payload));
    const plain = entries.filter(
      ([name, value]) => /^[a-z]\w*$/i.test(name) && typeof value !== "object",
    );
    return plain.slice(0, 20).map(([name]) => name);
  } catch {
    return [];
  }
}
