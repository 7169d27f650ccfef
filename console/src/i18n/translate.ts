import { language } from "../lib/preferences";
import { access } from "./chinese/access";
import { common } from "./chinese/common";
import { definitions } from "./chinese/definitions";
import { flows } from "./chinese/flows";
import { syncs } from "./chinese/syncs";
import { tenants } from "./chinese/tenants";

const chinese = { ...access, ...common, ...definitions, ...flows, ...syncs, ...tenants };

/** The English text is the key, so the type-checker finds any that lacks its Chinese. */
export type Phrase = keyof typeof chinese;

/** Fills in `{name}`. "one|many" is chosen between by `n`. */
export function t(phrase: Phrase, values: Record<string, { toString(): string }> = {}): string {
  const [one = "", many = one] = (language.value === "zh" ? chinese[phrase] : phrase).split("|");
  return (String(values.n) === "1" ? one : many).replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
}

/** A word that the server chose, translated if it is known. */
export function word(text: string): string {
  return Object.hasOwn(chinese, text) ? t(text as Phrase) : text;
}
