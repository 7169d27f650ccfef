/* Ctrl-K: go to any screen, definition or tenant by typing its name. */

import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { t, word } from "../i18n/translate";
import { ALL_TENANTS, isLimited, scope, tenantRoute } from "../lib/access";
import { useQuery } from "../lib/query";
import { go, links } from "../lib/router";
import type { DefinitionRow } from "../lib/rows";
import { Dialog } from "../ui/Dialog";
import { Icon, type IconName } from "../ui/Icon";
import { Empty } from "../ui/States";
import { openSections } from "./routes";

export const isPaletteOpen = signal(false);

const MOST_SHOWN = 12;

interface Destination {
  title: string;
  about?: string;
  icon: IconName;
  href: string;
}

function destinationOf(row: DefinitionRow): Destination {
  const named = { title: row.name, about: [word(row.kind), row.tenant].filter(Boolean).join(" · ") };
  if (row.kind === "flow") return { ...named, icon: "flow", href: links.flow(row) };
  if (row.kind === "sync") return { ...named, icon: "sync", href: links.sync(row.name) };
  return { ...named, icon: "code", href: links.definition(row) };
}

function useDestinations(): Destination[] {
  const definitions = useQuery<DefinitionRow>(
    `${tenantRoute(isLimited.value ? scope.value : ALL_TENANTS)}/definitions`,
  );
  const tenants = useQuery<{ name: string }>("/tenants");
  return [
    ...openSections().map(({ name, title, icon }) => ({ title: t(title), icon, href: `#/${name}` })),
    ...(definitions.reply?.items.map(destinationOf) ?? []),
    ...(tenants.reply?.items ?? []).map(({ name }): Destination => ({
      title: name,
      about: t("Tenant"),
      icon: "tenant",
      href: links.tenant(name),
    })),
  ];
}

function close(): void {
  isPaletteOpen.value = false;
}

function Finder() {
  const [typed, setTyped] = useState("");
  const [active, setActive] = useState(0);
  const words = typed.toLowerCase().split(/\s+/);
  const leads = ({ title }: Destination) => title.toLowerCase().startsWith(words[0] ?? "");
  const found = useDestinations()
    .filter(({ title, about = "" }) => words.every((part) => `${title} ${about}`.toLowerCase().includes(part)))
    .sort((a, b) => Number(leads(b)) - Number(leads(a)))
    .slice(0, MOST_SHOWN);
  const open = (destination?: Destination) => {
    if (!destination) return;
    close();
    go(destination.href);
  };
  const steer = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (step) setActive((active + step + found.length) % found.length);
    else open(found[active]);
  };
  return (
    <Dialog title={t("Go to…")} look="palette" onClose={close}>
      <input
        role="combobox"
        aria-expanded
        aria-controls="destinations"
        aria-activedescendant={`destination-${active}`}
        aria-label={t("A screen, flow, tenant or definition")}
        placeholder={t("A screen, flow, tenant or definition")}
        onKeyDown={steer}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          setActive(0);
        }}
      />
      <div id="destinations" role="listbox">
        {found.map((destination, position) => (
          <div
            key={destination.href}
            id={`destination-${position}`}
            class="entry"
            role="option"
            aria-selected={position === active}
            onClick={() => open(destination)}
          >
            <Icon name={destination.icon} />
            {destination.title}
            <small>{destination.about}</small>
          </div>
        ))}
      </div>
      {!found.length && <Empty icon="search" title={t("Nothing matches")} />}
    </Dialog>
  );
}

export function Palette() {
  useEffect(() => {
    const toggle = (event: KeyboardEvent) => {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      isPaletteOpen.value = !isPaletteOpen.value;
    };
    addEventListener("keydown", toggle);
    return () => removeEventListener("keydown", toggle);
  }, []);
  return isPaletteOpen.value ? <Finder /> : null;
}
