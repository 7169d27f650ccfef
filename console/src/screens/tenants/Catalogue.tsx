import { t } from "../../i18n/translate";
import { ALL_TENANTS, may, tenantRoute } from "../../lib/access";
import { change, path } from "../../lib/api";
import { useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";
import { Count } from "../../ui/Values";
import { NewButton } from "../definitions/NewButton";
import type { PluginRow, TemplateRow, TenantRow } from "./shared";

const PLUGIN_ACTIONS = {
  enable: ["Enable", "Its migrations run in the tenant's database, and its flows start."],
  upgrade: ["Upgrade", "Its new migrations run, and its flows are brought up to date."],
  disable: ["Disable", "Its flows stop. Its tables and their data stay."],
} as const;

/** With no tenant, for all. */
function PluginButton({
  action,
  plugin,
  tenant,
}: {
  action: keyof typeof PLUGIN_ACTIONS;
  plugin: string;
  tenant?: string;
}) {
  const [verb, effect] = PLUGIN_ACTIONS[action];
  const open = () =>
    prompt({
      title: `${t(verb)} ${plugin}`,
      action: t(verb),
      body: (
        <>
          <strong class="subject">{tenant ?? t("All tenants")}</strong>
          <p>{t(effect)}</p>
        </>
      ),
      run: () =>
        change("POST", tenantRoute(tenant ?? ALL_TENANTS) + path`/plugins/${plugin}/${action}`).then(() =>
          toast(t("Done")),
        ),
    });
  return may("admin") ? <Button onClick={open}>{t(verb)}</Button> : null;
}

function PluginTable({ columns }: { columns: Column<PluginRow>[] }) {
  const name = ({ name, built_in }: PluginRow) =>
    built_in || !may("admin") ? (
      <strong>{name}</strong>
    ) : (
      <a href={links.definition({ kind: "plugin", name, tenant: null })}>{name}</a>
    );
  return (
    <Card title={t("Plugins")}>
      <Load from={useQuery<PluginRow>("/plugins")}>
        {(plugins) => (
          <Table
            label={t("Plugins")}
            rows={plugins}
            keyOf={({ name }) => name}
            columns={[
              { title: t("Name"), cell: name },
              {
                title: t("Description"),
                look: "prose",
                cell: ({ description }) => <span class="muted">{description}</span>,
              },
              { title: t("Requires"), cell: ({ requires }) => requires.join(", ") },
              ...columns,
            ]}
            empty={null}
          />
        )}
      </Load>
    </Card>
  );
}

export function TenantPlugins({ tenant: { name: tenant, plugins = [], outdated = [] } }: { tenant: TenantRow }) {
  const state = ({ name }: PluginRow) =>
    outdated.includes(name) ? (
      <Badge tone="warn">{t("Out of date")}</Badge>
    ) : plugins.includes(name) ? (
      <Badge tone="good">{t("Enabled")}</Badge>
    ) : (
      <Badge>{t("Off")}</Badge>
    );
  const actions = ({ name }: PluginRow) => (
    <>
      {outdated.includes(name) && <PluginButton action="upgrade" plugin={name} tenant={tenant} />}
      <PluginButton action={plugins.includes(name) ? "disable" : "enable"} plugin={name} tenant={tenant} />
    </>
  );
  return (
    <PluginTable
      columns={[
        { title: t("State"), cell: state },
        { title: t("Actions"), look: "actions", cell: actions },
      ]}
    />
  );
}

export function Catalogue() {
  return (
    <Page
      title={t("Plugins and templates")}
      about={t("What a new tenant can be made of.")}
      actions={<NewButton kind="template">{t("New template")}</NewButton>}
    >
      <Card title={t("Templates")}>
        <Load from={useQuery<TemplateRow>("/templates")}>
          {(templates) => (
            <Table
              label={t("Templates")}
              rows={templates}
              keyOf={({ name }) => name}
              columns={[
                {
                  title: t("Name"),
                  cell: ({ name }) =>
                    may("admin") ? (
                      <a href={links.definition({ kind: "template", name, tenant: null })}>{name}</a>
                    ) : (
                      <strong>{name}</strong>
                    ),
                },
                {
                  title: t("Description"),
                  look: "prose",
                  cell: ({ description }) => <span class="muted">{description}</span>,
                },
                { title: t("Plugins"), cell: ({ plugins }) => plugins.join(", ") },
                { title: t("Tenants"), look: "number", cell: ({ tenants }) => <Count of={tenants} /> },
              ]}
              empty={
                <Empty icon="plugin" title={t("No templates")}>
                  {t(
                    "A template names the master, the server for tenants' databases, and the plugins that each starts with.",
                  )}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
      <PluginTable
        columns={[
          { title: t("Tenants"), look: "number", cell: ({ tenants }) => <Count of={tenants} /> },
          { title: t("Out of date"), look: "number", cell: ({ outdated }) => <Count of={outdated} tone="warn" /> },
          {
            title: t("Actions"),
            look: "actions",
            cell: ({ name, outdated }) => outdated.rounded > 0 && <PluginButton action="upgrade" plugin={name} />,
          },
        ]}
      />
    </Page>
  );
}
