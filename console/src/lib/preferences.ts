/* What the user has chosen, kept by the browser. */

import { computed, effect, type Signal, signal } from "@preact/signals";

export function remembered<Value extends string>(storage: Storage, key: string, first: Value): Signal<Value> {
  const choice = signal((storage.getItem(`tenon.${key}`) as Value | null) ?? first);
  effect(() => {
    if (choice.value === first) storage.removeItem(`tenon.${key}`);
    else storage.setItem(`tenon.${key}`, choice.value);
  });
  return choice;
}

export const language = remembered<"en" | "zh">(
  localStorage,
  "language",
  navigator.language.startsWith("zh") ? "zh" : "en",
);
export const locale = computed(() => (language.value === "zh" ? "zh-CN" : "en"));

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
export const theme = remembered<"light" | "dark">(localStorage, "theme", darkSystem.matches ? "dark" : "light");

effect(() => {
  document.documentElement.lang = locale.value;
  document.documentElement.dataset.theme = theme.value;
});
