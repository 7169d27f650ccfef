import { t } from "../i18n/translate";
import type { Exact } from "./json";
import { locale } from "./preferences";

export function total(counts: (Exact | undefined)[]): number {
  return counts.reduce((sum, count) => sum + (count?.rounded ?? 0), 0);
}

export function count(value: Exact | number): string {
  return Number(String(value)).toLocaleString("en");
}

/** For axes and rates, where three digits are enough. */
export function roughly(value: number): string {
  return value.toLocaleString(locale.value, { notation: "compact", maximumSignificantDigits: 3 });
}

export function duration(value: Exact | number): string {
  const seconds = Number(String(value));
  const about = (size: number) => (size < 10 ? Math.round(size * 10) / 10 : Math.round(size));
  if (seconds > 0 && seconds < 1) return t("{n} ms", { n: about(seconds * 1000) });
  if (seconds < 90) return t("{n} s", { n: about(seconds) });
  if (seconds < 5400) return t("{n} min", { n: about(seconds / 60) });
  if (seconds < 172_800) return t("{n} h", { n: about(seconds / 3600) });
  return t("{n} d", { n: about(seconds / 86_400) });
}

/** 2026-03-01 14:05:09, in the browser's time zone. */
export function timestamp(seconds: number): string {
  const moment = new Date(seconds * 1000);
  const local = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", " ");
}

export function ago(seconds: number): string {
  const age = Math.round(Date.now() / 1000 - seconds);
  return age < 5 ? t("just now") : t("{time} ago", { time: duration(age) });
}
