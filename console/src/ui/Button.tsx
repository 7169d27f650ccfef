import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { Icon, type IconName } from "./Icon";
import { toast, toastError } from "./Toasts";

interface Props {
  children?: ComponentChildren;
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
  look?: "primary" | "danger" | "quiet";
  href?: string;
  isDownload?: boolean;
  submits?: boolean;
  disabled?: boolean;
  isBusy?: boolean;
  /** While a promise from this is pending, further presses do nothing. Its failure is shown. */
  onClick?: () => unknown;
}

export function Button({ children, icon, label, look, href, onClick, ...props }: Props) {
  const [isPending, setPending] = useState(false);
  const isBusy = isPending || props.isBusy;
  const shared = { class: `button ${look ?? ""} ${children ? "" : "square"}`, title: label, "aria-label": label };
  const content = (
    <>
      {isBusy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </>
  );
  const press = (event: Event) => {
    if (isBusy) return event.preventDefault();
    const outcome = onClick?.();
    if (!(outcome instanceof Promise)) return;
    setPending(true);
    void outcome.catch(toastError).finally(() => setPending(false));
  };
  return href ? (
    <a {...shared} href={href} download={props.isDownload ? "" : undefined}>
      {content}
    </a>
  ) : (
    <button
      {...shared}
      type={props.submits ? "submit" : "button"}
      disabled={props.disabled}
      aria-busy={isBusy}
      onClick={press}
    >
      {content}
    </button>
  );
}

export function CopyButton({ text }: { text: () => string }) {
  const copy = () => navigator.clipboard.writeText(text()).then(() => toast(t("Copied.")));
  // Browsers give no clipboard to a page on plain HTTP, other than on loopback.
  return isSecureContext ? <Button icon="copy" look="quiet" label={t("Copy")} onClick={copy} /> : null;
}
