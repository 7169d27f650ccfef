import { useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { isFlow, type StatusRow } from "../../lib/rows";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import type { TenantRow } from "../tenants/shared";
import { concernsOf } from "./concerns";

const FIRST_CONCERNS = 6;

/** The answer to "is anything wrong?". */
export function Verdict({ rows, tenants }: { rows: StatusRow[]; tenants: TenantRow[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const concerns = concernsOf(rows, tenants);
  const tone = concerns[0]?.tone ?? "good";
  return (
    <section class="card verdict" aria-label={t("Health")}>
      <header>
        <span class={`tile ${tone}`}>
          <Icon name={concerns.length ? "alert" : "good"} />
        </span>
        <div>
          <h2>
            {concerns.length
              ? t("{n} thing needs attention|{n} things need attention", { n: concerns.length })
              : t("All is well")}
          </h2>
          <p class="muted">
            {concerns.length
              ? t("Open one to see its cause and mend it.")
              : t("No record has failed, and no sync is behind.")}
          </p>
        </div>
      </header>
      {concerns.slice(0, showsAll ? undefined : FIRST_CONCERNS).map((concern) => (
        <a key={concern.where + concern.title} class="concern" href={concern.href}>
          <i class={`dot ${concern.tone}`} />
          <strong>{concern.title}</strong>
          <span class="muted">{concern.detail}</span>
          <span>{concern.where}</span>
          <Icon name="right" />
        </a>
      ))}
      {!showsAll && concerns.length > FIRST_CONCERNS && (
        <footer>
          <Button onClick={() => setShowsAll(true)}>{t("Show more")}</Button>
        </footer>
      )}
    </section>
  );
}

/** One word for a flow, a sync or a tenant. */
export function HealthBadge({ rows }: { rows: StatusRow[] }) {
  const [worst] = concernsOf(rows);
  const isPaused = rows.length > 0 && rows.every((row) => isFlow(row) && row.paused);
  return (
    <span class="row">
      {worst && (
        <Badge tone={worst.tone} title={worst.title}>
          {worst.detail ? t("Failing") : t("Needs attention")}
        </Badge>
      )}
      {isPaused ? <Badge>{t("Paused")}</Badge> : !worst && <Badge tone="good">{t("Healthy")}</Badge>}
    </span>
  );
}
