/* Rows that a tenant's database has not taken: those that wait, and dead letters. */

import { useEffect } from "preact/hooks";
import { t, word } from "../../i18n/translate";
import { may } from "../../lib/access";
import { total } from "../../lib/format";
import type { Exact } from "../../lib/json";
import { LIVE, useQuery, useTask } from "../../lib/query";
import { place } from "../../lib/router";
import type { InstanceRow } from "../../lib/rows";
import { type Looks, StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { ExportButtons, SelectFilter } from "../../ui/Filters";
import { Card } from "../../ui/Page";
import { Empty, Load, Progress } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Values";
import { instanceOptions, syncRoute } from "./shared";

interface ParkedRow {
  instance: string;
  table: string | null;
  key: string | null;
  action: string | null;
  status: string;
  tried_at: Exact;
  reason: string | null;
}

const LOOKS: Looks = {
  dead: ["Dead letter", "bad"],
  retrying: ["To be retried", "warn"],
  waiting: ["Waiting", "busy"],
  held: ["Held", "warn"],
};

type Release = (parameters: object) => unknown;

function RowActions({ row: { instance, table, key, status }, release }: { row: ParkedRow; release: Release }) {
  // Without both, the server would take every row of the instance.
  if (!table || !key || status === "held") return null;
  const discard = () =>
    prompt({
      title: t("Discard this change"),
      action: t("Discard"),
      isDangerous: true,
      body: (
        <>
          <code class="subject">{`${instance} · ${table} · ${key}`}</code>
          <p>{t("The tenant will differ from the master in this row, until it changes again or is repaired.")}</p>
        </>
      ),
      run: async () => void release({ instance, table, key, discard: true }),
    });
  return (
    <>
      <Button icon="retry" onClick={() => release({ instance, table, key })}>
        {t("Retry")}
      </Button>
      {status === "dead" && <Button icon="trash" label={t("Discard")} onClick={discard} />}
    </>
  );
}

function approve(instance: string, held: Exact, release: Release): void {
  prompt({
    title: t("Approve the deletions"),
    action: t("Delete the rows"),
    isDangerous: true,
    body: (
      <p>
        {t(
          "A load would delete most of a table in {instance}, so {n} deletions were held. Approve them only if the master has rightly lost those rows.",
          { instance, n: held },
        )}
      </p>
    ),
    run: async () => void release({ instance, approve: true }),
  });
}

export function Parked({ name, instances }: { name: string; instances: InstanceRow[] }) {
  const { instance } = place.value.query;
  const shown = instances.filter((row) => !instance || row.instance === instance);
  const route = `${syncRoute(name)}/parked`;
  // Asking connects to each tenant's database, so it is done again only when the counts move.
  const counts = shown.map((row) => total([row.waiting, row.held]) + "/" + row.dead.text).join();
  const parked = useQuery<ParkedRow>(route, { instance }, LIVE * 10);
  useEffect(parked.reload, [counts]);
  const [work, start] = useTask();
  const release: Release = (parameters) => start(`${syncRoute(name)}/retry`, parameters);
  const tools = (
    <>
      <SelectFilter name="instance" label={t("Instance")} options={instanceOptions(instances)} />
      {may("operator") && !!parked.reply?.items.length && (
        <Button icon="retry" onClick={() => release({ instance })}>
          {t("Retry all")}
        </Button>
      )}
      {may("operator") &&
        shown
          .filter((row) => row.held.rounded)
          .map((row) => (
            <Button key={row.instance} onClick={() => approve(row.instance, row.held, release)}>
              {t("Approve in {instance}", { instance: row.instance })}
            </Button>
          ))}
      <ExportButtons route={route} query={{ instance }} />
    </>
  );
  return (
    <>
      <Progress work={work} />
      <Card tools={tools}>
        <Load from={parked}>
          {(rows) => (
            <Table
              label={t("Parked rows")}
              rows={rows}
              keyOf={(row, position) => [row.instance, row.table, row.key ?? position].join("/")}
              columns={[
                { title: t("Instance"), cell: (row) => row.instance },
                { title: t("Table"), cell: (row) => row.table },
                { title: t("Key"), look: "mono", cell: (row) => row.key },
                { title: t("Change"), cell: (row) => word(row.action ?? "") },
                { title: t("Status"), cell: (row) => <StatusBadge looks={LOOKS} status={row.status} /> },
                { title: t("Reason"), look: "prose", cell: (row) => row.reason },
                { title: t("Last tried"), cell: (row) => <Time at={row.tried_at} isRelative /> },
                may("operator") && {
                  title: t("Actions"),
                  look: "actions",
                  cell: (row) => <RowActions row={row} release={release} />,
                },
              ]}
              empty={
                <Empty icon="good" title={t("No row is parked")}>
                  {t(
                    "A row waits here when its parent is missing or the tenant's database refuses it. It holds up no other.",
                  )}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </>
  );
}
