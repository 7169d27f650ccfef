import type { Exact } from "../../../lib/json";
import type { Fields, Options } from "../../../ui/Form";

export interface Department {
  code: string;
  name: string;
  parent: string | null;
  sort: Exact | null;
  path: string;
  depth: Exact;
  members: Exact;
}

export function departmentOptions(departments: Department[]): Options {
  return departments.map(({ code, path }) => [code, path]);
}

/** The fields that differ from `before`, so as not to undo another's edit. "" clears one. */
export function edited(fields: Fields, before: Record<string, string | null | undefined>): Fields {
  return Object.fromEntries(
    Object.entries(before)
      .filter(([key, old]) => (fields[key] ?? "") !== (old ?? ""))
      .map(([key]) => [key, fields[key] ?? ""]),
  );
}
