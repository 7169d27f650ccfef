import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { ApiError, apiUrl, get, hasLapsed, only, type Session, session } from "../lib/api";
import { place } from "../lib/router";
import { Button } from "../ui/Button";
import { dismissPrompt, Prompt } from "../ui/Dialog";
import { Failure, Skeleton } from "../ui/States";
import { Toasts } from "../ui/Toasts";
import { Palette } from "./Palette";
import { Screen } from "./routes";
import { Sidebar } from "./Sidebar";
import { Gate, SetUp, SignIn, SignInAgain } from "./SignIn";

/** A fault in one screen leaves the rest of the console usable. */
function GuardedScreen() {
  const [error, reset] = useErrorBoundary() as [Error | undefined, () => void];
  useEffect(reset, [place.value]);
  return error ? <Failure error={error} retry={reset} /> : <Screen />;
}

function focusSearch(event: KeyboardEvent): void {
  const isTyping = event
    .composedPath()
    .some((node) => (node as Element).matches?.("input:not([type=checkbox]), textarea, select, [contenteditable]"));
  const box = document.querySelector<HTMLElement>("main input[type=search]");
  if (event.key !== "/" || isTyping || !box) return;
  event.preventDefault();
  box.focus();
}

function Workspace() {
  const main = useRef<HTMLElement>(null);
  const [isMenuOpen, setMenuOpen] = useState(false);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useEffect(() => {
    dismissPrompt();
    setMenuOpen(false);
    scrollTo(0, 0);
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [place.value.parts.slice(0, 3).join("/")]);
  return (
    <div class={isMenuOpen ? "workspace with-menu" : "workspace"}>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        {t("Skip to content")}
      </button>
      <div class="topbar">
        <Button icon="menu" look="quiet" label={t("Menu")} onClick={() => setMenuOpen(!isMenuOpen)} />
        tenon
      </div>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        <GuardedScreen />
      </main>
      <Palette />
      <Prompt />
      {hasLapsed.value && <SignInAgain />}
    </div>
  );
}

function Entrance() {
  const [refusal, setRefusal] = useState<Error>();
  const enter = () =>
    void get<Session>(apiUrl("/session"))
      .then((reply) => (session.value = only(reply)))
      .catch(setRefusal);
  useEffect(enter, []);
  const code = refusal instanceof ApiError && refusal.code;
  if (code === "setup_needed") return <SetUp />;
  if (code === "unauthenticated") return <SignIn />;
  return <Gate title="tenon">{refusal ? <Failure error={refusal} retry={enter} /> : <Skeleton />}</Gate>;
}

export function App() {
  return (
    <>
      {session.value ? <Workspace /> : <Entrance />}
      <Toasts />
    </>
  );
}
