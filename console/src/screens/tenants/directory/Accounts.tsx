import { t } from "../../../i18n/translate";
import { may } from "../../../lib/access";
import { change, path, withQuery } from "../../../lib/api";
import type { Exact } from "../../../lib/json";
import { usePages, useQuery } from "../../../lib/query";
import { links, place } from "../../../lib/router";
import { Button } from "../../../ui/Button";
import { prompt } from "../../../ui/Dialog";
import { SearchBox, SelectFilter } from "../../../ui/Filters";
import { Field } from "../../../ui/Form";
import { Card } from "../../../ui/Page";
import { PasswordButton } from "../../../ui/Password";
import { DeleteButton, EditButton, Tag } from "../../../ui/RowButtons";
import { Empty, Load } from "../../../ui/States";
import { Pager, Table } from "../../../ui/Table";
import { Blank, Count } from "../../../ui/Values";
import { edited } from "./shared";

interface Account {
  username: string;
  nickname: string | null;
  email: string | null;
  phone: string | null;
  roles: string[];
}

interface RoleRow {
  role: string;
  accounts: Exact;
}

const SHORTEST_PASSWORD = 8;

const routeOf = (route: string, { username }: Account) => route + path`/accounts/${username}`;
const grantRoute = (route: string, account: Account, role: string) => routeOf(route, account) + path`/roles/${role}`;

function write(route: string, account?: Account): void {
  const { username, nickname, email, phone } = account ?? {};
  prompt({
    title: username ? t("Edit {name}", { name: username }) : t("New account"),
    action: account ? t("Save") : t("Create"),
    body: (
      <>
        <Field label={t("User name")} name={account ? "rename" : "username"} defaultValue={username} required />
        <Field label={t("Display name")} name="nickname" defaultValue={nickname ?? ""} />
        <Field label={t("E-mail")} name="email" type="email" defaultValue={email ?? ""} />
        <Field label={t("Phone")} name="phone" type="tel" defaultValue={phone ?? ""} />
      </>
    ),
    run: (fields) =>
      account
        ? change("PATCH", routeOf(route, account), edited(fields, { rename: username, nickname, email, phone }))
        : change("POST", `${route}/accounts`, fields),
  });
}

function Grants({ route, account }: { route: string; account: Account }) {
  const title = t("Give {name} a role", { name: account.username });
  const grant = () =>
    prompt({
      title,
      action: t("Save"),
      body: (
        <Field
          label={t("Role")}
          name="role"
          list="roles"
          required
          help={t("Pick one that is in use, or type a new one.")}
        />
      ),
      run: ({ role = "" }) => change("PUT", grantRoute(route, account, role)),
    });
  return (
    <span class="row wraps">
      {account.roles.map((role) => (
        <Tag key={role} owner={account.username} route={may("admin") ? grantRoute(route, account, role) : undefined}>
          {role}
        </Tag>
      ))}
      {may("admin") && <Button icon="plus" look="quiet" label={title} onClick={grant} />}
    </span>
  );
}

export function Accounts({ route }: { route: string }) {
  const { search, role } = place.value.query;
  const pages = usePages<Account>(`${route}/accounts`, { search, role });
  const roles = useQuery<RoleRow>(`${route}/roles`).reply?.items.map((row) => row.role) ?? [];
  const tools = (
    <>
      <SearchBox label={t("Search accounts")} />
      <SelectFilter
        name="role"
        label={t("Role")}
        options={[["", t("Any role")], ...roles.map((name) => [name, name] as const)]}
      />
      <datalist id="roles">
        {roles.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <span class="push" />
      {may("admin") && (
        <Button icon="plus" onClick={() => write(route)}>
          {t("New account")}
        </Button>
      )}
    </>
  );
  const actions = (account: Account) => (
    <>
      <EditButton name={account.username} onClick={() => write(route, account)} />
      <PasswordButton
        name={account.username}
        shortest={SHORTEST_PASSWORD}
        save={(password) => change("PUT", `${routeOf(route, account)}/password`, { password })}
      />
      <DeleteButton name={account.username} route={routeOf(route, account)}>
        {t("It is deleted on the master and in the tenant's database, with its roles.")}
      </DeleteButton>
    </>
  );
  return (
    <Card tools={tools}>
      <Load from={pages}>
        {(accounts) => (
          <Table
            label={t("Accounts")}
            rows={accounts}
            keyOf={({ username }) => username}
            columns={[
              { title: t("User name"), cell: ({ username }) => <strong>{username}</strong> },
              { title: t("Display name"), cell: ({ nickname }) => nickname ?? <Blank /> },
              { title: t("E-mail"), cell: ({ email }) => email ?? <Blank /> },
              { title: t("Phone"), cell: ({ phone }) => phone ?? <Blank /> },
              { title: t("Roles"), look: "prose", cell: (account) => <Grants route={route} account={account} /> },
              may("admin") && { title: t("Actions"), look: "actions", cell: actions },
            ]}
            empty={
              <Empty icon="user" title={t("No accounts")}>
                {!search && !role && t("Add the first, or import a spreadsheet.")}
              </Empty>
            }
          />
        )}
      </Load>
      <Pager pages={pages} />
    </Card>
  );
}

export function Roles({ route, tenant }: { route: string; tenant: string }) {
  return (
    <Card>
      <Load from={useQuery<RoleRow>(`${route}/roles`)}>
        {(roles) => (
          <Table
            label={t("Roles")}
            rows={roles}
            keyOf={({ role }) => role}
            columns={[
              {
                title: t("Role"),
                look: "fill",
                cell: ({ role }) => <a href={withQuery(links.tenant(tenant, "accounts"), { role })}>{role}</a>,
              },
              { title: t("Accounts"), look: "number", cell: ({ accounts }) => <Count of={accounts} /> },
            ]}
            empty={
              <Empty icon="key" title={t("No roles")}>
                {t("A role exists while an account holds it. Give one under Accounts.")}
              </Empty>
            }
          />
        )}
      </Load>
    </Card>
  );
}
