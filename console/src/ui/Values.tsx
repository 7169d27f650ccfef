/* The server's values on screen. Everything here becomes text nodes, never markup. */

import { useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { ago, count, duration, timestamp } from "../lib/format";
import { type Exact, type Json, jsonText, type Token, tokensOf } from "../lib/json";
import type { Tone } from "./Badge";
import { Button, CopyButton } from "./Button";

export function Blank() {
  return <span class="faint">–</span>;
}

export function Time({ at, isRelative }: { at?: Exact | null; isRelative?: boolean }) {
  if (!at?.rounded) return <Blank />;
  const moment = new Date(at.rounded * 1000);
  return (
    <time dateTime={moment.toISOString()} title={moment.toString()}>
      {(isRelative ? ago : timestamp)(at.rounded)}
    </time>
  );
}

export function Duration({ seconds }: { seconds?: Exact | null }) {
  return seconds ? <>{duration(seconds)}</> : <Blank />;
}

/** Zero is faint, so that what is not stands out. */
export function Count({ of = 0, tone }: { of?: Exact | number; tone?: Tone }) {
  return <span class={String(of) === "0" ? "faint" : tone && `toned ${tone}`}>{count(of)}</span>;
}

/** The first tokens of a value, up to about `most` characters. */
function opening(value: Json, indent: string | null, most: number): { tokens: Token[]; isCut: boolean } {
  const tokens: Token[] = [];
  let room = most;
  for (const [kind, text] of tokensOf(value, indent)) {
    // A number is shown whole or not at all.
    if (text.length > room)
      return { tokens: [...tokens, [kind, `${kind === "number" ? "" : text.slice(0, room)}…`]], isCut: true };
    tokens.push([kind, text]);
    room -= text.length;
  }
  return { tokens, isCut: false };
}

export function JsonLine({ value }: { value: Json }) {
  return (
    <code class="muted">
      {opening(value, null, 240)
        .tokens.map(([, text]) => text)
        .join("")}
    </code>
  );
}

export function JsonView({ title, value }: { title: string; value: Json }) {
  const [most, setMost] = useState(20_000);
  const { tokens, isCut } = opening(value, "", most);
  return (
    <figure class="json" aria-label={title}>
      <figcaption>
        {title}
        <CopyButton text={() => jsonText(value)} />
      </figcaption>
      <pre tabIndex={0}>
        {tokens.map(([kind, text]) => (kind === "mark" ? text : <span class={kind}>{text}</span>))}
      </pre>
      {isCut && (
        <Button look="quiet" onClick={() => setMost(most * 5)}>
          {t("Show more")}
        </Button>
      )}
    </figure>
  );
}
