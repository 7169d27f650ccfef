/* Edits that are not applied yet. They outlive a visit to another screen, but stay out of the
 * browser's storage, since a password may have been typed into one. */

import { signal } from "@preact/signals";

export interface Draft {
  text: string;
  /** The version that it was made from. */
  base: number;
}

export const drafts = signal<ReadonlyMap<string, Draft>>(new Map());

export function setDraft(key: string, draft: Draft | null): void {
  const next = new Map(drafts.value);
  if (draft) next.set(key, draft);
  else next.delete(key);
  drafts.value = next;
}

addEventListener("beforeunload", (event) => drafts.value.size > 0 && event.preventDefault());

export function asFile(text: string, name = "editor"): { name: string; text: string } {
  return { name: `${name}.yaml`, text };
}
