import { t } from "../../i18n/translate";
import { may, tenantRoute } from "../../lib/access";
import { ask } from "../../lib/api";
import { dig, isObject, keysOf, plainText } from "../../lib/json";
import type { DefinitionRow } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { Page } from "../../ui/Page";
import { Empty } from "../../ui/States";
import { toast } from "../../ui/Toasts";
import { DefinitionList } from "./Definitions";
import { asFile } from "./drafts";
import { NewButton } from "./NewButton";

export function TestButton({ definition: { tenant, name, source } }: { definition: DefinitionRow }) {
  const test = async () => {
    await ask("POST", `${tenantRoute(tenant)}/check`, { files: [asFile(source, name)], connect: true });
    toast(t("{name} answers.", { name }));
  };
  return may("admin") ? (
    <Button icon="plug" onClick={test}>
      {t("Test")}
    </Button>
  ) : null;
}

function authenticationOf({ tree }: DefinitionRow): string {
  const auth = dig(tree, "auth");
  return isObject(auth) ? keysOf(auth).join(", ") : plainText(dig(tree, "vendor"));
}

export function Connections() {
  return (
    <Page
      title={t("Connections")}
      about={t("A system's address, authentication and quota, shared by a tenant's flows.")}
      actions={<NewButton kind="connection">{t("New connection")}</NewButton>}
    >
      <DefinitionList
        label={t("Connections")}
        kind="connection"
        columns={[
          { title: t("Address"), look: "fill", cell: (row) => <code>{plainText(dig(row.tree, "url"))}</code> },
          { title: t("Authentication"), cell: authenticationOf },
          { title: t("Actions"), look: "actions", cell: (row) => <TestButton definition={row} /> },
        ]}
        empty={
          <Empty icon="plug" title={t("No connections")}>
            {t("With one, the same flow can serve many tenants, each through its own account.")}
          </Empty>
        }
      />
    </Page>
  );
}
