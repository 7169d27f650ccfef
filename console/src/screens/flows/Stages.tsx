/* A flow's stages from left to right, each with the records that stand there. */

import type { ComponentChildren } from "preact";
import { t } from "../../i18n/translate";
import { ago, count } from "../../lib/format";
import { dig, isObject, type Json, keysOf, plainText } from "../../lib/json";
import { links } from "../../lib/router";
import type { FlowRow, RecordStatus } from "../../lib/rows";
import { Icon, type IconName } from "../../ui/Icon";
import { RECORD_LOOKS } from "./shared";

/** A source or target in a few words, such as "http · erp". */
function endpointOf(side: Json | undefined): string {
  for (const connector of isObject(side) ? keysOf(side) : []) {
    const where = ["connection", "table", "path", "url"].map((key) => dig(side, connector, key)).find(Boolean);
    if (where && connector !== "flatten") return `${connector} · ${plainText(where)}`;
  }
  return "";
}

function stepsOf(steps: Json | undefined): string {
  const names = Array.isArray(steps)
    ? steps.map((step) => plainText(dig(step, "name")))
    : isObject(steps)
      ? keysOf(steps)
      : [];
  return names.join(" → ");
}

function shapingOf(tree: Json | undefined): string {
  const parts = [dig(tree, "filter") && t("filter"), dig(tree, "group") && t("group"), dig(tree, "map") && t("map")];
  return parts.filter(Boolean).join(" → ") || t("as it was read");
}

interface StageProps {
  icon: IconName;
  title: string;
  about: string;
  children: ComponentChildren;
}

function Stage({ icon, title, about, children }: StageProps) {
  return (
    <li class="card stage">
      <h2>
        <Icon name={icon} />
        {title}
      </h2>
      <small title={about}>{about}</small>
      {children}
    </li>
  );
}

function Tally({ flow, main, others }: { flow: FlowRow; main: RecordStatus; others: RecordStatus[] }) {
  const href = (status: string) => links.flow(flow, "records", { status });
  return (
    <>
      <a class="figure" href={href(main)}>
        <strong>{count(flow.counts?.[main] ?? 0)}</strong> {t(RECORD_LOOKS[main][0])}
      </a>
      <div class="row">
        {others.map((status) => {
          const [phrase, tone] = RECORD_LOOKS[status];
          const amount = flow.counts?.[status].rounded ?? 0;
          return (
            <a key={status} class={`chip ${amount ? tone : "none"}`} href={href(status)}>
              {t(phrase)} <b>{count(amount)}</b>
            </a>
          );
        })}
      </div>
    </>
  );
}

export function Stages({ flow, tree }: { flow: FlowRow; tree?: Json }) {
  const readAt = flow.read_until ?? flow.last_run?.at;
  return (
    <ol class="stages" aria-label={t("Stages")}>
      <Stage icon="download" title={t("Source")} about={endpointOf(dig(tree, "source"))}>
        <a class="figure" href={links.flow(flow)}>
          <strong>{count(flow.records ?? 0)}</strong> {t("Read")}
        </a>
        <div class="row">
          <a class="chip none" href={links.flow(flow, "source")}>
            {!readAt
              ? t("Not run yet")
              : t(flow.read_until ? "Read up to {time}" : "Last run {time}", { time: ago(readAt.rounded) })}
          </a>
        </div>
      </Stage>
      <Stage icon="filter" title={t("Shape")} about={tree ? shapingOf(tree) : ""}>
        <Tally flow={flow} main="AWAIT" others={["CONTINUE", "UN_HANDLE"]} />
      </Stage>
      <Stage icon="send" title={t("Send")} about={stepsOf(dig(tree, "steps")) || endpointOf(dig(tree, "target"))}>
        <Tally flow={flow} main="QUEUE" others={["ERROR", "UNKNOWN"]} />
      </Stage>
      <Stage icon="good" title={t("Target")} about={t("what it has accepted")}>
        <Tally flow={flow} main="FINISHED" others={["REPEAT", "CHANGED"]} />
      </Stage>
    </ol>
  );
}
