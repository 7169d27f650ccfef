/* Controls that narrow a list. Each keeps its value in the address. */

import { useEffect, useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { apiUrl, type Query } from "../lib/api";
import { useSettled } from "../lib/query";
import { place, refine } from "../lib/router";
import { Button } from "./Button";
import type { Options } from "./Form";
import { Icon } from "./Icon";

export function SearchBox({ label }: { label: string }) {
  const applied = place.value.query.search ?? "";
  const [typed, setTyped] = useState(applied);
  const settled = useSettled(typed, 300).trim();
  useEffect(() => {
    if (settled !== applied) refine({ search: settled });
  }, [settled]);
  useEffect(() => {
    if (settled !== applied) setTyped(applied);
  }, [applied]);
  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </div>
  );
}

/** For lists that come whole: whether any of a row's texts holds what is searched for. */
export function matchesSearch(...texts: unknown[]): boolean {
  const wanted = place.value.query.search?.toLowerCase() ?? "";
  return texts.some((text) =>
    String(text ?? "")
      .toLowerCase()
      .includes(wanted),
  );
}

interface FilterProps {
  name: string;
  label: string;
  /** The first is the default, and its value is "". */
  options: Options;
  /** Parameters that lose their sense when this one changes. */
  clears?: Query;
}

export function SelectFilter({ name, label, options, clears }: FilterProps) {
  return (
    <select
      aria-label={label}
      value={place.value.query[name] ?? ""}
      onChange={(event) => refine({ ...clears, [name]: event.currentTarget.value })}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface SegmentsProps {
  label: string;
  options: Options;
  value: string;
  onChange: (value: string) => void;
}

export function Segments({ label, options, value, onChange }: SegmentsProps) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([own, text]) => (
        <button key={own} type="button" aria-pressed={own === value} onClick={() => onChange(own)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function ExportButtons({ route, query }: { route: string; query: Query }) {
  return (
    <div class="row push" role="group" aria-label={t("Export")}>
      {["CSV", "JSONL"].map((format) => (
        <Button
          key={format}
          icon="download"
          isDownload
          href={apiUrl(route, { ...query, format: format.toLowerCase() })}
        >
          {format}
        </Button>
      ))}
    </div>
  );
}
