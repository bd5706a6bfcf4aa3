/** Short names for what the HTTP API takes and gives. */

import type { components } from "./openapi";

type Schemas = components["schemas"];

export type Strings = Record<string, string>;
export type AuditEntry = Schemas["AuditEntry"];
export type Connected = Schemas["Connected"];
export type Definition = Schemas["StreamSpec"];
export type Drawing = Schemas["Drawing"];
export type Explanation = Schemas["Explanation"];
export type Identity = Schemas["Identity"];
export type IssuedToken = Schemas["IssuedToken"];
export type Letter = Schemas["Letter"];
export type Listed = Schemas["Listed"];
export type LogLine = Schemas["LogLine"];
export type Module = Schemas["ModuleVersion"];
export type Move = Schemas["Move"];
export type NextStep = Schemas["NextStep"];
export type Reading = Schemas["Reading"];
export type Removed = Schemas["Removed"];
export type Retried = Schemas["Retried"];
export type Rules = Schemas["Rules"];
export type Sample = Schemas["Sample"];
export type Script = Schemas["Script"];
export type Setting = Schemas["Setting"];
export type Size = Schemas["Size"];
export type Stream = Schemas["StreamStatus"];
export type StreamVersion = Schemas["StreamVersion"];
export type Tenant = Schemas["TenantStatus"];
export type Token = Schemas["Token"];
export type TokenStatus = Schemas["TokenStatus"];
export type Tried = Schemas["Tried"];
export type Usage = Schemas["Usage"];

/** As the service gives it when asked for its values as text, and for a drawing. */
export type Answer = Omit<Schemas["Answer"], "rows"> & {
  rows: string[][];
  graph: Drawing;
  rows_left_out: number;
};

/** As the service gives it, with no part left out. */
export type Connection = Schemas["Connection"] &
  Required<Pick<Schemas["Connection"], "configs" | "credentials" | "rules">>;
export type Connections = Record<string, Connection>;

/** By stream. It is null where it is not known. */
export type Backlogs = Record<string, number | null>;
