import type { ComponentChildren } from "preact";
import { t } from "../i18n/translate";
import { ask, hasLapsed, only, type Session, session } from "../lib/api";
import { place } from "../lib/router";
import { Dialog } from "../ui/Dialog";
import { Field, type Fields, Form } from "../ui/Form";
import { confirmedPassword, NewPassword } from "../ui/Password";
import { Appearance } from "./Appearance";

export function Gate({ title, about, children }: { title: string; about?: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <div class="card padded stack">
        <img src="icon.svg" alt="" width={36} height={36} />
        <div>
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {children}
      </div>
      <div class="row">
        <Appearance />
      </div>
    </main>
  );
}

async function signIn(route: string, fields: Fields): Promise<void> {
  session.value = only(await ask<Session>("POST", route, fields));
  hasLapsed.value = false;
}

function Credentials({ user }: { user?: string }) {
  return (
    <Form action={t("Sign in")} onSubmit={(fields) => signIn("/session", fields)}>
      <Field
        label={t("User name")}
        name="name"
        defaultValue={user}
        readOnly={!!user}
        required
        autofocus
        autocomplete="username"
      />
      <Field label={t("Password")} name="password" type="password" required autocomplete="current-password" />
    </Form>
  );
}

export function SignIn() {
  return (
    <Gate title={t("Sign in to tenon")}>
      <Credentials />
    </Gate>
  );
}

export function SignInAgain() {
  return (
    <Dialog title={t("Your session has ended")} onClose={() => location.reload()}>
      <p class="muted">{t("Sign in again to go on where you were.")}</p>
      <Credentials user={session.value?.user} />
    </Dialog>
  );
}

export function SetUp() {
  const [first, second] = place.value.parts;
  const code = first === "setup" ? second : undefined;
  const create = async (fields: Fields) => {
    await signIn("/setup", { code: code ?? fields.code, name: fields.name, password: confirmedPassword(fields) });
    location.replace("#/");
  };
  return (
    <Gate title={t("Welcome to tenon")} about={t("Create the first administrator.")}>
      <Form action={t("Create and sign in")} onSubmit={create}>
        {!code && (
          <Field
            label={t("Set-up code")}
            help={t("It ends the link that tenon serve printed when it started.")}
            name="code"
            required
          />
        )}
        <Field label={t("User name")} name="name" required autofocus autocomplete="username" />
        <NewPassword />
      </Form>
    </Gate>
  );
}
