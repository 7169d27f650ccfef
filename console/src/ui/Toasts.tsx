import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../i18n/translate";
import { ApiError } from "../lib/api";
import { Icon } from "./Icon";

interface Toast {
  text: string;
  hint?: string;
  isError?: boolean;
}

const toasts = signal<Toast[]>([]);

function dismiss(gone: Toast): void {
  toasts.value = toasts.value.filter((other) => other !== gone);
}

function show(next: Toast): void {
  toasts.value = [...toasts.value.slice(-2), next];
  setTimeout(() => dismiss(next), next.isError ? 15_000 : 5000);
}

export function toast(text: string): void {
  show({ text });
}

export function toastError(error: Error): void {
  show({ text: error.message, hint: error instanceof ApiError ? error.hint : undefined, isError: true });
}

export function Toasts() {
  const stack = useRef<HTMLDivElement>(null);
  // Shown anew each time, so as to lie above a dialog that has opened since.
  useEffect(() => {
    stack.current?.togglePopover(false);
    stack.current?.togglePopover(true);
  }, [toasts.value]);
  return (
    <div ref={stack} class="toasts" popover="manual" role="status">
      {toasts.value.map((each) => (
        <div key={each} class={`toast ${each.isError ? "bad" : "good"}`}>
          <Icon name={each.isError ? "alert" : "good"} />
          <div>
            {each.text}
            {each.hint && <p class="muted">{each.hint}</p>}
          </div>
          <button type="button" class="button quiet square" aria-label={t("Close")} onClick={() => dismiss(each)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
