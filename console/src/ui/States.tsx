/* What stands in for content: while it loads, when it fails, and when there is none. */

import type { ComponentChildren } from "preact";
import { t } from "../i18n/translate";
import { ApiError, ask, path, type Reply } from "../lib/api";
import type { Loaded, Work } from "../lib/query";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

interface NoticeProps {
  tone: Tone;
  title: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export function Notice({ tone, title, children, action }: NoticeProps) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone === "good" ? "good" : "alert"} />
      <div>
        <strong>{title}</strong>
        {children && <p>{children}</p>}
      </div>
      {action}
    </div>
  );
}

export function Failure({ error, retry }: { error?: Error; retry?: () => void }) {
  if (!error) return null;
  return (
    <Notice tone="bad" title={error.message} action={retry && <Button onClick={retry}>{t("Try again")}</Button>}>
      {error instanceof ApiError && error.hint}
    </Notice>
  );
}

function Truncation({ reply }: { reply?: Reply<unknown> }) {
  return reply?.truncated ? (
    <Notice tone="warn" title={t("This list is too long to show whole. The command line prints all of it.")} />
  ) : null;
}

export function Warnings({ reply }: { reply?: Reply<unknown> }) {
  return (
    <>
      <Truncation reply={reply} />
      {reply?.messages
        .filter(({ level }) => level !== "info")
        .map(({ level, text, hint }) => (
          <Notice key={text} tone={level === "error" ? "bad" : "warn"} title={text}>
            {hint}
          </Notice>
        ))}
    </>
  );
}

interface EmptyProps {
  icon?: IconName;
  title: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export function Empty({ icon = "inbox", title, children, action }: EmptyProps) {
  return (
    <div class="empty">
      <span class={icon === "good" ? "tile good" : "tile"}>
        <Icon name={icon} />
      </span>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Skeleton() {
  return (
    <div class="skeleton" role="progressbar" aria-label={t("Loading")}>
      <i />
      <i />
      <i />
    </div>
  );
}

interface LoadProps<Row> {
  from: Loaded<Row>;
  children: (rows: Row[], reply: Reply<Row>) => ComponentChildren;
}

/** When a refresh fails, the last rows stay, under the error. */
export function Load<Row>({ from: { reply, error, reload }, children }: LoadProps<Row>) {
  return (
    <>
      <Failure error={error} retry={reload} />
      <Truncation reply={reply} />
      {reply ? children(reply.items, reply) : !error && <Skeleton />}
    </>
  );
}

export function Progress({ work: { isRunning, task, error, reply } }: { work: Work<unknown> }) {
  if (!isRunning)
    return (
      <>
        <Failure error={error} />
        <Warnings reply={reply} />
      </>
    );
  return (
    <div class="notice busy" role="status">
      <span class="spinner" />
      <div>{task?.progress ?? t("Working…")}</div>
      {task && <Button onClick={() => ask("DELETE", path`/tasks/${task.id}`)}>{t("Cancel")}</Button>}
    </div>
  );
}
