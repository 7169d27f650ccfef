import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { change, path } from "../../lib/api";
import type { Exact } from "../../lib/json";
import { useQuery } from "../../lib/query";
import { prompt } from "../../ui/Dialog";
import { Field, LongField } from "../../ui/Form";
import { Card, Page } from "../../ui/Page";
import { AddButton, DeleteButton, EditButton } from "../../ui/RowButtons";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";
import { Time } from "../../ui/Values";
import { TenantField } from "./TenantField";

interface Secret {
  name: string;
  tenant: string;
  saved_at: Exact;
}

const routeOf = (tenant: string | undefined, name: string) => tenantRoute(tenant) + path`/secrets/${name}`;

function write(existing?: Secret): void {
  prompt({
    title: existing ? t("Replace {name}", { name: existing.name }) : t("New secret"),
    action: t("Save"),
    body: (
      <>
        {!existing && (
          <>
            <Field label={t("Name")} name="name" required help={t("One that has this name already is replaced.")} />
            <TenantField />
          </>
        )}
        <LongField label={t("Value")} name="value" help={t("It is stored encrypted, and cannot be read back.")} />
      </>
    ),
    run: async ({ tenant = existing?.tenant, name = existing?.name ?? "", value }) => {
      // Pasting often brings a line's end along.
      await change("PUT", routeOf(tenant, name), { value: value?.replace(/\r?\n$/, "") });
      toast(t("{name} is saved.", { name }));
    },
  });
}

export function Secrets() {
  const actions = (secret: Secret) => (
    <>
      <EditButton name={secret.name} onClick={() => write(secret)} />
      <DeleteButton name={secret.name} route={routeOf(secret.tenant, secret.name)}>
        {t("Definitions that use it fail until it is set again.")}
      </DeleteButton>
    </>
  );
  return (
    <Page
      title={t("Secrets")}
      about={t("Credentials that definitions use by name. Each belongs to one tenant.")}
      actions={<AddButton onClick={() => write()}>{t("New secret")}</AddButton>}
    >
      <Card>
        <Load from={useQuery<Secret>(`${tenantRoute()}/secrets`)}>
          {(secrets) => (
            <Table
              label={t("Secrets")}
              rows={secrets}
              keyOf={({ tenant, name }) => routeOf(tenant, name)}
              columns={[
                { title: t("Name"), cell: ({ name }) => <strong>{name}</strong> },
                { title: t("Tenant"), cell: ({ tenant }) => tenant },
                {
                  title: t("Written as"),
                  look: "fill",
                  cell: ({ name }) => (
                    <code class="muted">
                      {/^[\p{L}_][\p{L}\d_]*$/u.test(name) ? `{{ secret.${name} }}` : `{{ secret["${name}"] }}`}
                    </code>
                  ),
                },
                { title: t("Saved"), cell: ({ saved_at }) => <Time at={saved_at} /> },
                { title: t("Actions"), look: "actions", cell: actions },
              ]}
              empty={
                <Empty icon="lock" title={t("No secrets")}>
                  {t("Keep passwords and keys here, out of definitions and logs.")}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
