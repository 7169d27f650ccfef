/* What needs a person, read off the rows of `status`. */

import { type Phrase, t, word } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { count, duration } from "../../lib/format";
import type { Exact } from "../../lib/json";
import { LIVE, type Loaded, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import { type FlowRow, type InstanceRow, isFlow, isInstance, type PublisherRow, type StatusRow } from "../../lib/rows";
import type { TenantRow } from "../tenants/shared";

export interface Concern {
  tone: "bad" | "warn";
  title: string;
  detail?: string;
  href: string;
  /** The flow, sync or tenant that it is about. */
  where: string;
}

type Found = Omit<Concern, "where"> | false;

/** A sync is normally a fraction of a second behind. */
const LAGGING_SECONDS = 60;

function counted(amount: Exact | undefined, tone: Concern["tone"], phrase: Phrase, href: string): Found {
  return !!amount?.rounded && { tone, title: t(phrase, { n: count(amount) }), href };
}

function failure(problem: string | null | undefined, phrase: Phrase, href: string): Found {
  return !!problem && { tone: "bad", title: t(phrase), detail: problem, href };
}

function ofFlow(flow: FlowRow): Found[] {
  const records = (status: string) => links.flow(flow, "records", { status });
  return [
    failure(flow.error, "The flow cannot run", links.flow(flow, "logs")),
    failure(flow.last_run?.problem, "The last run failed", links.flow(flow, "logs")),
    counted(flow.counts?.ERROR, "bad", "{n} record failed|{n} records failed", links.flow(flow, "causes")),
    counted(
      flow.counts?.UNKNOWN,
      "warn",
      "{n} record has an unknown outcome|{n} records have an unknown outcome",
      records("UNKNOWN"),
    ),
    counted(
      flow.counts?.CHANGED,
      "warn",
      "{n} record changed after delivery|{n} records changed after delivery",
      records("CHANGED"),
    ),
  ];
}

function ofPublisher({ name, error, publisher }: PublisherRow): Found[] {
  const href = links.sync(name);
  const isIdle = !error && publisher !== "running";
  return [
    failure(error, "The sync is failing", href),
    isIdle && { tone: "warn", title: t("No publisher is running"), href },
  ];
}

function ofInstance(row: InstanceRow): Found[] {
  const href = links.sync(row.name);
  const parked = links.sync(row.name, "parked", { instance: row.instance });
  const isLagging = !row.error && row.lag_seconds.rounded > LAGGING_SECONDS;
  return [
    failure(row.error, "An instance is failing", href),
    counted(row.dead, "bad", "{n} dead letter|{n} dead letters", parked),
    counted(row.held, "warn", "{n} deletion waits for approval|{n} deletions wait for approval", parked),
    counted(row.waiting, "warn", "{n} row is waiting|{n} rows are waiting", parked),
    isLagging && { tone: "warn", title: t("{time} behind", { time: duration(row.lag_seconds) }), href },
  ];
}

function ofTenant({ name, error, app }: TenantRow): Found[] {
  const href = links.tenant(name);
  const isDown = app?.state === "unhealthy" || app?.state === "restarting";
  return [
    failure(error, "An operation on the tenant is unfinished", href),
    isDown && { tone: "bad", title: t("The application is failing"), detail: app.last_exit ?? undefined, href },
  ];
}

function placed(found: Found[], ...where: string[]): Concern[] {
  return found.filter((each) => each !== false).map((each) => ({ ...each, where: where.join(" · ") }));
}

function ofRow(row: StatusRow): Concern[] {
  const subject = `${word(row.kind)} ${row.name}`;
  if (isFlow(row)) return placed(ofFlow(row), subject, row.tenant);
  if (isInstance(row)) return placed(ofInstance(row), subject, row.instance);
  return row.kind === "sync" ? placed(ofPublisher(row), subject) : [];
}

/** The worst come first. */
export function concernsOf(rows: StatusRow[], tenants: TenantRow[] = []): Concern[] {
  const ofTenants = tenants.flatMap((tenant) => placed(ofTenant(tenant), t("tenant {id}", { id: tenant.name })));
  return [...ofTenants, ...rows.flatMap(ofRow)].sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
}

/** The server's latest sample of every flow and sync, which never waits for a database. */
export function useOverview(tenant?: string): Loaded<StatusRow> {
  return useQuery(`${tenantRoute(tenant)}/overview`, {}, LIVE);
}
