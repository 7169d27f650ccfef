import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { t } from "../i18n/translate";
import { timestamp } from "../lib/format";
import { locale, theme } from "../lib/preferences";
import type { Tone } from "./Badge";

export interface Line {
  label: string;
  tone: Tone;
  values: (number | null)[];
}

interface Props {
  title: string;
  times: number[];
  lines: Line[];
  format: (value: number) => string;
  /** Counts change in whole steps. */
  isCount?: boolean;
}

const HEIGHT = 150;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((size) => [size, 2 * size, 5 * size]);

/** A canvas cannot read the style sheet's variables itself. */
function colour(element: HTMLElement, name: string): string {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color;
}

function optionsFor(
  element: HTMLElement,
  { lines, format, isCount }: Props,
  onCursor: (plot: uPlot) => void,
): uPlot.Options {
  const axis = {
    stroke: colour(element, "muted"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const clock = (seconds: number, step: number) => timestamp(seconds).slice(11, step < 60 ? 19 : 16);
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.15, 1)] } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 56,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => clock(tick, step)),
      },
      {
        ...axis,
        size: 56,
        grid: { stroke: colour(element, "line"), width: 1 },
        values: (_plot, ticks) => ticks.map(format),
        ...(isCount && { incrs: WHOLE_STEPS }),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }) => {
        const stroke = colour(element, `${tone}-mark`);
        return {
          stroke,
          fill: stroke.replace("rgb", "rgba").replace(")", ", 0.09)"),
          width: 1.75,
          points: { show: false },
          ...(isCount && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
        };
      }),
    ],
    hooks: { setCursor: [onCursor] },
  };
}

export function Chart(props: Props) {
  const { title, times, lines, format } = props;
  const frame = useRef<HTMLDivElement>(null);
  const tip = useRef<HTMLOutputElement>(null);
  const plot = useRef<uPlot>();
  const data: uPlot.AlignedData = [times, ...lines.map(({ values }) => values)];
  const shown = (value?: number | null) => (typeof value === "number" ? format(value) : "–");

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const describe = ({ cursor: { idx }, data: [at, ...series] }: uPlot) => {
      if (!tip.current) return;
      tip.current.textContent =
        typeof idx === "number"
          ? [timestamp(at[idx] ?? 0).slice(11), ...series.map((values) => shown(values[idx]))].join("  ·  ")
          : "";
    };
    const made = (plot.current = new uPlot(optionsFor(element, props, describe), data, element));
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [theme.value, locale.value]);
  useLayoutEffect(() => plot.current?.setData(data), [times]);

  const hasSamples = lines.some(({ values }) => values.filter((value) => value !== null).length > 1);
  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>
        <h2>{title}</h2>
        <output ref={tip} aria-hidden="true" />
      </figcaption>
      <div class="legend">
        {lines.map(({ label, tone, values }) => (
          <span key={label} class={tone}>
            <strong>{shown(values.findLast((value) => value !== null))}</strong>
            <i />
            {label}
          </span>
        ))}
      </div>
      <div ref={frame} class={hasSamples ? "plot" : "plot waits"} />
      {!hasSamples && <p class="faint">{t("No samples yet")}</p>}
    </figure>
  );
}
