/* What users and tokens have in common: a role, and perhaps one tenant. */

import { type Phrase, t, word } from "../../i18n/translate";
import { ALL_TENANTS, ROLES, tenantRoute } from "../../lib/access";
import type { Role } from "../../lib/api";
import type { Exact } from "../../lib/json";
import { Choice } from "../../ui/Form";
import type { Column } from "../../ui/Table";
import { Time } from "../../ui/Values";

export interface Login {
  role: Role;
  tenant: string | null;
  created_at: Exact;
}

const RIGHTS: Record<Role, Phrase> = {
  viewer: "Reads records, logs and status.",
  operator: "Also runs, pauses, retries and repairs.",
  admin: "Also changes definitions, secrets, tenants and logins.",
};

export function RoleChoice({ first = "viewer" }: { first?: Role }) {
  return (
    <fieldset>
      <legend>{t("Role")}</legend>
      {ROLES.map((role) => (
        <Choice
          key={role}
          type="radio"
          name="role"
          value={role}
          defaultChecked={role === first}
          label={word(role)}
          help={t(RIGHTS[role])}
        />
      ))}
    </fieldset>
  );
}

export function loginRoute({ tenant }: Login): string {
  return tenantRoute(tenant ?? ALL_TENANTS);
}

export function loginColumns(): Column<Login>[] {
  return [
    { title: t("Role"), cell: ({ role }) => word(role) },
    { title: t("Tenant"), look: "fill", cell: ({ tenant }) => tenant ?? <span class="muted">{t("All tenants")}</span> },
    { title: t("Created"), cell: ({ created_at }) => <Time at={created_at} /> },
  ];
}
