import { t } from "../../i18n/translate";
import { ALL_TENANTS, isLimited, scope } from "../../lib/access";
import { LIVE, type Loaded, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import type { StatusRow } from "../../lib/rows";
import { Badge, StatusBadge } from "../../ui/Badge";
import { matchesSearch, SearchBox } from "../../ui/Filters";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Blank } from "../../ui/Values";
import { NewButton } from "../definitions/NewButton";
import { useOverview } from "../overview/concerns";
import { HealthBadge } from "../overview/Health";
import { APP_LOOKS, rowsOf, TENANT_LOOKS, type TenantRow } from "./shared";

/** A tenant's instance of a sync is listed only among all tenants' rows. */
export function useWidestOverview(): Loaded<StatusRow> {
  return useOverview(isLimited.value ? scope.value : ALL_TENANTS);
}

export function StateBadge({ tenant }: { tenant: TenantRow }) {
  return tenant.error ? (
    <Badge tone="bad" title={tenant.error}>
      {t("Unfinished")}
    </Badge>
  ) : (
    <StatusBadge looks={TENANT_LOOKS} status={tenant.state} />
  );
}

export function Tenants() {
  const overview = useWidestOverview().reply?.items;
  const health = (tenant: TenantRow) => {
    const rows = rowsOf(tenant, overview);
    return rows.length ? <HealthBadge rows={rows} /> : <Blank />;
  };
  return (
    <Page
      title={t("Tenants")}
      about={t("Each has its own database, plugins and flows.")}
      actions={!isLimited.value && <NewButton kind="tenant">{t("Add a tenant")}</NewButton>}
    >
      <Card tools={<SearchBox label={t("Search by name or ID")} />}>
        <Load from={useQuery<TenantRow>("/tenants", {}, LIVE)}>
          {(tenants) => (
            <Table
              label={t("Tenants")}
              rows={tenants.filter(({ name, id }) => matchesSearch(name, id))}
              keyOf={({ name }) => name}
              columns={[
                { title: t("Tenant"), cell: ({ name }) => <a href={links.tenant(name)}>{name}</a> },
                { title: "ID", look: "mono", cell: ({ id }) => id ?? <Blank /> },
                { title: t("State"), cell: (tenant) => <StateBadge tenant={tenant} /> },
                { title: t("Health"), cell: health },
                { title: t("Template"), cell: ({ template }) => template ?? <Blank /> },
                {
                  title: t("Plugins"),
                  look: "fill",
                  cell: ({ plugins }) => <span class="muted">{plugins?.join(", ")}</span>,
                },
                {
                  title: t("Application"),
                  cell: ({ app }) => (app ? <StatusBadge looks={APP_LOOKS} status={app.state} /> : <Blank />),
                },
              ]}
              empty={
                <Empty icon="tenant" title={t("No tenants")}>
                  {t("Pick a template and plugins, and tenon makes the database and keeps it in sync.")}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
