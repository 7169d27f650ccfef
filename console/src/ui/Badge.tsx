import type { ComponentChildren } from "preact";
import { type Phrase, t } from "../i18n/translate";

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

/** How each of a set of the server's statuses is shown. */
export type Looks<Status extends string = string> = Record<Status, [Phrase, Tone]>;

export function Badge({
  tone = "plain",
  title,
  children,
}: {
  tone?: Tone;
  title?: string;
  children: ComponentChildren;
}) {
  return (
    <span class={`badge ${tone}`} title={title}>
      {children}
    </span>
  );
}

export function StatusBadge({ looks, status }: { looks: Looks; status: string }) {
  const look = looks[status];
  return (
    <Badge tone={look?.[1]} title={status}>
      {look ? t(look[0]) : status}
    </Badge>
  );
}
