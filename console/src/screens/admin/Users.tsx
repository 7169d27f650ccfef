import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { change, path, session } from "../../lib/api";
import { useQuery } from "../../lib/query";
import { prompt } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { Card, Page } from "../../ui/Page";
import { confirmedPassword, NewPassword, PasswordButton } from "../../ui/Password";
import { AddButton, DeleteButton, EditButton } from "../../ui/RowButtons";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { type Login, loginColumns, loginRoute, RoleChoice } from "./Logins";
import { TenantField } from "./TenantField";

type User = Login & { name: string };

function add(): void {
  prompt({
    title: t("New user"),
    action: t("Create"),
    body: (
      <>
        <Field label={t("User name")} name="name" required />
        <NewPassword />
        <TenantField allowsAll />
        <RoleChoice />
      </>
    ),
    run: (fields) =>
      change("POST", `${tenantRoute(fields.tenant)}/users`, {
        name: fields.name,
        role: fields.role,
        password: confirmedPassword(fields),
      }),
  });
}

function Actions({ user }: { user: User }) {
  const { name } = user;
  const route = loginRoute(user) + path`/users/${name}`;
  if (name === session.value?.user) return <small>{t("you")}</small>;
  const edit = () =>
    prompt({
      title: t("Edit {name}", { name }),
      action: t("Save"),
      body: <RoleChoice first={user.role} />,
      run: (fields) => change("PATCH", route, fields),
    });
  return (
    <>
      <EditButton name={name} onClick={edit} />
      <PasswordButton name={name} save={(password) => change("PUT", `${route}/password`, { password })} />
      <DeleteButton name={name} route={route}>
        {t("They are signed out, and cannot sign in again.")}
      </DeleteButton>
    </>
  );
}

export function Users() {
  return (
    <Page
      title={t("Users")}
      about={t("Who may sign in to this console.")}
      actions={<AddButton onClick={add}>{t("New user")}</AddButton>}
    >
      <Card>
        <Load from={useQuery<User>(`${tenantRoute()}/users`)}>
          {(users) => (
            <Table<User>
              label={t("Users")}
              rows={users}
              keyOf={({ name }) => name}
              columns={[
                { title: t("User name"), cell: ({ name }) => <strong>{name}</strong> },
                ...loginColumns(),
                { title: t("Actions"), look: "actions", cell: (user) => <Actions user={user} /> },
              ]}
              empty={
                <Empty icon="user" title={t("No users")}>
                  {t("A user who is limited to a tenant sees that tenant alone.")}
                </Empty>
              }
            />
          )}
        </Load>
      </Card>
    </Page>
  );
}
