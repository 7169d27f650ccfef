import { t } from "../../i18n/translate";
import { ALL_TENANTS, scope } from "../../lib/access";
import { total } from "../../lib/format";
import { links } from "../../lib/router";
import { type FlowRow, isFlow } from "../../lib/rows";
import { matchesSearch, SearchBox } from "../../ui/Filters";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Count, Time } from "../../ui/Values";
import { NewButton } from "../definitions/NewButton";
import { useOverview } from "../overview/concerns";
import { HealthBadge } from "../overview/Health";

export function FlowTable({ flows, showsTenant }: { flows: FlowRow[]; showsTenant?: boolean }) {
  return (
    <Table
      label={t("Flows")}
      rows={flows}
      keyOf={(flow) => links.flow(flow)}
      columns={[
        { title: t("Flow"), cell: (flow) => <a href={links.flow(flow)}>{flow.name}</a> },
        !!showsTenant && { title: t("Tenant"), cell: (flow) => flow.tenant },
        { title: t("Health"), look: "fill", cell: (flow) => <HealthBadge rows={[flow]} /> },
        { title: t("Records"), look: "number", cell: (flow) => <Count of={flow.records} /> },
        {
          title: t("Delivered"),
          look: "number",
          cell: ({ counts }) => <Count of={total([counts?.FINISHED, counts?.REPEAT])} />,
        },
        {
          title: t("Waiting"),
          look: "number",
          cell: ({ counts }) => <Count of={total([counts?.AWAIT, counts?.QUEUE])} />,
        },
        {
          title: t("To mend"),
          look: "number",
          cell: ({ counts }) => <Count tone="bad" of={total([counts?.ERROR, counts?.UNKNOWN, counts?.CHANGED])} />,
        },
        { title: t("Last run"), cell: (flow) => <Time at={flow.last_run?.at} isRelative /> },
      ]}
      empty={
        <Empty icon="flow" title={t("No flows")}>
          {t("A flow reads records from one system, maps them and writes them to another.")}
        </Empty>
      }
    />
  );
}

export function Flows() {
  return (
    <Page
      title={t("Flows")}
      about={t("Records on their way from one system to another.")}
      actions={<NewButton kind="flow">{t("New flow")}</NewButton>}
    >
      <Card tools={<SearchBox label={t("Search by name or tenant")} />}>
        <Load from={useOverview()}>
          {(rows) => (
            <FlowTable
              flows={rows.filter(isFlow).filter((flow) => matchesSearch(flow.name, flow.tenant))}
              showsTenant={scope.value === ALL_TENANTS}
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
