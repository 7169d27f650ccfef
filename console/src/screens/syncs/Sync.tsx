import { t } from "../../i18n/translate";
import { ALL_TENANTS } from "../../lib/access";
import { total } from "../../lib/format";
import { LIVE, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import { type InstanceRow, isInstance, type SyncRow } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card, Page, Tabs } from "../../ui/Page";
import { Empty, Load, Notice } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Count, Duration } from "../../ui/Values";
import { HealthBadge } from "../overview/Health";
import { Trends } from "../overview/Trends";
import { Parked } from "./Parked";
import { INSTANCE_LOOKS, syncRoute } from "./shared";
import { Topology } from "./Topology";
import { Verify } from "./Verify";

function Instances({ instances }: { instances: InstanceRow[] }) {
  return (
    <Card>
      <Table
        label={t("Instances")}
        rows={instances}
        keyOf={(row) => row.instance}
        columns={[
          {
            title: t("Instance"),
            cell: (row) => <a href={links.sync(row.name, "parked", { instance: row.instance })}>{row.instance}</a>,
          },
          { title: t("Tenant"), look: "mono", cell: (row) => row.tenant },
          { title: t("State"), cell: (row) => <StatusBadge looks={INSTANCE_LOOKS} status={row.state} /> },
          { title: t("Problem"), look: "prose", cell: (row) => row.error },
          { title: t("Events behind"), look: "number", cell: (row) => <Count of={row.lag_events} /> },
          { title: t("Lag"), look: "number", cell: (row) => <Duration seconds={row.lag_seconds} /> },
          { title: t("Last heard"), look: "number", cell: (row) => <Duration seconds={row.heard_seconds} /> },
          {
            title: t("Waiting"),
            look: "number",
            cell: (row) => <Count of={total([row.waiting, row.held])} tone="warn" />,
          },
          { title: t("Dead letters"), look: "number", cell: (row) => <Count of={row.dead} tone="bad" /> },
        ]}
        empty={
          <Empty icon="tenant" title={t("No instances")}>
            {t("Add a tenant, or list its database under instances in the definition.")}
          </Empty>
        }
      />
    </Card>
  );
}

function Details({ name, rows, tab }: { name: string; rows: SyncRow[]; tab: string }) {
  const instances = rows.filter(isInstance);
  const problem = rows.find((row) => !row.instance)?.error;
  return (
    <>
      {problem && (
        <Notice tone="bad" title={t("The sync is failing")}>
          {problem}
        </Notice>
      )}
      <Card>
        <Topology rows={rows} />
      </Card>
      <Tabs
        current={tab}
        href={(section) => links.sync(name, section)}
        tabs={[
          ["instances", t("Instances")],
          ["parked", t("Parked rows"), total(instances.flatMap((row) => [row.waiting, row.dead, row.held]))],
          ["verify", t("Verify and repair")],
          ["trends", t("Trends")],
        ]}
      />
      {tab === "instances" && <Instances instances={instances} />}
      {tab === "parked" && <Parked name={name} instances={instances} />}
      {tab === "verify" && <Verify name={name} instances={instances} />}
      {tab === "trends" && <Trends kind="sync" title={t("Trends")} tenant={ALL_TENANTS} name={name} />}
    </>
  );
}

export function Sync({ name, tab = "instances" }: { name: string; tab?: string }) {
  const status = useQuery<SyncRow>(syncRoute(name), {}, LIVE);
  return (
    <Page
      title={name}
      parent={[t("Syncs"), "#/syncs"]}
      badge={status.reply && <HealthBadge rows={status.reply.items} />}
      actions={
        <Button icon="code" href={links.definition({ kind: "sync", name, tenant: null })}>
          {t("Definition")}
        </Button>
      }
    >
      <Load from={status}>{(rows) => <Details name={name} rows={rows} tab={tab} />}</Load>
    </Page>
  );
}
