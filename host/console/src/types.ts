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
}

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
  on_error?: string | null;
  batch_size?: number | null;
  batch_interval?: number | null;
  configs?: Strings | null;
  credentials?: Strings | null;
  draft?: boolean | null;
}

export interface Stream {
  name: string;
  state: string;
  running: boolean;
  owner: string;
  error: string | null;
  notice: string | null;
  failed_at: Letter[];
  definition: Definition;
  counts: Record<"messages" | "transactions" | "dead_letters", number>;
  commit_seconds: number;
  rate: number;
  lag: number | null;
  partitions: { topic: string; partition: number; position: string; lag: number | null }[];
  statements: { statement: string; level: number; reason: string | null }[];
  missing_indexes: string[];
}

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
}

export interface Answer {
  columns: string[];
  rows: string[][];
  changes: Record<string, unknown>;
  rows_left_out: number;
  graph: Drawing;
}

export type Connections = Record<string, { url: string; credentials: Strings; locked: boolean }>;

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
}

export interface Tenant {
  name: string;
  allow: string[];
  suspended: boolean;
  quotas: Record<string, number>;
  usage: Usage;
}
