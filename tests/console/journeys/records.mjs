import { readFile } from "node:fs/promises";
import { choose, confirm, dialog, fill, follow, gone, json, open, press, row, see } from "./steps.mjs";

/** From the overview to one record's story and back, with no mouse. */
export async function readByKeyboard(page, { number }) {
  await open(page, "");
  await see(page, "All is well");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "A screen" }).pressSequentially("ord");
  await page.getByRole("option", { name: "orders" }).waitFor();
  await page.keyboard.press("Enter");
  await see(page, "Page 1");
  await page.keyboard.press("/");
  await page.keyboard.type(number);
  await gone(page.getByText("Page 1"));
  const link = page.getByRole("link", { name: number });
  await link.waitFor();
  const listed = await row(page, number).innerText();
  for (let tabs = 0; tabs < 10 && !(await link.and(page.locator(":focus")).count()); tabs++)
    await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const story = {
    read: await json(page, "Source record").innerText(),
    sent: await json(page, /Mapped output|Request/).innerText(),
    answer: await json(page, "Answer").innerText(),
  };
  await page.keyboard.press("Escape");
  await link.and(page.locator(":focus")).waitFor();
  return { listed, ...story };
}

export async function pageExportAndReconcile(page) {
  await open(page, "flows/default/orders");
  await press(page, "Next page");
  await see(page, "Page 2");
  await see(page.getByRole("table"), "SO-0");
  const lastPage = await page.getByRole("table").getByRole("link").allInnerTexts();
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "JSONL")]);

  await follow(page, "Target jobs");
  await row(page, "Finished").first().getByRole("link").click();
  await json(page, "Reply").waitFor();
  await press(dialog(page), "Close");
  await follow(page, "Logs");
  await see(page.getByRole("table"), "Success");

  await follow(page, "Reconcile");
  await fill(page, { "Add up": "amount" });
  await press(page, "Reconcile");
  await see(page, "Every record is settled");
  const sum = await row(page, "Delivered").getByRole("cell").last().innerText();
  return { lastPage, sum, exported: await readFile(await download.path(), "utf8") };
}

export async function mend(page) {
  await open(page, "");
  await see(page, "2 things need attention");
  await follow(page, "4 records failed");
  await press(row(page, "out of stock"), "Retry");
  await see(dialog(page), "now 2");
  await confirm(page, "Retry");
  await gone(row(page, "out of stock"));

  await follow(page, "no such customer");
  await page.getByLabel("Select C1").check();
  await see(page, "1 selected");
  await press(page, "Skip");
  await confirm(page, "Skip");
  await gone(row(page, "C1"));

  await choose(page, "Status", "Outcome unknown");
  for (const [number, finding] of [
    ["U1", "The target has them"],
    ["U2", "The target does not have them"],
  ]) {
    await follow(page, number);
    await press(dialog(page), "Resolve");
    await page.getByLabel(finding).check();
    await confirm(page, "Resolve");
    await dialog(page).getByTitle("FINISHED").waitFor();
    await page.keyboard.press("Escape");
  }
  await see(page, "No record matches");

  await choose(page, "Status", "Delivered");
  await page.getByLabel("Select A", { exact: true }).check();
  await press(page, "Send again");
  await press(dialog(page), "Send again");
  await page.getByLabel("I understand").and(page.locator(":focus")).waitFor();
  await press(dialog(page), "Cancel");

  await press(page, "Pause");
  await see(page, "Paused");
}

export async function loseTheServer(page) {
  await page.clock.install();
  await open(page, "flows");
  await see(page.getByRole("table"), "orders");
  await page.context().setOffline(true);
  await page.clock.fastForward("01:00");
  await see(page, "The server did not answer.");
  const kept = await page.getByRole("table").getByRole("link").allInnerTexts();
  await page.context().setOffline(false);
  await page.clock.fastForward("01:00");
  await gone(page.getByRole("alert"));
  return kept;
}
