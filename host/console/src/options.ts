/** The options of a stream and of a connection, by their names in the API. */

export interface Option {
  label: string;
  hint?: string;
  /** Each value with its words. Null leaves the option out. */
  choices?: [value: string | number | boolean | null, words: string][];
  /** Of a whole number. */
  least?: number;
  isList?: boolean;
  placeholder?: string;
}

export type Options = Record<string, Option>;

export const READING: Options = {
  start: {
    label: "First start",
    choices: [
      ["beginning", "At the oldest message"],
      ["end", "With new messages"],
      [null, "As the group has it"],
    ],
  },
  batch_size: { label: "Batch size", least: 1, placeholder: "1000" },
  batch_interval: { label: "Batch interval, ms", least: 1, placeholder: "100" },
  max_rate: { label: "Most messages a second", least: 0, placeholder: "no limit" },
  value_format: {
    label: "Value format",
    choices: [
      [null, "As the transform needs"],
      ["auto", "JSON, out of any Connect envelope"],
      ["json", "JSON as it is"],
      ["connect-json", "JSON in Connect's envelope"],
      ["text", "JSON, or else text"],
    ],
  },
  key_format: {
    label: "Key format",
    choices: [
      [null, "Find it out"],
      ["registry", "By its schema"],
      ["json", "JSON"],
      ["text", "Text"],
      ["integer", "Big-endian integer"],
      ["bytes", "Bytes"],
    ],
  },
  logical_types: {
    label: "Logical types",
    choices: [
      [null, "Convert all"],
      ["connector", "As Neo4j's connector does"],
    ],
  },
};

export const FAILING: Options = {
  on_error: {
    label: "At a bad message",
    choices: [
      [null, "Stop"],
      ["dead-letter", "Make it a dead letter"],
    ],
  },
  on_unmatched: {
    label: "When a MATCH finds nothing",
    choices: [
      [null, "Count it, and go on"],
      ["dead-letter", "Make it a dead letter"],
    ],
  },
  dead_letter_limit: {
    label: "Dead-letter limit",
    hint: "It stops after about so many among few good messages. With 0, never.",
    least: 0,
    placeholder: "1000",
  },
  dead_letter_topic: { label: "Dead-letter topic", placeholder: "none" },
  dead_letter_log: {
    label: "Log of dead letters",
    choices: [
      [null, "A summary"],
      ["each", "Each place and cause"],
      ["message", "The start of each message too"],
    ],
  },
};

export const WRITING: Options = {
  create_indexes: {
    label: "Missing indexes",
    choices: [
      [null, "Only name them"],
      [true, "Create them"],
    ],
  },
  at_least_once: {
    label: "Delivery",
    hint: "At least once keeps nothing of its own in the graph, and may write a message twice.",
    choices: [
      [null, "Exactly once"],
      [true, "At least once"],
    ],
  },
  level: {
    label: "Planner level",
    choices: [
      [null, "The quickest"],
      [0, "0: one at a time"],
      [1, "1: many in one write"],
      [2, "2: their net effect"],
    ],
  },
  transaction_size: { label: "Transaction size", least: 0, placeholder: "found while running" },
  transform_timeout: {
    label: "Transform timeout, ms",
    least: 1,
    placeholder: "5000, or the quota",
  },
  transform_memory: { label: "Transform memory, MiB", least: 1, placeholder: "256, or the quota" },
  workers: { label: "Workers", least: 0, placeholder: "1, or one a core for a built-in" },
};

export const RULES: Options = {
  only_labels: { label: "Only these labels", isList: true, placeholder: "any" },
  no_deletes: {
    label: "Deletes",
    choices: [
      [null, "Allowed"],
      [true, "Forbidden"],
    ],
  },
};

export const OPERATORS_RULES: Options = {
  allow_procedures: { label: "Allowed procedures", isList: true, placeholder: "none" },
};

/** Also of the fields that have a control of their own. */
export const LABELS: Record<string, string> = {
  ...Object.fromEntries(
    Object.entries({ ...READING, ...FAILING, ...WRITING, ...RULES, ...OPERATORS_RULES }).map(
      ([name, { label }]) => [name, label],
    ),
  ),
  allow: "It may reach",
  any_group: "Consumer groups",
  ca_file: "CA certificate",
  configs: "Kafka parameters",
  credentials: "Kafka secrets",
  group: "Consumer group",
  name: "Name",
  schema_registry: "Schema registry",
  script: "Code",
  to: "Graph",
};

/** A cause names an option as the command line does, also where a dead letter has stored it. */
export function withLabels(text: string): string {
  return text.replace(/(?<![\w`-])--([a-z][a-z-]*)/g, (flag, name: string) => {
    const label = LABELS[name.replaceAll("-", "_")];
    return label ? `“${label}”` : flag;
  });
}
