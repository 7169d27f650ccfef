/* The steps of adding a tenant, ticked off as the server reports them. */

import { type Phrase, t } from "../../i18n/translate";
import type { Exact } from "../../lib/json";
import type { Work } from "../../lib/query";
import { Icon } from "../../ui/Icon";
import { Duration } from "../../ui/Values";

export interface StepRow {
  step: string;
  result: string;
  seconds: Exact;
}

const STEPS: Record<string, Phrase> = {
  database: "Make the role and the database",
  redis: "Make the Redis credentials",
  setup: "Run the template's set-up",
  migrations: "Run the plugins' migrations",
  sync: "Load the directory",
  flows: "Apply the flows",
  app: "Start the application",
};

export function Provisioning({ work: { isRunning, task, reply, error } }: { work: Work<StepRow> }) {
  const ended = reply?.items ?? (task?.result?.items as StepRow[] | undefined) ?? [];
  return (
    <ol class="checklist" aria-label={t("Progress")} aria-live="polite">
      {Object.entries(STEPS).map(([name, phrase], position) => {
        const row = ended.find(({ step }) => step === name);
        const isCurrent = position === ended.length;
        const hasFailed = isCurrent && !!error && !!task;
        return (
          <li key={name} class={row ? "good" : hasFailed ? "bad" : isCurrent && isRunning ? "busy" : "ahead"}>
            {isCurrent && isRunning ? (
              <span class="spinner" />
            ) : (
              <Icon name={row ? "good" : hasFailed ? "alert" : "clock"} />
            )}
            <strong>{t(phrase)}</strong>
            <span class="muted cut">
              {row?.result === "none" ? t("not needed") : (row?.result ?? (isCurrent && isRunning && task?.progress))}
            </span>
            <small class="push">{row && row.result !== "none" && <Duration seconds={row.seconds} />}</small>
          </li>
        );
      })}
    </ol>
  );
}
