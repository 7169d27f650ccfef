import type { ComponentChildren } from "preact";
import { t, word } from "../../i18n/translate";
import { isLimited, may, tenantRoute } from "../../lib/access";
import { dig, plainText } from "../../lib/json";
import { useQuery } from "../../lib/query";
import { go, links } from "../../lib/router";
import type { DefinitionRow } from "../../lib/rows";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { matchesSearch, SearchBox } from "../../ui/Filters";
import { SelectField } from "../../ui/Form";
import { Card, Page } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Values";
import { drafts } from "./drafts";
import { SHARED_KINDS, STARTERS } from "./starters";

interface Props {
  label: string;
  kind?: string;
  /** Those after the name and the tenant. */
  columns: (Column<DefinitionRow> | false)[];
  empty: ComponentChildren;
}

export function DefinitionList({ label, kind, columns, empty }: Props) {
  const name = (row: DefinitionRow) => (
    <span class="row">
      <a href={links.definition(row)}>{row.name}</a>
      {drafts.value.has(links.definition(row)) && <Badge tone="warn">{t("Not applied")}</Badge>}
    </span>
  );
  return (
    <Card tools={<SearchBox label={t("Search names and text")} />}>
      <Load from={useQuery<DefinitionRow>(`${tenantRoute()}/definitions`, { kind })}>
        {(rows) => (
          <Table
            label={label}
            rows={rows.filter((row) => matchesSearch(row.tenant, row.source))}
            keyOf={links.definition}
            columns={[
              { title: t("Name"), cell: name },
              { title: t("Tenant"), cell: (row) => row.tenant ?? <span class="muted">{t("shared")}</span> },
              ...columns,
            ]}
            empty={rows.length ? <Empty icon="search" title={t("Nothing matches")} /> : empty}
          />
        )}
      </Load>
    </Card>
  );
}

function chooseKind(): void {
  const kinds = Object.keys(STARTERS).filter((kind) => !isLimited.value || !SHARED_KINDS.includes(kind));
  prompt({
    title: t("New definition"),
    action: t("Continue"),
    body: <SelectField label={t("Kind")} name="kind" options={kinds.map((kind) => [kind, word(kind)])} />,
    run: async ({ kind = "flow" }) => go(links.newDefinition(kind)),
  });
}

export function Definitions() {
  const add = may("admin") && (
    <Button look="primary" icon="plus" onClick={chooseKind}>
      {t("New definition")}
    </Button>
  );
  return (
    <Page title={t("Definitions")} about={t("The YAML that tenon runs. Each change is a new version.")} actions={add}>
      <DefinitionList
        label={t("Definitions")}
        columns={[
          { title: t("Kind"), cell: (row) => word(row.kind) },
          {
            title: t("Description"),
            look: "fill",
            cell: (row) => <span class="muted">{plainText(dig(row.tree, "description"))}</span>,
          },
          { title: t("Version"), look: "number", cell: (row) => row.version.text },
          { title: t("Applied"), cell: (row) => <Time at={row.saved_at} /> },
        ]}
        empty={
          <Empty icon="code" title={t("No definitions")}>
            {t("Write a flow here, or apply a file with tenon apply. It starts by itself.")}
          </Empty>
        }
      />
    </Page>
  );
}
