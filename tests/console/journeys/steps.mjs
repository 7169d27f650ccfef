// What a user does, by what the user sees. Each step waits for its control or text.

export const open = (page, place) => page.goto(`/#/${place}`);
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name }).first().click();
export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const row = (scope, text) => scope.getByRole("row").filter({ hasText: text });
export const gone = (locator) => locator.waitFor({ state: "detached" });
export const dialog = (page) => page.getByRole("dialog").last();
export const choose = (scope, label, option) =>
  scope.getByLabel(label, { exact: true }).selectOption({ label: option });
export const json = (scope, title) => scope.getByRole("figure", { name: title }).locator("pre");

export async function fill(scope, fields) {
  for (const [label, text] of Object.entries(fields)) await scope.getByLabel(label, { exact: true }).fill(text);
}

/** Fills in the topmost dialog, presses its button, and waits for it to close. */
export async function confirm(page, action, fields = {}) {
  const asking = page.locator("dialog:not(.drawer)");
  await fill(asking, fields);
  await press(asking, action);
  await gone(asking);
}

export async function signIn(page, { name, password }) {
  await fill(page, { "User name": name, Password: password });
  await page.keyboard.press("Enter");
}

/** Puts the editor's cursor at the end of the line that holds `text`, and returns that line. */
export async function goToLine(page, text) {
  const line = page.getByRole("textbox", { name: "Definition" }).locator(".cm-line", { hasText: text }).first();
  await line.click();
  await page.keyboard.press("End");
  return line.innerText();
}

/** Types a line of the editor again, with `replacement` in place of `text`. */
export async function retype(page, text, replacement) {
  const line = await goToLine(page, text);
  await page.keyboard.press("Shift+Home");
  await page.keyboard.insertText(line.trim().replace(text, replacement));
}

export async function apply(page) {
  await press(page, "Review and apply");
  await confirm(page, "Apply");
}
