import { t, word } from "../i18n/translate";
import { chosenTenant, scope } from "../lib/access";
import { ask, session } from "../lib/api";
import { go, place } from "../lib/router";
import { TenantSelect } from "../screens/admin/TenantField";
import { Button } from "../ui/Button";
import { prompt } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Icon } from "../ui/Icon";
import { confirmedPassword, NewPassword } from "../ui/Password";
import { toast } from "../ui/Toasts";
import { Appearance } from "./Appearance";
import { isPaletteOpen } from "./Palette";
import { currentSection, openSections } from "./routes";

function chooseTenant(name: string): void {
  chosenTenant.value = name;
  // What is open may be another tenant's.
  if (place.value.parts.length > 1) go(`#/${currentSection()}`);
}

function changePassword(): void {
  prompt({
    title: t("Change your password"),
    action: t("Change password"),
    body: (
      <>
        <Field label={t("Current password")} name="current" type="password" required autocomplete="current-password" />
        <NewPassword />
      </>
    ),
    run: async (fields) => {
      await ask("PUT", "/session/password", { current: fields.current, password: confirmedPassword(fields) });
      toast(t("The password is changed."));
    },
  });
}

async function signOut(): Promise<void> {
  await ask("DELETE", "/session");
  // Nothing of this user's stays in memory for the next.
  location.reload();
}

export function Sidebar() {
  const sections = openSections();
  const { user = "", role = "", version } = session.value ?? {};
  return (
    <aside class="sidebar">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width={24} height={24} />
        tenon
        <small>{version}</small>
      </a>
      <TenantSelect value={scope.value} allowsAll onChange={chooseTenant} />
      <button type="button" class="entry" onClick={() => (isPaletteOpen.value = true)}>
        <Icon name="search" />
        {t("Go to…")}
        <kbd>{navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}</kbd>
      </button>
      <nav aria-label={t("Main")}>
        {sections.map(({ name, title, icon, group }, position) => (
          <div key={name}>
            {group && group !== sections[position - 1]?.group && <h2>{t(group)}</h2>}
            <a class="entry" href={`#/${name}`} aria-current={name === currentSection() ? "page" : undefined}>
              <Icon name={icon} />
              {t(title)}
            </a>
          </div>
        ))}
      </nav>
      <div class="row">
        <Appearance />
      </div>
      <div class="account">
        <span class="avatar" aria-hidden="true">
          {[...user][0]?.toUpperCase()}
        </span>
        <div>
          <strong>{user}</strong>
          <small>{word(role)}</small>
        </div>
        <Button icon="key" look="quiet" label={t("Change your password")} onClick={changePassword} />
        <Button icon="leave" look="quiet" label={t("Sign out")} onClick={signOut} />
      </div>
    </aside>
  );
}
