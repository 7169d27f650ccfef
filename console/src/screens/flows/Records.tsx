import { useEffect, useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { may } from "../../lib/access";
import { count } from "../../lib/format";
import { LIVE, usePages, useQuery } from "../../lib/query";
import { here, links, place, refine } from "../../lib/router";
import type { FlowRow, RecordStatus } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ExportButtons, SearchBox, SelectFilter } from "../../ui/Filters";
import { Card } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { type Column, Pager, Table } from "../../ui/Table";
import { Blank, JsonLine, Time } from "../../ui/Values";
import { Remedies, type Selection } from "./Mending";
import { flowRoute, RECORD_LOOKS, recordName, type RecordRow, statusOptions } from "./shared";

type Filter = Partial<Record<"status" | "find" | "search" | "cause", string>>;

export function selectionOf(rows: RecordRow[]): Selection {
  const names = rows.slice(0, 5).map((row) => row.id ?? row._id);
  return {
    parameters: { id: rows.map((row) => row._id) },
    statuses: rows.map((row) => row.status_name),
    description: (
      <>
        <strong>{t("{n} record|{n} records", { n: rows.length })}</strong>
        <code>{names.join(", ") + (rows.length > names.length ? ", …" : "")}</code>
      </>
    ),
  };
}

/** Every record that the filter matches, on whatever page. */
export function selectionOfAll(filter: Filter & { status: RecordStatus }, amount?: number): Selection {
  const status = t(RECORD_LOOKS[filter.status][0]);
  return {
    parameters: filter,
    statuses: [filter.status],
    description: (
      <>
        <strong>
          {amount
            ? t("Every record that is “{status}” (now {n})", { status, n: count(amount) })
            : t("Every record that is “{status}”", { status })}
        </strong>
        {filter.find && <code>{t("with the ID or number {text}", { text: filter.find })}</code>}
        {filter.search && <code>{t("containing: {text}", { text: filter.search })}</code>}
        {filter.cause && <code>{t("with the cause: {text}", { text: filter.cause })}</code>}
      </>
    ),
  };
}

function checkboxes(rows: RecordRow[], picked: RecordRow[], pick: (rows: RecordRow[]) => void): Column<RecordRow> {
  const others = (row: RecordRow) => picked.filter(({ _id }) => _id !== row._id);
  return {
    title: t("Select"),
    look: "check",
    head: (
      <input
        type="checkbox"
        aria-label={t("Select this page")}
        checked={picked.length >= rows.length}
        indeterminate={picked.length > 0 && picked.length < rows.length}
        onChange={(event) => pick(event.currentTarget.checked ? rows : [])}
      />
    ),
    cell: (row) => (
      <input
        type="checkbox"
        aria-label={t("Select {name}", { name: row.id ?? row._id })}
        checked={others(row).length < picked.length}
        onChange={(event) => pick(event.currentTarget.checked ? [...picked, row] : others(row))}
      />
    ),
  };
}

function recordColumns(): Column<RecordRow>[] {
  return [
    { title: t("Number"), cell: (row) => <a href={here({ record: row._id })}>{recordName(row)}</a> },
    { title: "ID", look: "mono", cell: (row) => row.id ?? <Blank /> },
    { title: t("Status"), cell: (row) => <StatusBadge looks={RECORD_LOOKS} status={row.status_name} /> },
    {
      title: t("Problem or content"),
      look: "fill",
      cell: (row) => (row.problem ? <span title={row.problem}>{row.problem}</span> : <JsonLine value={row.content} />),
    },
    { title: t("First read"), cell: (row) => <Time at={row.created_at} /> },
  ];
}

/** An exact ID or number is answered from an index, so it is tried before all content is read.
 * There is no filter until that is known. */
function useFilter(route: string): Filter | undefined {
  const { status, search, cause, scan } = place.value.query;
  const triesIndex = !!search && search !== scan;
  const { reply, error } = useQuery(triesIndex ? route : null, { status, cause, find: search, limit: 1 });
  if (reply?.items.length) return { status, cause, find: search };
  return triesIndex && !reply && !error ? undefined : { status, cause, search };
}

export function Records({ flow }: { flow: FlowRow }) {
  const { status, search, cause } = place.value.query;
  const route = `${flowRoute(flow)}/records`;
  const filter = useFilter(route);
  const [picked, setPicked] = useState<RecordRow[]>([]);
  // Rows hold still while some are ticked.
  const pages = usePages<RecordRow>(filter ? route : null, { ...filter, newest: true }, LIVE, picked.length > 0);
  useEffect(() => setPicked([]), [status, search, cause, filter?.find, pages.number]);

  const single = status && status in RECORD_LOOKS ? (status as RecordStatus) : undefined;
  const isFiltered = Boolean(status ?? search ?? cause);
  const tools = (
    <>
      <SearchBox label={t("Search ID, number or content")} />
      <SelectFilter name="status" label={t("Status")} options={statusOptions(RECORD_LOOKS)} clears={{ cause: null }} />
      {cause && (
        <Button icon="close" onClick={() => refine({ cause: null })}>
          <span class="cut">{cause}</span>
        </Button>
      )}
      {filter?.find && (
        <Button look="quiet" onClick={() => refine({ scan: search })}>
          {t("Search the content too")}
        </Button>
      )}
      <ExportButtons route={route} query={filter ?? { status, search, cause }} />
    </>
  );
  return (
    <Card tools={tools}>
      {picked.length > 0 ? (
        <div class="bulk" role="toolbar" aria-label={t("Selection")}>
          <strong>{t("{n} selected", { n: picked.length })}</strong>
          <Remedies flow={flow} selection={selectionOf(picked)} onDone={() => setPicked([])} />
          <Button look="quiet" onClick={() => setPicked([])}>
            {t("Clear")}
          </Button>
        </div>
      ) : (
        single &&
        !["FINISHED", "REPEAT", "QUEUE"].includes(single) &&
        may("operator") &&
        !!pages.reply?.items.length && (
          <div class="bulk" role="toolbar" aria-label={t("Selection")}>
            <strong>{t("All that match, on every page")}</strong>
            <Remedies
              flow={flow}
              selection={selectionOfAll(
                { ...filter, status: single },
                (search ?? cause) ? undefined : flow.counts?.[single].rounded,
              )}
            />
          </div>
        )
      )}
      <Load from={pages}>
        {(rows) => (
          <Table
            label={t("Records")}
            rows={rows}
            keyOf={(row) => row._id}
            columns={[may("operator") && checkboxes(rows, picked, setPicked), ...recordColumns()]}
            empty={
              isFiltered ? (
                <Empty
                  icon="search"
                  title={t("No record matches")}
                  action={<Button href={links.flow(flow)}>{t("Clear the filters")}</Button>}
                />
              ) : (
                <Empty title={t("No records yet")}>{t("They appear here as soon as the source is read.")}</Empty>
              )
            }
          />
        )}
      </Load>
      <Pager pages={pages} />
    </Card>
  );
}
