/* A page of the source beside what the text in the editor makes of it. */

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { ask } from "../../lib/api";
import type { Json } from "../../lib/json";
import { StatusBadge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Empty, Failure, Notice, Skeleton } from "../../ui/States";
import { JsonView } from "../../ui/Values";
import { RECORD_LOOKS, type RecordRow } from "../flows/shared";
import { asFile } from "./drafts";

type Sample = Pick<RecordRow, "id" | "content" | "status_name" | "problem"> & { kind: "record"; output?: Json };
type Line = Sample | { kind: "request"; api: string; params: Json };

/** The text without the keys that only shape records. While this stays the same, the preview
 * follows the typing; a half-typed address must never be sent the source's credentials. */
function reachOf(text: string): string {
  return text
    .split(/^(?=[^\s#])/m)
    .filter((block) => !/^(map|filter|tables|group|description):/.test(block))
    .join("");
}

function Samples({ lines, again }: { lines: Line[]; again: ComponentChildren }) {
  const [chosen, setChosen] = useState(0);
  const samples = lines.filter((line) => line.kind === "record");
  const request = lines.find((line) => line.kind === "request");
  const position = Math.min(chosen, samples.length - 1);
  const sample = samples[position];
  if (!sample)
    return (
      <Empty title={t("The source gave no records")} action={again}>
        {t("A flow with a window is read from its cursor on, so there may be nothing new.")}
      </Empty>
    );
  const [phrase, tone] = RECORD_LOOKS[sample.status_name];
  return (
    <>
      <div class="row">
        <code class="cut">{sample.id}</code>
        {sample.status_name !== "AWAIT" && <StatusBadge looks={RECORD_LOOKS} status={sample.status_name} />}
        <small class="push">{t("{shown} of {all}", { shown: position + 1, all: samples.length })}</small>
        <Button icon="left" label={t("Previous record")} disabled={!position} onClick={() => setChosen(position - 1)} />
        <Button
          icon="right"
          label={t("Next record")}
          disabled={position === samples.length - 1}
          onClick={() => setChosen(position + 1)}
        />
      </div>
      <div class="pair">
        <JsonView title={t("Source record")} value={sample.content} />
        {sample.output === undefined ? (
          <Notice tone={tone} title={t(phrase)}>
            {sample.problem}
          </Notice>
        ) : (
          <JsonView title={t("Mapped output")} value={sample.output} />
        )}
      </div>
      {request && (
        <details>
          <summary>{t("The first request that would go out")}</summary>
          <JsonView title={request.api} value={request.params} />
        </details>
      )}
    </>
  );
}

interface Props {
  tenant: string | null;
  name?: string;
  /** The latest text that passed its check. */
  text?: string;
}

export function Preview({ tenant, name, text }: Props) {
  const [state, setState] = useState<{ reach?: string; lines?: Line[]; error?: Error }>({});
  const requests = useRef(0);
  const refresh = async () => {
    if (text === undefined) return;
    const own = ++requests.current;
    setState((last) => ({ ...last, reach: reachOf(text) }));
    const outcome = await ask<Line>("POST", `${tenantRoute(tenant)}/preview`, { target: asFile(text, name) }).then(
      ({ items }) => ({ lines: items }),
      (error: Error) => ({ error }),
    );
    if (own === requests.current) setState({ reach: reachOf(text), ...outcome });
  };
  const isLive = text !== undefined && state.reach === reachOf(text);
  useEffect(() => void (isLive && refresh()), [text]);

  const start = (
    <Button icon="play" disabled={text === undefined} onClick={refresh}>
      {t("Read a page")}
    </Button>
  );
  if (state.reach === undefined)
    return (
      <Empty icon="flow" title={t("See it on real records")} action={start}>
        {t("The preview reads one page of the source and follows your edits. It stores and sends nothing.")}
      </Empty>
    );
  return (
    <div class="padded stack">
      {!isLive && (
        <Notice tone="plain" title={t("More than the mapping has changed since this was read.")} action={start} />
      )}
      <Failure error={state.error} retry={refresh} />
      {state.lines ? <Samples lines={state.lines} again={isLive && start} /> : !state.error && <Skeleton />}
    </div>
  );
}
