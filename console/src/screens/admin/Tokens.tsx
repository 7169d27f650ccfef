import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { change, only, path } from "../../lib/api";
import type { Exact } from "../../lib/json";
import { useQuery } from "../../lib/query";
import { CopyButton } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { Field, SelectField } from "../../ui/Form";
import { Card, Page } from "../../ui/Page";
import { AddButton, DeleteButton } from "../../ui/RowButtons";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Values";
import { type Login, loginColumns, loginRoute, RoleChoice } from "./Logins";
import { TenantField } from "./TenantField";

interface Token extends Login {
  id: string;
  label: string | null;
  expires_at: Exact | null;
}

function reveal(token: string): void {
  prompt({
    title: t("Copy the token now"),
    body: (
      <>
        <p>{t("It is not shown again. Send it in the header Authorization: Bearer.")}</p>
        <div class="subject token">
          <code>{token}</code>
          <CopyButton text={() => token} />
        </div>
      </>
    ),
  });
}

function add(): void {
  const lifetimes = [30, 90, 365].map((n) => [`${n}d`, t("in {n} days", { n })] as const);
  prompt({
    title: t("New token"),
    action: t("Create"),
    body: (
      <>
        <Field
          label={t("Label")}
          name="label"
          required
          placeholder={t("such as {example}", { example: "Prometheus" })}
        />
        <TenantField allowsAll />
        <SelectField label={t("Expires")} name="expires" first="90d" options={[...lifetimes, ["", t("never")]]} />
        <RoleChoice />
      </>
    ),
    run: async ({ tenant, ...fields }) =>
      reveal(only(await change<{ token: string }>("POST", `${tenantRoute(tenant)}/tokens`, fields)).token),
  });
}

export function Tokens() {
  const revoke = (token: Token) => (
    <DeleteButton name={token.label ?? token.id} route={loginRoute(token) + path`/tokens/${token.id}`}>
      {t("Whatever uses it is refused from now on.")}
    </DeleteButton>
  );
  return (
    <Page
      title={t("Tokens")}
      about={t("For scripts, Prometheus and the command line.")}
      actions={<AddButton onClick={add}>{t("New token")}</AddButton>}
    >
      <Card>
        <Load from={useQuery<Token>(`${tenantRoute()}/tokens`)}>
          {(tokens) => (
            <Table<Token>
              label={t("Tokens")}
              rows={tokens}
              keyOf={({ id }) => id}
              columns={[
                { title: t("Label"), cell: ({ label }) => <strong>{label}</strong> },
                { title: "ID", look: "mono", cell: ({ id }) => id },
                ...loginColumns(),
                {
                  title: t("Expires"),
                  cell: ({ expires_at }) => (expires_at?.rounded ? <Time at={expires_at} /> : t("never")),
                },
                { title: t("Actions"), look: "actions", cell: revoke },
              ]}
              empty={
                <Empty icon="key" title={t("No tokens")}>
                  {t("A token lets a program use the API with one role.")}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
