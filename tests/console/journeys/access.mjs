import assert from "node:assert/strict";
import { apply, choose, confirm, dialog, fill, follow, gone, open, press, retype, row, see, signIn } from "./steps.mjs";

export async function setUp(page, { link, name, password }) {
  await page.goto(link);
  await fill(page, { "User name": name, "New password": password, "Repeat the password": `${password}!` });
  await press(page, "Create and sign in");
  await see(page, "The two passwords differ.");
  await fill(page, { "Repeat the password": password });
  await press(page, "Create and sign in");
  await see(page, "Nothing is running yet");
  assert.ok(page.url().endsWith("/#/"));

  await press(page, "Sign out");
  await signIn(page, { name, password: "not the password" });
  await page.getByRole("alert").waitFor();
  await signIn(page, { name, password });
  await press(page, "中文");
  await press(page, "深色主题");
  await page.reload();
  await see(page, "还没有任何任务在运行");
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
}

export async function administer(page, { user, secret }) {
  await open(page, "users");
  await press(page, "New user");
  await choose(dialog(page), "Tenant", "acme");
  await confirm(page, "Create", {
    "User name": user.name,
    "New password": user.password,
    "Repeat the password": user.password,
  });
  await see(row(page, user.name), "viewer");

  await follow(page, "Secrets");
  await press(page, "New secret");
  await choose(dialog(page), "Tenant", "acme");
  await confirm(page, "Save", { Name: "erp", Value: `${secret}\n` });
  await see(page, "{{ secret.erp }}");

  await follow(page, "Connections");
  await press(row(page, "erp"), "Test");
  await see(page, "erp answers.");

  await follow(page, "Alerts");
  await press(row(page, "on-call"), "Send a test");
  await see(page, "A test message went through bot.");

  await follow(page, "Tokens");
  await press(page, "New token");
  await fill(page, { Label: "monitoring" });
  await press(page, "Create");
  const token = await dialog(page).locator("code").innerText();
  await confirm(page, "Done");
  await see(row(page, "monitoring"), "viewer");

  await follow(page, "Audit trail");
  await see(row(page, "secret set"), "erp");
  const trail = await page.getByRole("table").innerText();
  for (const hidden of [secret, token, user.password]) assert.ok(!trail.includes(hidden));
  return token;
}

export async function lookAround(page) {
  await open(page, "flows");
  await follow(page.getByRole("table"), "orders");
  await see(page.getByRole("table"), "Failed");
  const labels = (role) => page.getByRole(role).allInnerTexts();
  const seen = { links: await labels("link"), buttons: await labels("button"), checkboxes: await labels("checkbox") };
  await open(page, "flows/globex/orders");
  await page.getByRole("alert").waitFor();
  await open(page, "users");
  await see(page, "There is no such page");
  return seen;
}

export async function outliveTheSession(page, { password }) {
  await open(page, "definitions/flow/orders?tenant=acme");
  await retype(page, "1h", "2h");
  await see(page, "Valid");
  await page.context().clearCookies();
  await press(page, "Review and apply");
  await see(page, "Your session has ended");
  await confirm(page, "Sign in", { Password: password });
  await apply(page);
  await gone(page.getByText("Not applied"));
}
