/* Suspending, resuming and removing a tenant, and finishing what was interrupted. */

import { useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { change } from "../../lib/api";
import { go } from "../../lib/router";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { Choice, Field } from "../../ui/Form";
import { toast } from "../../ui/Toasts";
import type { TenantRow } from "./shared";

function Removal({ name }: { name: string }) {
  const [purges, setPurges] = useState(false);
  return (
    <>
      <p>{t("Its work stops and its credentials are revoked. Its database is kept unless you choose otherwise.")}</p>
      <Choice
        name="purge"
        label={t("Also delete its database and records")}
        help={t("This cannot be undone.")}
        onChange={(event) => setPurges(event.currentTarget.checked)}
      />
      {purges && <Field label={t("Type {name} to confirm", { name })} name="confirm" required />}
    </>
  );
}

function remove({ name }: TenantRow): void {
  prompt({
    title: t("Remove {name}", { name }),
    action: t("Remove"),
    isDangerous: true,
    body: <Removal name={name} />,
    run: async ({ purge, confirm }) => {
      await change("DELETE", tenantRoute(name), { purge: !!purge, confirm });
      toast(t("{name} is removed.", { name }));
      go("#/tenants");
    },
  });
}

function suspend({ name }: TenantRow): void {
  prompt({
    title: t("Suspend {name}", { name }),
    action: t("Suspend"),
    isDangerous: true,
    body: <p>{t("Its application, flows and sync stop until you resume it. Nothing is deleted.")}</p>,
    run: () => change("POST", `${tenantRoute(name)}/suspend`),
  });
}

export function LifeCycle({ tenant }: { tenant: TenantRow }) {
  const { name, id, template, state, plugins } = tenant;
  return (
    <>
      {state === "provisioning" && (
        <Button look="primary" onClick={() => change("POST", "/tenants", { name, id, template, plugin: plugins })}>
          {t("Finish setting up")}
        </Button>
      )}
      {["active", "suspending"].includes(state) && (
        <Button icon="pause" onClick={() => suspend(tenant)}>
          {t("Suspend")}
        </Button>
      )}
      {["suspended", "resuming"].includes(state) && (
        <Button icon="play" look="primary" onClick={() => change("POST", `${tenantRoute(name)}/resume`)}>
          {t("Resume")}
        </Button>
      )}
      <Button icon="trash" label={t("Remove {name}", { name })} onClick={() => remove(tenant)} />
    </>
  );
}
