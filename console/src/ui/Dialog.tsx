/* Native modal dialogs, which trap the focus, close on Escape and give the focus back. */

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../i18n/translate";
import { Button } from "./Button";
import { type Fields, Form } from "./Form";

interface Props {
  title: string;
  look?: "drawer" | "wide" | "palette";
  /** Shown beside the title. */
  aside?: ComponentChildren;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, look, aside, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:not([type=radio], [type=checkbox]), select, textarea")?.focus();
    return () => element?.close();
  }, []);
  // A stray click must not throw away what was typed into a form.
  const closesOutside = look === "drawer" || look === "palette";
  return (
    <dialog
      ref={dialog}
      class={look}
      aria-labelledby={heading}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
      onMouseDown={(event) => closesOutside && event.target === dialog.current && onClose()}
    >
      <header>
        <h2 id={heading}>{title}</h2>
        {aside}
        <Button icon="close" look="quiet" label={t("Close")} onClick={onClose} />
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface Question {
  title: string;
  body: ComponentChildren;
  look?: "wide";
  /** The button's text. With none, the dialog only tells. */
  action?: string;
  isDangerous?: boolean;
  /** The dialog stays, with the error, if this fails. */
  run?: (fields: Fields) => Promise<unknown>;
}

const question = signal<Question | null>(null);
let questionsAsked = 0;

export function prompt(next: Question): void {
  questionsAsked++;
  question.value = next;
}

export function dismissPrompt(): void {
  question.value = null;
}

export function Prompt() {
  const asked = question.value;
  if (!asked) return null;
  const submit = async (fields: Fields) => {
    await asked.run?.(fields);
    if (question.value === asked) dismissPrompt();
  };
  return (
    <Dialog key={questionsAsked} title={asked.title} look={asked.look} onClose={dismissPrompt}>
      <Form
        action={asked.action ?? t("Done")}
        isDangerous={asked.isDangerous}
        onSubmit={submit}
        onCancel={asked.action ? dismissPrompt : undefined}
      >
        {asked.body}
      </Form>
    </Dialog>
  );
}
