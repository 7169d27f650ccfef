import { t } from "../../i18n/translate";
import { ALL_TENANTS, scope } from "../../lib/access";
import { LIVE, useQuery } from "../../lib/query";
import { isFlow } from "../../lib/rows";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { NewButton } from "../definitions/NewButton";
import type { TenantRow } from "../tenants/shared";
import { useOverview } from "./concerns";
import { Verdict } from "./Health";
import { Trends } from "./Trends";

export function Overview() {
  const all = useQuery<TenantRow>("/tenants", {}, LIVE * 3).reply?.items ?? [];
  const tenants = all.filter(({ name }) => [ALL_TENANTS, name].includes(scope.value));
  return (
    <Page title={t("Overview")} about={scope.value === ALL_TENANTS ? t("All tenants") : scope.value}>
      <Load from={useOverview()}>
        {(rows) =>
          rows.length || tenants.some(({ template }) => template) ? (
            <>
              <Verdict rows={rows} tenants={tenants} />
              {rows.some(isFlow) && <Trends kind="flow" title={t("Flows")} />}
              {rows.some((row) => row.kind === "sync") && <Trends kind="sync" title={t("Syncs")} />}
            </>
          ) : (
            <Card>
              <Empty
                icon="flow"
                title={t("Nothing is running yet")}
                action={<NewButton kind="flow">{t("New flow")}</NewButton>}
              >
                {t("Write a flow here, or apply a file with tenon apply. It starts by itself.")}
              </Empty>
            </Card>
          )
        }
      </Load>
    </Page>
  );
}
