import type { Exact } from "../../lib/json";
import { isFlow, isInstance, type StatusRow } from "../../lib/rows";
import type { Looks } from "../../ui/Badge";

export interface TenantRow {
  name: string;
  state: string;
  id?: string;
  template?: string;
  step?: string | null;
  error?: string | null;
  database?: string;
  sync?: string;
  plugins?: string[];
  outdated?: string[];
  app?: { state: string; port: Exact | null; restarts: Exact; since: Exact | null; last_exit: string | null } | null;
}

export interface TemplateRow {
  name: string;
  version: Exact;
  description: string | null;
  plugins: string[];
  has_app: boolean;
  tenants: Exact;
}

export interface PluginRow {
  name: string;
  description: string | null;
  built_in: boolean;
  requires: string[];
  conflicts: string[];
  tenants: Exact;
  outdated: Exact;
}

export const TENANT_LOOKS: Looks = {
  active: ["Active", "good"],
  provisioning: ["Being set up", "busy"],
  suspending: ["Being suspended", "busy"],
  suspended: ["Suspended", "plain"],
  resuming: ["Being resumed", "busy"],
  removing: ["Being removed", "busy"],
  removed: ["Removed", "plain"],
  "flows only": ["Flows only", "plain"],
};

export const APP_LOOKS: Looks = {
  healthy: ["Healthy", "good"],
  starting: ["Starting", "busy"],
  unhealthy: ["Failing", "bad"],
  restarting: ["Restarting", "warn"],
  stopped: ["Stopped", "plain"],
};

/** The tenant's flows, and its instance of its sync. */
export function rowsOf(tenant: TenantRow, all: StatusRow[] = []): StatusRow[] {
  return all.filter((row) =>
    isFlow(row) ? row.tenant === tenant.name : isInstance(row) && row.name === tenant.sync && row.tenant === tenant.id,
  );
}
