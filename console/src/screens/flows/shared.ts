import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { path } from "../../lib/api";
import type { Exact, Json } from "../../lib/json";
import type { FlowRow, RecordStatus } from "../../lib/rows";
import type { Looks } from "../../ui/Badge";
import type { Options } from "../../ui/Form";

export interface RecordRow {
  _id: string;
  id: string | null;
  number: string | null;
  content: Json;
  status_name: RecordStatus;
  relation_id: string | null;
  created_at: Exact;
  response_at: Exact;
  target_job_id: string | null;
  problem?: string;
  group?: string;
}

export const RECORD_LOOKS: Looks<RecordStatus> = {
  AWAIT: ["Waiting", "busy"],
  QUEUE: ["Sending", "busy"],
  FINISHED: ["Delivered", "good"],
  REPEAT: ["Already there", "good"],
  ERROR: ["Failed", "bad"],
  UNKNOWN: ["Outcome unknown", "warn"],
  CHANGED: ["Changed", "warn"],
  CONTINUE: ["Filtered out", "plain"],
  UN_HANDLE: ["Skipped", "plain"],
};

export const JOB_LOOKS: Looks = {
  RUNNING: ["Running", "busy"],
  FINISHED: ["Finished", "good"],
  FAILED: ["Failed", "bad"],
  RETRY: ["To be retried", "warn"],
  UNKNOWN: ["Outcome unknown", "warn"],
};

export function statusOptions(looks: Looks): Options {
  return [["", t("Any status")], ...Object.entries(looks).map(([status, [phrase]]) => [status, t(phrase)] as const)];
}

export function flowRoute({ tenant, name }: Pick<FlowRow, "tenant" | "name">): string {
  return tenantRoute(tenant) + path`/flows/${name}`;
}

export function recordName({ number, id, _id }: Pick<RecordRow, "number" | "id" | "_id">): string {
  return number || id || _id;
}
