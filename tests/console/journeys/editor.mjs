import assert from "node:assert/strict";
import { apply, choose, confirm, dialog, follow, goToLine, json, open, press, retype, row, see } from "./steps.mjs";

export async function edit(page) {
  await open(page, "definitions/flow/orders?tenant=default");
  await press(page, "Read a page");
  await see(json(page, "Mapped output"), '"a-1"');
  await retype(page, "code }}'", "code | upper }}'");
  await see(json(page, "Mapped output"), '"A-1"');

  await goToLine(page, "/save");
  await page.keyboard.press("Enter");
  await page.keyboard.type("idem");
  await page.getByRole("option", { name: "idempotent" }).click();
  await page.keyboard.type("maybe");
  const verdict = await page.getByText(/Line \d+ is wrong/).innerText();
  await see(page.getByRole("textbox", { name: "Definition" }), "true or false");
  await retype(page, "maybe", "true");

  await retype(page, "/orders", "/half-typed");
  await see(page, "Valid");
  await see(page, "More than the mapping has changed");
  await retype(page, "/half-typed", "/orders");

  await follow(page, "Overview");
  await page.goBack();
  await press(page, "Review and apply");
  await see(row(dialog(page), "target.http.idempotent"), "true");
  await confirm(page, "Apply");

  await press(page, "History");
  await see(page, "against version 1");
  await page.getByRole("combobox", { name: "Version" }).selectOption({ index: 1 });
  await press(page, "Put into the editor");
  await apply(page);
  await see(page, "Version 3 of orders is applied.");
  return verdict;
}

export async function moveTheTarget(page, { from, to }) {
  await open(page, "definitions/flow/orders?tenant=default");
  await retype(page, from, to);
  await press(page, "Review and apply");
  await press(dialog(page), "Apply");
  assert.ok(await page.getByLabel("Keep the records").and(page.locator(":invalid")).isVisible());
  await page.getByLabel("Keep the records").check();
  await confirm(page, "Apply");
}

export async function collide(page) {
  const other = await page.context().newPage();
  for (const [tab, schedule] of [
    [page, "2h"],
    [other, "3h"],
  ]) {
    await open(tab, "definitions/flow/orders?tenant=default");
    await retype(tab, "1h", schedule);
  }
  await apply(other);
  await press(page, "Review and apply");
  await press(dialog(page), "Apply");
  await dialog(page).getByRole("alert").waitFor();
  await press(dialog(page), "Cancel");
  await see(page, "Someone has applied version");
}

export async function tryEachStarter(page, { kinds }) {
  for (const kind of kinds) {
    await open(page, "definitions");
    await press(page, "New definition");
    await choose(page, "Kind", kind);
    await confirm(page, "Continue");
    await see(page, /^Valid$/);
  }
  await apply(page);
}
