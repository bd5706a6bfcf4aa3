/** Generated from /openapi.json by tests/console/types.js. Do not edit it. */

export interface components {
  schemas: {
    Answer: {
      changes: Record<string, unknown>;
      columns: string[];
      graph?: components["schemas"]["Drawing"] | null;
      rows: unknown[][];
      rows_left_out?: number | null;
      wiped?: boolean;
    };
    AuditEntry: {
      action: string;
      by: string;
      number: number;
      outcome: string;
      target: string;
      time: string;
    };
    BTreeMap: {
      [key: string]: string;
    };
    Broker: "kafka" | "pulsar";
    Bytes: {
      base64: string;
      text: string;
    };
    Check: components["schemas"]["Limit"] & {
      preview?: boolean;
    };
    CheckName: "broker" | "login" | "topics" | "transform" | "graph" | "indexes";
    Checked: {
      batches: components["schemas"]["CheckedBatch"][];
      preview?: components["schemas"]["Preview"] | null;
    };
    CheckedBatch: {
      messages: string[];
      queries: Record<string, unknown>[];
      rejected: string[];
    };
    Choice: {
      all: boolean;
      ids: string[];
    };
    Connected: {
      checks: components["schemas"]["Finding"][];
      connected: boolean;
      missing_indexes: string[];
    };
    Connection: {
      configs?: components["schemas"]["BTreeMap"];
      credentials?: components["schemas"]["BTreeMap"];
      locked?: boolean;
      revision?: string | null;
      rules?: components["schemas"]["Rules"];
      url: string;
    };
    Content: {
      headers: [
        string,
        {
          base64: string;
          text: string;
        } | null,
      ][];
      key?: components["schemas"]["Bytes"] | null;
      payload?: components["schemas"]["Bytes"] | null;
      timestamp?: number | null;
    };
    Counts: {
      batches: number;
      dead_letters: number;
      levels: number[];
      messages: number;
      statements: number;
      transactions: number;
      unmatched: number;
    };
    DeadLetterOptions: {
      at_least_once?: boolean | null;
      dead_letter_limit?: number | null;
      dead_letter_log?: components["schemas"]["LetterLog"] | null;
      dead_letter_topic?: string | null;
      on_error?: components["schemas"]["OnError"] | null;
      on_unmatched?: components["schemas"]["OnUnmatched"] | null;
    };
    DecodeOptions: {
      key_format?: components["schemas"]["KeyFormat"] | null;
      logical_types?: components["schemas"]["LogicalTypes"] | null;
      value_format?: components["schemas"]["Format"] | null;
    };
    Drawing: {
      nodes: {
        [key: string]: components["schemas"]["DrawnNode"];
      };
      relationships: {
        [key: string]: components["schemas"]["DrawnRelationship"];
      };
    };
    DrawnNode: {
      labels: string[];
      properties: components["schemas"]["BTreeMap"];
    };
    DrawnRelationship: {
      end: string;
      properties: components["schemas"]["BTreeMap"];
      start: string;
      type: string;
    };
    Explanation: {
      cause: string;
      next?: components["schemas"]["NextStep"] | null;
    };
    Finding: components["schemas"]["Found"] & {
      check: components["schemas"]["CheckName"];
    };
    Format: "auto" | "json" | "connect-json" | "text";
    Found:
      | {
          detail: string;
          result: "passed";
        }
      | {
          detail: string;
          result: "warning";
        }
      | {
          detail: string;
          result: "failed";
        }
      | {
          detail: string;
          result: "skipped";
        };
    Identity: {
      default_quotas: components["schemas"]["Quotas"];
      kafka_servers?: string | null;
      operator: boolean;
      pulsar_url?: string | null;
      tenant: string;
      token: components["schemas"]["Token"];
    };
    IssuedToken: components["schemas"]["Token"] & {
      secret: string;
    };
    KeyFormat: "auto" | "registry" | "json" | "text" | "integer" | "bytes";
    Letter: {
      at: string;
      cause: string;
      id: string;
      message?: components["schemas"]["Content"] | null;
      place: string;
      stage: components["schemas"]["Stage"];
    };
    LetterLog: "summary" | "each" | "message";
    Limit: {
      batch_limit?: number | null;
      timeout?: number | null;
    };
    Listed: {
      count: number;
      letters: components["schemas"]["Letter"][];
      more: boolean;
    };
    LogLine: {
      number: number;
      text: string;
      time: string;
    };
    LogicalTypes: "all" | "connector";
    Messages:
      | "latest"
      | "failed"
      | {
          given: string[];
        };
    ModuleVersion: {
      bytes: number;
      functions: string[];
      name: string;
      revision: string;
      uploaded: string;
      version: number;
    };
    Move: {
      from?: string | null;
      partition: number;
      repeated?: number | null;
      skipped?: number | null;
      to: string;
      topic: string;
    };
    NewToken: {
      expires?: string | null;
      role: components["schemas"]["Role"];
    };
    NextStep:
      | {
          code: "list";
          what: string;
        }
      | {
          code: "upload_module";
        }
      | {
          code: "create_connection";
        }
      | {
          code: "give_settings";
          example: {
            [key: string]: string;
          };
        }
      | {
          code: "skip";
          stream: string;
        }
      | {
          code: "review_dead_letters";
          stream: string;
        }
      | {
          code: "adopt";
          stream: string;
        }
      | {
          code: "seek";
          offset?: string | null;
          to: string;
        }
      | {
          code: "read_again";
        };
    OnError: "stop" | "dead-letter";
    OnUnmatched: "count" | "dead-letter";
    Outcome: components["schemas"]["Sample"] & {
      error?: string | null;
      statements: components["schemas"]["Shown"][];
      undrawn?: string | null;
    };
    PartitionStatus: {
      lag?: number | null;
      offset?: number | null;
      partition: number;
      position: string;
      topic: string;
    };
    Preview: {
      changes: {
        [key: string]: number;
      };
      refused?: string | null;
      unmatched: number;
    };
    Question: {
      graph?: boolean;
      parameters?: Record<string, unknown>;
      row_limit?: number | null;
      statement: string;
      stream?: string | null;
      text?: boolean;
      timeout?: number | null;
    };
    Quotas: {
      compile_seconds: number;
      connections: number;
      cores: number;
      graph_memory_mib: number;
      guest_memory_mib: number;
      guest_time_ms: number;
      message_rate: number;
      module_mib: number;
      modules: number;
      query_time_ms: number;
      request_mib: number;
      request_rate: number;
      result_mib: number;
      storage_mib: number;
      streams: number;
    };
    Reading: {
      commit_ms?: number | null;
      lag?: number | null;
      rate: number;
      time: number;
    };
    Refusal: components["schemas"]["Explanation"] & {
      code: string;
      error: string;
    };
    Removed: {
      left_behind: string[];
    };
    Retried: {
      failed: number;
      first_failure?: string | null;
      preview?: components["schemas"]["Checked"] | null;
      written: number;
    };
    Retry: {
      allow_unmatched: boolean;
      ids: string[];
      preview: boolean;
    };
    Role: "view" | "operate" | "administer";
    Rollback: {
      version?: number | null;
    };
    Rules: {
      allow_procedures?: string[] | null;
      no_deletes?: boolean | null;
      only_labels?: string[] | null;
    };
    Sample: {
      decoded?: string | null;
      message: components["schemas"]["Content"];
      place: string;
    };
    Script: {
      name: string;
      text: string;
    };
    Seek:
      | "beginning"
      | "end"
      | {
          time: string;
        }
      | {
          offsets: string[];
        };
    Setting: {
      choices: string[];
      default?: string | null;
      example?: string | null;
      name: string;
    };
    Shown: {
      parameters: string;
      query: string;
    };
    Size: {
      nodes: number;
      relationships: number;
    };
    Spent: {
      bytes_read: number;
      cpu_seconds: number;
      graph_cpu_seconds: number;
      messages: number;
      requests: number;
    };
    Stage: "decode" | "transform" | "policy" | "graph" | "match";
    Start: "beginning" | "end";
    StatementPlan: {
      level: number;
      reason?: string | null;
      statement: string;
    };
    StreamSpec: components["schemas"]["DecodeOptions"] &
      components["schemas"]["DeadLetterOptions"] &
      components["schemas"]["TransformLimits"] &
      components["schemas"]["WriteOptions"] & {
        configs?: components["schemas"]["BTreeMap"] | null;
        connection?: string | null;
        credentials?: components["schemas"]["BTreeMap"] | null;
        draft?: boolean | null;
        graph?: string | null;
        group?: string | null;
        new_connections?: {
          [key: string]: components["schemas"]["Connection"];
        } | null;
        rules?: components["schemas"]["Rules"];
        schema_registry?: string | null;
        servers?: string | null;
        settings?: components["schemas"]["BTreeMap"] | null;
        start?: components["schemas"]["Start"] | null;
        topics?: string[] | null;
        transform?: string | null;
        type?: components["schemas"]["Broker"] | null;
      };
    StreamState: "draft" | "stopped" | "failed" | "running" | "waiting" | "checking" | "suspended";
    StreamStatus: {
      commit_seconds: number;
      counts: components["schemas"]["Counts"];
      definition: components["schemas"]["StreamSpec"];
      error?: string | null;
      explanation?: components["schemas"]["Explanation"] | null;
      failed_at: components["schemas"]["Letter"][];
      lag?: number | null;
      missing_indexes: string[];
      name: string;
      notice?: string | null;
      owner: string;
      partitions: components["schemas"]["PartitionStatus"][];
      rate: number;
      revision: string;
      running: boolean;
      state: components["schemas"]["StreamState"];
      statements: components["schemas"]["StatementPlan"][];
    };
    StreamVersion: {
      by?: string | null;
      definition: components["schemas"]["StreamSpec"];
      saved?: string | null;
      version: number;
    };
    TenantChange: {
      allow: string[] | null;
      any_group: boolean | null;
      quotas: {
        [key: string]: number;
      };
      suspended: boolean | null;
    };
    TenantSettings: {
      allow: string[];
      any_group: boolean;
      quotas: components["schemas"]["Quotas"];
      suspended: boolean;
    };
    TenantStatus: components["schemas"]["TenantSettings"] & {
      name: string;
      revision: string;
      usage: components["schemas"]["Usage"];
    };
    Token: {
      expires?: string | null;
      name: string;
      role: components["schemas"]["Role"];
    };
    TokenStatus: components["schemas"]["Token"] & {
      expired: boolean;
      streams: string[];
    };
    TransformLimits: {
      batch_size?: number | null;
      transform_memory?: number | null;
      transform_timeout?: number | null;
      workers?: number | null;
    };
    Trial: {
      messages: components["schemas"]["Messages"];
      script?: components["schemas"]["Script"] | null;
      settings?: components["schemas"]["BTreeMap"] | null;
      stream?: string | null;
      transform?: string | null;
    };
    Tried: {
      function?: string | null;
      functions: string[];
      graph: components["schemas"]["Drawing"];
      log: string[];
      messages: components["schemas"]["Outcome"][];
    };
    Usage: components["schemas"]["Spent"] & {
      allow?: string[] | null;
      modules: number;
      quotas?: components["schemas"]["Quotas"] | null;
      storage_bytes: number;
      streams: number;
      tenant: string;
    };
    WriteOptions: {
      batch_interval?: number | null;
      create_indexes?: boolean | null;
      level?: unknown;
      max_rate?: number | null;
      transaction_size?: number | null;
    };
  };
  responses: never;
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
