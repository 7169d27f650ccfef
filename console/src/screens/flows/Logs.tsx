import { t } from "../../i18n/translate";
import { type Exact, isObject, type Json, keysOf } from "../../lib/json";
import { LIVE, usePages } from "../../lib/query";
import { place } from "../../lib/router";
import type { FlowRow } from "../../lib/rows";
import { type Looks, StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { ExportButtons, SearchBox, SelectFilter } from "../../ui/Filters";
import { Card } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Pager, Table } from "../../ui/Table";
import { JsonView, Time } from "../../ui/Values";
import { flowRoute, statusOptions } from "./shared";

interface Entry {
  _id: string;
  text: string;
  content: Json;
  status_name: string;
  created_at: Exact;
}

const LEVELS: Looks = {
  RECORD: ["Info", "plain"],
  NOTICE: ["Notice", "warn"],
  SUCCESS: ["Success", "good"],
  ERROR: ["Error", "bad"],
  FATAL: ["Fatal", "bad"],
  DEBUG: ["Debug", "plain"],
};

function DetailsButton({ entry: { text, content } }: { entry: Entry }) {
  if (isObject(content) && !keysOf(content).length) return null;
  return (
    <Button
      look="quiet"
      onClick={() => prompt({ title: t("Details"), look: "wide", body: <JsonView title={text} value={content} /> })}
    >
      {t("Details")}
    </Button>
  );
}

export function Logs({ flow }: { flow: FlowRow }) {
  const { status, search } = place.value.query;
  const route = `${flowRoute(flow)}/logs`;
  const pages = usePages<Entry>(route, { status, search, newest: true }, LIVE);
  return (
    <Card
      tools={
        <>
          <SearchBox label={t("Search the log")} />
          <SelectFilter name="status" label={t("Level")} options={statusOptions(LEVELS)} />
          <ExportButtons route={route} query={{ status, search }} />
        </>
      }
    >
      <Load from={pages}>
        {(entries) => (
          <Table
            label={t("Logs")}
            rows={entries}
            keyOf={(entry) => entry._id}
            columns={[
              { title: t("Time"), cell: (entry) => <Time at={entry.created_at} /> },
              { title: t("Level"), cell: (entry) => <StatusBadge looks={LEVELS} status={entry.status_name} /> },
              { title: t("Message"), look: "prose", cell: (entry) => entry.text },
              { title: t("Actions"), look: "actions", cell: (entry) => <DetailsButton entry={entry} /> },
            ]}
            empty={
              <Empty icon="list" title={t("No log entries")}>
                {t("Each run, retry and failure leaves one.")}
              </Empty>
            }
          />
        )}
      </Load>
      <Pager pages={pages} />
    </Card>
  );
}
