/** What the HTTP API takes and gives, as far as the console uses it. /openapi.json has it all. */

export type Strings = Record<string, string>;
export type Role = "view" | "operate" | "administer";
export type Broker = "kafka" | "pulsar";

export interface Token {
  name: string;
  role: Role;
  expires: string | null;
}

export interface Identity {
  tenant: string;
  token: Token;
  operator: boolean;
  kafka_servers: string | null;
  pulsar_url: string | null;
  default_quotas: Record<string, number>;
}

export interface TokenStatus extends Token {
  expired: boolean;
  streams: string[];
}

export type NextStep =
  | { code: "list"; what: string }
  | { code: "upload_module" | "create_connection" | "read_again" }
  | { code: "give_settings"; example: Strings }
  | { code: "skip" | "review_dead_letters" | "adopt"; stream: string }
  | { code: "seek"; to: string; offset: string | null };

export interface Explanation {
  cause: string;
  next?: NextStep | null;
}

export interface Rules {
  allow_procedures?: string[] | null;
  only_labels?: string[] | null;
  no_deletes?: boolean | null;
}

/** It also has the options in options.ts. */
export interface Definition {
  type?: Broker;
  servers?: string | null;
  connection?: string | null;
  topics?: string[] | null;
  transform?: string | null;
  settings?: Strings | null;
  graph?: string | null;
  group?: string | null;
  start?: string | null;
  schema_registry?: string | null;
  rules?: Rules;
  configs?: Strings | null;
  credentials?: Strings | null;
  draft?: boolean | null;
}

export interface Stream {
  name: string;
  state: string;
  running: boolean;
  owner: string;
  explanation: Explanation | null;
  notice: string | null;
  failed_at: Letter[];
  definition: Definition;
  revision: string;
  counts: Record<"messages" | "transactions" | "dead_letters", number>;
  rate: number;
  lag: number | null;
  partitions: { topic: string; partition: number; position: string; lag: number | null }[];
  statements: { statement: string; level: number; reason: string | null }[];
  missing_indexes: string[];
}

/** By stream. It is null where it is not known. */
export type Backlogs = Record<string, number | null>;

export interface Connected {
  connected: boolean;
  checks: { check: string; result: "passed" | "warning" | "failed" | "skipped"; detail: string }[];
  missing_indexes: string[];
}

export interface Content {
  timestamp: number | null;
  key: { text: string } | null;
  payload: { text: string } | null;
  headers: [string, { text: string } | null][];
}

export interface Sample {
  place: string;
  message?: Content;
  decoded?: string | null;
}

export interface Letter extends Sample {
  id: string;
  stage: string;
  cause: string;
  at: string;
}

export interface Module {
  name: string;
  version: number;
  functions: string[];
  bytes: number;
  uploaded: string;
  revision: string;
}

export interface Script {
  name: string;
  text: string;
}

export interface Drawing {
  nodes: Record<string, { labels: string[]; properties: Strings }>;
  relationships: Record<string, { type: string; start: string; end: string; properties: Strings }>;
}

export interface Tried {
  messages: (Sample & {
    statements: { query: string; parameters: string }[];
    error: string | null;
    undrawn: string | null;
  })[];
  graph: Drawing;
  log: string[];
  functions: string[];
  function: string | null;
}

export interface Answer {
  columns: string[];
  rows: string[][];
  changes: Record<string, unknown>;
  rows_left_out: number;
  graph: Drawing;
}

export interface Connection {
  url: string;
  configs: Strings;
  credentials: Strings;
  rules: Rules;
  locked?: boolean;
  revision?: string;
}

export type Connections = Record<string, Connection>;

export interface Usage {
  messages: number;
  bytes_read: number;
  cpu_seconds: number;
  graph_cpu_seconds: number;
  requests: number;
  storage_bytes: number;
  streams: number;
  modules: number;
  quotas: Record<string, number> | null;
  allow: string[] | null;
}

export interface Tenant {
  name: string;
  allow: string[];
  any_group: boolean;
  suspended: boolean;
  revision: string;
  quotas: Record<string, number>;
  usage: Usage;
}
