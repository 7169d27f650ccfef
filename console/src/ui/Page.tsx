/* The frame of a screen and of its parts. */

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { t } from "../i18n/translate";
import { Icon } from "./Icon";

interface PageProps {
  title: string;
  about?: ComponentChildren;
  parent?: [title: string, href: string];
  badge?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, about, parent, badge, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · tenon`;
  }, [title]);
  return (
    <div class="page">
      <header>
        <div>
          <div class="row">
            {parent && (
              <a class="parent" href={parent[1]}>
                {parent[0]}
                <Icon name="right" />
              </a>
            )}
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  /** Controls in the card's head. */
  tools?: ComponentChildren;
  isPadded?: boolean;
  children: ComponentChildren;
}

export function Card({ title, tools, isPadded, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      {(title || tools) && (
        <header>
          {title && <h2>{title}</h2>}
          {tools}
        </header>
      )}
      {isPadded ? <div class="padded stack">{children}</div> : children}
    </section>
  );
}

interface TabsProps {
  tabs: (readonly [name: string, title: string, count?: number])[];
  current: string;
  href: (name: string) => string;
}

export function Tabs({ tabs, current, href }: TabsProps) {
  return (
    <nav class="tabs" aria-label={t("Sections")}>
      {tabs.map(([name, title, count]) => (
        <a key={name} href={href(name)} aria-current={name === current ? "page" : undefined}>
          {title}
          {!!count && <span class="count">{count.toLocaleString("en")}</span>}
        </a>
      ))}
    </nav>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
