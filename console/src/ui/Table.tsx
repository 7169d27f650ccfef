import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { count } from "../lib/format";
import type { Pages } from "../lib/query";
import { Button } from "./Button";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `fill` takes the spare width and is cut to one line; `prose` takes it and wraps. */
  look?: "number" | "mono" | "fill" | "prose" | "actions" | "check";
  /** Shown in place of the title. */
  head?: ComponentChildren;
}

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: (Column<Row> | false)[];
  keyOf: (row: Row, position: number) => string;
  empty: ComponentChildren;
}

const ROWS_AT_ONCE = 200;

/** A click anywhere on a row follows its first link, unless it was made to select text. */
function followRow(event: MouseEvent): void {
  const target = event.target as Element;
  if (target.closest("a, button, input, .check") || getSelection()?.toString()) return;
  target.closest("tr")?.querySelector("a")?.click();
}

function moveBetweenRows(event: KeyboardEvent): void {
  const cell = (event.target as Element).closest("td");
  const row = cell?.parentElement;
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  const control = next?.children[cell?.cellIndex ?? 0]?.querySelector<HTMLElement>("a, button, input");
  if (!control) return;
  event.preventDefault();
  control.focus();
}

export function Table<Row>({ label, rows, columns, keyOf, empty }: Props<Row>) {
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const shown = columns.filter((column) => column !== false);
  if (!rows.length) return <>{empty}</>;
  return (
    <>
      <div class="scrolls">
        <table aria-label={label}>
          <thead>
            <tr>
              {shown.map(({ title, look, head }) => (
                <th key={title} scope="col" class={look}>
                  {head ?? (look === "actions" ? <span class="unseen">{title}</span> : title)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody onClick={followRow} onKeyDown={moveBetweenRows}>
            {rows.slice(0, most).map((row, position) => (
              <tr key={keyOf(row, position)}>
                {shown.map(({ title, look, cell }) => (
                  <td key={title} class={look}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > most && (
        <footer>
          {t("{shown} of {all}", { shown: count(most), all: count(rows.length) })}
          <Button onClick={() => setMost(most + ROWS_AT_ONCE)}>{t("Show more")}</Button>
        </footer>
      )}
    </>
  );
}

export function Pager({ pages: { number, next, previous } }: { pages: Pages<unknown> }) {
  if (!next && !previous) return null;
  return (
    <footer>
      {t("Page {n}", { n: number })}
      <Button icon="left" label={t("Previous page")} disabled={!previous} onClick={previous} />
      <Button icon="right" label={t("Next page")} disabled={!next} onClick={next} />
    </footer>
  );
}
