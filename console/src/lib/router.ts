/* The place in the console is the address's fragment, so that every view can be linked to. */

import { signal } from "@preact/signals";
import { path, type Query, withQuery } from "./api";

export interface Place {
  parts: string[];
  query: Partial<Record<string, string>>;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function currentPlace(): Place {
  const [route = "", query] = location.hash.slice(1).split(/\?(.*)/s);
  return {
    parts: route.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

export const place = signal(currentPlace());
addEventListener("hashchange", () => (place.value = currentPlace()));

export function go(href: string): void {
  location.hash = href;
}

/** A link to this screen with some of its parameters changed. */
export function here(changes: Query): string {
  const { parts, query } = place.value;
  return withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, { ...query, ...changes });
}

/** Changes parameters without a step in the history. */
export function refine(changes: Query): void {
  history.replaceState(null, "", here(changes));
  place.value = currentPlace();
}

interface Named {
  tenant: string | null;
  name: string;
}

export const links = {
  flow: ({ tenant, name }: Named, tab = "records", query?: Query) =>
    withQuery(path`#/flows/${tenant ?? ""}/${name}/${tab}`, query),
  sync: (name: string, tab = "instances", query?: Query) => withQuery(path`#/syncs/${name}/${tab}`, query),
  tenant: (name: string, tab = "health") => path`#/tenants/${name}/${tab}`,
  definition: ({ kind, tenant, name }: Named & { kind: string }) =>
    withQuery(path`#/definitions/${kind}/${name}`, { tenant }),
  newDefinition: (kind: string) => path`#/new/${kind}`,
};
