import { t } from "../i18n/translate";
import { Button } from "./Button";
import { prompt } from "./Dialog";
import { Field, type Fields } from "./Form";
import { toast } from "./Toasts";

export function NewPassword({ shortest = 10 }: { shortest?: number }) {
  const shared = { type: "password", required: true, autocomplete: "new-password" };
  return (
    <>
      <Field
        label={t("New password")}
        help={t("At least {n} characters.", { n: shortest })}
        name="password"
        minLength={shortest}
        {...shared}
      />
      <Field label={t("Repeat the password")} name="repeated" {...shared} />
    </>
  );
}

export function confirmedPassword({ password, repeated }: Fields): string | undefined {
  if (password !== repeated) throw new Error(t("The two passwords differ."));
  return password;
}

export function PasswordButton({
  name,
  shortest,
  save,
}: {
  name: string;
  shortest?: number;
  save: (password?: string) => Promise<unknown>;
}) {
  const title = t("Set the password of {name}", { name });
  const open = () =>
    prompt({
      title,
      action: t("Change password"),
      body: <NewPassword shortest={shortest} />,
      run: (fields) => save(confirmedPassword(fields)).then(() => toast(t("The password is changed."))),
    });
  return <Button icon="key" look="quiet" label={title} onClick={open} />;
}
