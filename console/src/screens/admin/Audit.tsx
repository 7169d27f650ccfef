import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import type { Exact, Json } from "../../lib/json";
import { usePages } from "../../lib/query";
import { place } from "../../lib/router";
import { type Looks, StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { ExportButtons, SearchBox } from "../../ui/Filters";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Pager, Table } from "../../ui/Table";
import { Blank, JsonLine, JsonView, Time } from "../../ui/Values";

type Entry = {
  _id: string;
  at: Exact;
  user: string | null;
  address: string | null;
  operation: string;
  tenant: string | null;
  parameters: Json;
  outcome: string;
  problem?: string | null;
};

const OUTCOMES: Looks = {
  done: ["Done", "good"],
  started: ["Begun", "busy"],
  failed: ["Failed", "bad"],
  refused: ["Refused", "warn"],
};

function inspect(entry: Entry): void {
  prompt({ title: t("Details"), look: "wide", body: <JsonView title={entry.operation} value={entry} /> });
}

export function Audit() {
  const [route, query] = [`${tenantRoute()}/audit`, { search: place.value.query.search }];
  const pages = usePages<Entry>(route, { ...query, newest: true });
  const tools = (
    <>
      <SearchBox label={t("Search the audit trail")} />
      <ExportButtons route={route} query={query} />
    </>
  );
  return (
    <Page title={t("Audit trail")} about={t("Who changed what, and when.")}>
      <Card tools={tools}>
        <Load from={pages}>
          {(entries) => (
            <Table
              label={t("Audit trail")}
              rows={entries}
              keyOf={({ _id }) => _id}
              columns={[
                { title: t("Time"), cell: ({ at }) => <Time at={at} /> },
                { title: t("User"), cell: ({ user }) => user ?? <Blank /> },
                { title: t("Operation"), look: "mono", cell: ({ operation }) => operation },
                { title: t("Tenant"), cell: ({ tenant }) => tenant ?? <Blank /> },
                { title: t("Outcome"), cell: ({ outcome }) => <StatusBadge looks={OUTCOMES} status={outcome} /> },
                {
                  title: t("Parameters"),
                  look: "fill",
                  cell: ({ problem, parameters }) => problem ?? <JsonLine value={parameters} />,
                },
                {
                  title: t("Actions"),
                  look: "actions",
                  cell: (entry) => (
                    <Button look="quiet" onClick={() => inspect(entry)}>
                      {t("Details")}
                    </Button>
                  ),
                },
              ]}
              empty={
                <Empty icon="list" title={query.search ? t("Nothing matches") : t("Nothing has been changed yet")} />
              }
            />
          )}
        </Load>
        <Pager pages={pages} />
      </Card>
    </Page>
  );
}
