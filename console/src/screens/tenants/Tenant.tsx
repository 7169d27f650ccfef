import { t } from "../../i18n/translate";
import { isLimited, may, tenantRoute } from "../../lib/access";
import { LIVE, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import { isFlow, isInstance, type StatusRow } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Card, Facts, Page, Tabs } from "../../ui/Page";
import { Empty, Load, Notice } from "../../ui/States";
import { Time } from "../../ui/Values";
import { FlowTable } from "../flows/Flows";
import { Verdict } from "../overview/Health";
import { INSTANCE_LOOKS } from "../syncs/shared";
import { TenantPlugins } from "./Catalogue";
import { Accounts, Roles } from "./directory/Accounts";
import { ImportButton } from "./directory/Import";
import { Organisation } from "./directory/Organisation";
import { LifeCycle } from "./LifeCycle";
import { APP_LOOKS, rowsOf, type TenantRow } from "./shared";
import { StateBadge, useWidestOverview } from "./Tenants";

function Particulars({ tenant: { id, template, database, app }, rows }: { tenant: TenantRow; rows: StatusRow[] }) {
  const instance = rows.find(isInstance);
  return (
    <Card isPadded>
      <Facts
        facts={[
          [t("Tenant ID"), <code>{id}</code>],
          [t("Template"), template],
          [t("Database"), <code>{database}</code>],
          [
            t("Sync"),
            instance && (
              <a href={links.sync(instance.name)}>
                <StatusBadge looks={INSTANCE_LOOKS} status={instance.state} />
              </a>
            ),
          ],
          [t("Application"), app && <StatusBadge looks={APP_LOOKS} status={app.state} />],
          [t("Port"), app?.port?.text],
          [t("Since"), app?.since && <Time at={app.since} />],
          [t("Restarts"), app?.restarts.text],
          [t("Last exit"), app?.last_exit],
        ]}
      />
    </Card>
  );
}

function Health({ tenant }: { tenant: TenantRow }) {
  return (
    <Load from={useWidestOverview()}>
      {(all) => {
        const rows = rowsOf(tenant, all);
        return (
          <>
            {rows.length > 0 && <Verdict rows={rows} tenants={[tenant]} />}
            {tenant.template && <Particulars tenant={tenant} rows={rows} />}
            <Card title={t("Flows")}>
              <FlowTable flows={rows.filter(isFlow)} />
            </Card>
          </>
        );
      }}
    </Load>
  );
}

function AppLog({ route }: { route: string }) {
  return (
    <Card>
      <Load from={useQuery<{ line: string }>(`${route}/log`, { lines: 300 }, LIVE)}>
        {(rows) =>
          rows.length ? (
            <pre class="log" tabIndex={0}>
              {rows.map(({ line }) => line).join("\n")}
            </pre>
          ) : (
            <Empty icon="list" title={t("The application has written nothing yet")} />
          )
        }
      </Load>
    </Card>
  );
}

function Details({ tenant, tab }: { tenant: TenantRow; tab: string }) {
  const route = tenantRoute(tenant.name);
  const sections = [
    ["health", t("Health"), true, <Health tenant={tenant} />],
    ["organisation", t("Organisation"), tenant.plugins?.includes("directory"), <Organisation route={route} />],
    ["accounts", t("Accounts"), tenant.plugins?.includes("directory"), <Accounts route={route} />],
    ["roles", t("Roles"), tenant.plugins?.includes("directory"), <Roles route={route} tenant={tenant.name} />],
    ["plugins", t("Plugins"), tenant.template && !isLimited.value, <TenantPlugins tenant={tenant} />],
    ["log", t("Application log"), tenant.app && may("admin") && !isLimited.value, <AppLog route={route} />],
  ] as const;
  const open = sections.filter(([, , isOpen]) => isOpen);
  return (
    <>
      {tenant.error && (
        <Notice tone="bad" title={t("The last operation stopped at the step “{step}”", { step: tenant.step ?? "" })}>
          {tenant.error}
        </Notice>
      )}
      {open.length > 1 && (
        <Tabs
          current={tab}
          href={(name) => links.tenant(tenant.name, name)}
          tabs={open.map(([name, title]) => [name, title])}
        />
      )}
      {(open.find(([name]) => name === tab) ?? sections[0])[3]}
    </>
  );
}

export function Tenant({ name, tab = "health" }: { name: string; tab?: string }) {
  const loaded = useQuery<TenantRow>(tenantRoute(name), {}, LIVE);
  const tenant = loaded.reply?.items[0];
  const actions = tenant?.template && may("admin") && (
    <>
      {tenant.plugins?.includes("directory") && <ImportButton route={tenantRoute(name)} />}
      {!isLimited.value && <LifeCycle tenant={tenant} />}
    </>
  );
  return (
    <Page
      title={name}
      parent={[t("Tenants"), "#/tenants"]}
      badge={tenant && <StateBadge tenant={tenant} />}
      actions={actions}
    >
      <Load from={loaded}>{() => tenant && <Details tenant={tenant} tab={tab} />}</Load>
    </Page>
  );
}
