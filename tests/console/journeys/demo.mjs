import assert from "node:assert/strict";
import { apply, confirm, follow, gone, open, press, retype, row, see, signIn } from "./steps.mjs";

export async function mendTheFailure(page, login) {
  await open(page, "");
  await signIn(page, login);
  await follow(page, "1 record failed");
  await see(row(page, "Failed"), "replaced by M-2004");
  await follow(page, /^Definition$/);
  await retype(page, "M-1004", "M-2004");
  await apply(page);
  await follow(page, "Records");
  await follow(page, "Errors by cause");
  await press(page, "Retry");
  await confirm(page, "Retry");
  await see(page, "No record has a problem");
  await follow(page, "Overview");
  await see(page, "All is well");
}

/** Opens each place, and returns its heading. None may show an error or be wider than the window. */
export async function tour(page, { places }) {
  const headings = [];
  for (const place of places) {
    await open(page, place);
    await page.evaluate("new Promise(requestAnimationFrame)");
    await page.getByRole("heading", { level: 1 }).waitFor();
    await gone(page.getByRole("progressbar").first());
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], place);
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place);
    headings.push(await page.getByRole("heading", { level: 1 }).innerText());
  }
  return headings;
}
