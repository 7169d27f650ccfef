/* The sections of the console, and the screen for each address. */

import type { VNode } from "preact";
import { type Phrase, t } from "../i18n/translate";
import { isLimited, may, scope } from "../lib/access";
import { place } from "../lib/router";
import { Alerts } from "../screens/admin/Alerts";
import { Audit } from "../screens/admin/Audit";
import { Secrets } from "../screens/admin/Secrets";
import { Tokens } from "../screens/admin/Tokens";
import { Users } from "../screens/admin/Users";
import { Connections } from "../screens/definitions/Connections";
import { Definitions } from "../screens/definitions/Definitions";
import { EditDefinition, NewDefinition } from "../screens/definitions/EditDefinition";
import { Flow } from "../screens/flows/Flow";
import { Flows } from "../screens/flows/Flows";
import { Overview } from "../screens/overview/Overview";
import { Sync } from "../screens/syncs/Sync";
import { Syncs } from "../screens/syncs/Syncs";
import { Catalogue } from "../screens/tenants/Catalogue";
import { Tenant } from "../screens/tenants/Tenant";
import { Tenants } from "../screens/tenants/Tenants";
import { Wizard } from "../screens/tenants/Wizard";
import { Button } from "../ui/Button";
import type { IconName } from "../ui/Icon";
import { Empty } from "../ui/States";

interface Section {
  name: string;
  title: Phrase;
  icon: IconName;
  group?: Phrase;
  isOpen?: () => boolean;
  /** Gets the rest of the address. */
  screen: (...parts: (string | undefined)[]) => VNode;
}

const forAdmins = () => may("admin");
const forAllTenants = () => !isLimited.value;

const SECTIONS: Section[] = [
  { name: "", title: "Overview", icon: "overview", screen: () => <Overview /> },
  {
    name: "flows",
    title: "Flows",
    icon: "flow",
    screen: (tenant, name, tab) => (tenant && name ? <Flow tenant={tenant} name={name} tab={tab} /> : <Flows />),
  },
  {
    name: "syncs",
    title: "Syncs",
    icon: "sync",
    isOpen: forAllTenants,
    screen: (name, tab) => (name ? <Sync name={name} tab={tab} /> : <Syncs />),
  },
  {
    name: "tenants",
    title: "Tenants",
    icon: "tenant",
    screen: (name, tab) => (name ? <Tenant name={name} tab={tab} /> : <Tenants />),
  },
  {
    name: "definitions",
    title: "Definitions",
    icon: "code",
    group: "Configure",
    screen: (kind, name) => (kind && name ? <EditDefinition kind={kind} name={name} /> : <Definitions />),
  },
  { name: "connections", title: "Connections", icon: "plug", group: "Configure", screen: () => <Connections /> },
  {
    name: "plugins",
    title: "Plugins",
    icon: "plugin",
    group: "Configure",
    isOpen: forAllTenants,
    screen: () => <Catalogue />,
  },
  { name: "secrets", title: "Secrets", icon: "lock", group: "Configure", isOpen: forAdmins, screen: () => <Secrets /> },
  { name: "alerts", title: "Alerts", icon: "bell", group: "Configure", screen: () => <Alerts /> },
  { name: "users", title: "Users", icon: "user", group: "Access", isOpen: forAdmins, screen: () => <Users /> },
  { name: "tokens", title: "Tokens", icon: "key", group: "Access", isOpen: forAdmins, screen: () => <Tokens /> },
  { name: "audit", title: "Audit trail", icon: "list", group: "Access", isOpen: forAdmins, screen: () => <Audit /> },
];

export function openSections(): Section[] {
  return SECTIONS.filter(({ isOpen }) => isOpen?.() ?? true);
}

export function currentSection(): string {
  const [first = "", kind] = place.value.parts;
  if (first === "new") return kind === "tenant" ? "tenants" : "definitions";
  return first === "setup" ? "" : first;
}

function screenAt([first, ...rest]: string[]): VNode {
  if (first === "new" && may("admin"))
    return rest[0] === "tenant" ? <Wizard /> : <NewDefinition kind={rest[0] ?? "flow"} />;
  const section = first !== "new" && openSections().find(({ name }) => name === currentSection());
  if (section) return section.screen(...rest);
  return (
    <Empty icon="search" title={t("There is no such page")} action={<Button href="#/">{t("Overview")}</Button>}>
      {t("The link is wrong, or your role may not open it.")}
    </Empty>
  );
}

export function Screen() {
  const { parts, query } = place.value;
  // The key keeps one thing's selections and results from showing on another's screen.
  const subject = [
    scope.value,
    query.tenant,
    ...parts.slice(0, parts[0] === "tenants" || parts[0] === "syncs" ? 2 : 3),
  ];
  return <div key={subject.join("/")}>{screenAt(parts)}</div>;
}
