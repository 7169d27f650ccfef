import { t } from "../../i18n/translate";
import { ALL_TENANTS } from "../../lib/access";
import { links } from "../../lib/router";
import type { SyncRow } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { NewButton } from "../definitions/NewButton";
import { useOverview } from "../overview/concerns";
import { HealthBadge } from "../overview/Health";
import { Topology } from "./Topology";

function SyncCards({ rows }: { rows: SyncRow[] }) {
  const names = [...new Set(rows.map(({ name }) => name))];
  if (!names.length)
    return (
      <Card>
        <Empty icon="sync" title={t("No syncs")}>
          {t("Write one, or add a tenant from a template, which brings its own.")}
        </Empty>
      </Card>
    );
  return (
    <>
      {names.map((name) => {
        const own = rows.filter((row) => row.name === name);
        const tools = (
          <>
            <HealthBadge rows={own} />
            <span class="push">
              <Button href={links.sync(name)}>{t("Open")}</Button>
            </span>
          </>
        );
        return (
          <Card key={name} title={name} tools={tools}>
            <Topology rows={own} />
          </Card>
        );
      })}
    </>
  );
}

export function Syncs() {
  return (
    <Page
      title={t("Syncs")}
      about={t("Rows on their way from a master to each tenant's own database.")}
      actions={<NewButton kind="sync">{t("New sync")}</NewButton>}
    >
      <Load from={useOverview(ALL_TENANTS)}>
        {(rows) => <SyncCards rows={rows.filter((row) => row.kind === "sync")} />}
      </Load>
    </Page>
  );
}
