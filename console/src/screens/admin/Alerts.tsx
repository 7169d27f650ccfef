import { t, word } from "../../i18n/translate";
import { may, tenantRoute } from "../../lib/access";
import { change, path } from "../../lib/api";
import type { Exact } from "../../lib/json";
import { LIVE, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";
import { Count, Time } from "../../ui/Values";
import { NewButton } from "../definitions/NewButton";

interface Alert {
  kind: string;
  name: string;
  tenant: string;
  all_tenants: boolean;
  to: string;
  when: string[];
  open: Exact;
  sent_at: Exact | null;
  error: string | null;
}

async function test({ tenant, name, to }: Alert): Promise<void> {
  await change("POST", tenantRoute(tenant) + path`/alerts/${name}/test`);
  toast(t("A test message went through {name}.", { name: to }));
}

function Conditions({ alert: { when, error } }: { alert: Alert }) {
  return (
    <>
      {when.map(word).join(" · ")}
      {error && (
        <p>
          <Badge tone="bad">{t("Not delivered")}</Badge> {error}
        </p>
      )}
    </>
  );
}

export function Alerts() {
  const testButton = (alert: Alert) => (
    <Button icon="send" onClick={() => test(alert)}>
      {t("Send a test")}
    </Button>
  );
  return (
    <Page
      title={t("Alerts")}
      about={t("Who is told when something goes wrong, and when it is mended.")}
      actions={<NewButton kind="alert">{t("New alert")}</NewButton>}
    >
      <Card>
        <Load from={useQuery<Alert>(`${tenantRoute()}/alerts`, {}, LIVE)}>
          {(alerts) => (
            <Table
              label={t("Alerts")}
              rows={alerts}
              keyOf={links.definition}
              columns={[
                { title: t("Name"), cell: (alert) => <a href={links.definition(alert)}>{alert.name}</a> },
                { title: t("Tenant"), cell: (alert) => (alert.all_tenants ? t("All tenants") : alert.tenant) },
                { title: t("When"), look: "prose", cell: (alert) => <Conditions alert={alert} /> },
                { title: t("Sent through"), cell: ({ to }) => to },
                { title: t("Open problems"), look: "number", cell: ({ open }) => <Count of={open} tone="bad" /> },
                { title: t("Last message"), cell: ({ sent_at }) => <Time at={sent_at} isRelative /> },
                may("operator") && { title: t("Actions"), look: "actions", cell: testButton },
              ]}
              empty={
                <Empty icon="bell" title={t("No alerts")}>
                  {t("An alert goes to a webhook, DingTalk, Feishu, WeCom or e-mail.")}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
