/* Retry, skip and resolve. Each says first what it will do, and to which records. */

import type { ComponentChildren } from "preact";
import { type Phrase, t } from "../../i18n/translate";
import { may } from "../../lib/access";
import { change } from "../../lib/api";
import { count } from "../../lib/format";
import type { Exact } from "../../lib/json";
import type { FlowRow, RecordStatus } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { Choice } from "../../ui/Form";
import { Notice } from "../../ui/States";
import { toast } from "../../ui/Toasts";
import { flowRoute } from "./shared";

export interface Selection {
  /** The server's way to name the records. */
  parameters: object;
  /** The user's. */
  description: ComponentChildren;
  statuses: RecordStatus[];
}

interface Props {
  flow: FlowRow;
  selection: Selection;
  onDone?: () => void;
}

interface Remedy {
  route: "retry" | "skip" | "resolve";
  title: Phrase;
  done: Phrase;
  body: ComponentChildren;
  isDangerous?: boolean;
  extra?: object;
}

function confirm({ flow, selection, onDone }: Props, { route, title, done, body, isDangerous, extra }: Remedy): void {
  prompt({
    title: t(title),
    action: t(title),
    isDangerous,
    body: (
      <>
        <div class="subject">{selection.description}</div>
        {body}
      </>
    ),
    run: async (fields) => {
      const parameters = { ...selection.parameters, ...extra, ...fields };
      const { items } = await change<{ records: Exact; left_alone: Exact }>(
        "POST",
        `${flowRoute(flow)}/${route}`,
        parameters,
      );
      const [{ records = 0, left_alone = 0 } = {}] = items;
      const rest = String(left_alone) === "0" ? "" : ` ${t("{n} left alone.", { n: count(left_alone) })}`;
      toast(t(done, { n: count(records) }) + rest);
      onDone?.();
    },
  });
}

function retry(props: Props): void {
  const { statuses } = props.selection;
  const isResend = statuses.some((status) => status === "FINISHED" || status === "REPEAT");
  const isInTarget = isResend || statuses.includes("CHANGED");
  confirm(props, {
    route: "retry",
    title: isResend ? "Send again" : "Retry",
    done: "{n} record will be tried again.|{n} records will be tried again.",
    isDangerous: isInTarget,
    extra: { resend: isResend },
    body: (
      <>
        <p>{t("The records are filtered and mapped with the current definition, and sent.")}</p>
        {isInTarget && (
          <>
            <Notice tone="warn" title={t("The target already has these records")}>
              {t("Unless it recognises them, it will hold them twice.")}
            </Notice>
            <Choice label={t("I understand, and want them sent")} required />
          </>
        )}
      </>
    ),
  });
}

function skip(props: Props): void {
  confirm(props, {
    route: "skip",
    title: "Skip",
    done: "{n} record was skipped.|{n} records were skipped.",
    body: <p>{t("The records are set aside and not sent, even if the source changes them, until you retry them.")}</p>,
  });
}

function resolve(props: Props): void {
  const answer = { type: "radio", name: "as", required: true };
  confirm(props, {
    route: "resolve",
    title: "Resolve",
    done: "{n} record was resolved.|{n} records were resolved.",
    body: (
      <>
        <p>{t("The request left, but no answer came. Look in the target, and say what you found.")}</p>
        <Choice
          {...answer}
          value="delivered"
          label={t("The target has them")}
          help={t("They count as delivered, and are not sent again.")}
        />
        <Choice
          {...answer}
          value="not-delivered"
          label={t("The target does not have them")}
          help={t("They are sent again.")}
        />
      </>
    ),
  });
}

const RETRIED: RecordStatus[] = ["ERROR", "CHANGED", "CONTINUE", "UN_HANDLE", "AWAIT"];
const DELIVERED: RecordStatus[] = ["FINISHED", "REPEAT"];
const SKIPPED: RecordStatus[] = ["ERROR", "CHANGED", "AWAIT"];

/** Offers what suits every one of the selected records. */
export function Remedies(props: Props) {
  const suits = (allowed: RecordStatus[]) => props.selection.statuses.every((status) => allowed.includes(status));
  if (!may("operator")) return null;
  return (
    <>
      {(suits(RETRIED) || suits(DELIVERED)) && (
        <Button icon="retry" onClick={() => retry(props)}>
          {suits(RETRIED) ? t("Retry") : t("Send again")}
        </Button>
      )}
      {suits(SKIPPED) && (
        <Button icon="skip" onClick={() => skip(props)}>
          {t("Skip")}
        </Button>
      )}
      {suits(["UNKNOWN"]) && (
        <Button icon="check" onClick={() => resolve(props)}>
          {t("Resolve")}
        </Button>
      )}
      {![RETRIED, DELIVERED, ["UNKNOWN" as const], ["QUEUE" as const]].some(suits) && (
        <span class="muted">{t("No one action suits all of these statuses.")}</span>
      )}
    </>
  );
}
