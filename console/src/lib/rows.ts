/* The rows that several screens read, as `tenon … --json` prints them. */

import type { Exact, Json } from "./json";

export type RecordStatus =
  "AWAIT" | "QUEUE" | "FINISHED" | "REPEAT" | "ERROR" | "UNKNOWN" | "CHANGED" | "CONTINUE" | "UN_HANDLE";

export interface FlowRow {
  kind: "flow";
  name: string;
  tenant: string;
  version?: Exact;
  paused?: boolean;
  records?: Exact;
  counts?: Record<RecordStatus, Exact>;
  read_until?: Exact | null;
  lag_seconds?: Exact | null;
  last_run?: { at: Exact; problem?: string } | null;
  /** Why it could not be read, or is not running. */
  error?: string | null;
}

export interface PublisherRow {
  kind: "sync";
  name: string;
  instance?: undefined;
  publisher?: string;
  outbox_events?: Exact;
  error?: string | null;
}

export interface InstanceRow {
  kind: "sync";
  name: string;
  instance: string;
  tenant: string;
  state: string;
  lag_events: Exact;
  lag_seconds: Exact;
  heard_seconds: Exact | null;
  waiting: Exact;
  dead: Exact;
  held: Exact;
  error: string | null;
}

export type SyncRow = PublisherRow | InstanceRow;
export type StatusRow = FlowRow | SyncRow;

export interface DefinitionRow {
  kind: string;
  name: string;
  tenant: string | null;
  version: Exact;
  saved_at: Exact;
  source: string;
  tree?: Json;
}

export const isFlow = (row: StatusRow): row is FlowRow => row.kind === "flow";
export const isInstance = (row: StatusRow): row is InstanceRow => row.kind === "sync" && !!row.instance;
export const isPublisher = (row: StatusRow): row is PublisherRow => row.kind === "sync" && !row.instance;
