import { useMemo } from "preact/hooks";
import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { count, duration, roughly } from "../../lib/format";
import type { Exact } from "../../lib/json";
import { remembered } from "../../lib/preferences";
import { useQuery } from "../../lib/query";
import { Chart } from "../../ui/Chart";
import { Segments } from "../../ui/Filters";
import { Failure } from "../../ui/States";

type Measure = "read" | "delivered" | "errors" | "lag";
type Series = Record<Measure, (Exact | null)[]> & { time: Exact[] };

const span = remembered<string>(sessionStorage, "span", "1h");

const SAMPLING = 5000;
const FEWEST_POINTS = 12;

interface Props {
  kind: "flow" | "sync";
  title: string;
  tenant?: string;
  name?: string;
}

/** Starts at the first sample, so that a young server's lines are not squeezed into a corner. */
function plotted(series?: Series): Record<Measure, (number | null)[]> & { time: number[] } {
  const { time = [], read = [], delivered = [], errors = [], lag = [] } = series ?? {};
  const first = Math.max(Math.min(errors.findIndex(Boolean), time.length - FEWEST_POINTS), 0);
  const numbers = (values: (Exact | null)[]) => values.slice(first).map((value) => value?.rounded ?? null);
  return {
    time: time.slice(first).map((at) => at.rounded),
    read: numbers(read),
    delivered: numbers(delivered),
    errors: numbers(errors),
    lag: numbers(lag),
  };
}

export function Trends({ kind, title, tenant, name }: Props) {
  const { reply, error, reload } = useQuery<Series>(
    `${tenantRoute(tenant)}/series`,
    { kind, name, span: span.value },
    SAMPLING,
  );
  const { time, read, delivered, errors, lag } = useMemo(() => plotted(reply?.items[0]), [reply]);
  const isFlow = kind === "flow";
  return (
    <section class="stack" aria-label={title}>
      <div class="row between">
        <h2>{title}</h2>
        <Segments
          label={t("Time span")}
          options={[
            ["1h", t("1 hour")],
            ["24h", t("24 hours")],
          ]}
          value={span.value}
          onChange={(value) => (span.value = value)}
        />
      </div>
      <Failure error={error} retry={reload} />
      <div class="grid">
        <Chart
          title={t("Throughput")}
          times={time}
          format={(value) => t("{n}/s", { n: roughly(value) })}
          lines={[
            { label: isFlow ? t("read") : t("published"), tone: "busy", values: read },
            { label: isFlow ? t("delivered") : t("applied"), tone: "good", values: delivered },
          ]}
        />
        <Chart
          title={t("Lag")}
          times={time}
          format={duration}
          lines={[{ label: t("at most"), tone: "warn", values: lag }]}
        />
        <Chart
          title={t("Errors")}
          times={time}
          format={count}
          isCount
          lines={[{ label: t("need attention"), tone: "bad", values: errors }]}
        />
      </div>
    </section>
  );
}
