import assert from "node:assert/strict";
import { choose, confirm, dialog, fill, follow, gone, open, press, row, see } from "./steps.mjs";

const department = (page, name) => page.getByRole("treeitem", { name, exact: true });

export async function add(page, { name, id, plugin }) {
  await open(page, "tenants");
  await follow(page, "Add a tenant");
  await fill(page, { Name: name, "Tenant ID": id });
  await press(page, "Continue");
  assert.ok(await page.getByRole("checkbox", { name: /^directory/ }).isDisabled());
  await page.getByRole("checkbox", { name: plugin }).check();
  await press(page, "Create the tenant");
  await see(page, `${name} is ready.`);
  await gone(page.getByRole("list", { name: "Progress" }).locator(".ahead").first());
  await follow(page, "Open");
  await see(page, id);
}

export async function organise(page, { name, people }) {
  await open(page, `tenants/${name}/organisation`);
  await see(page, "No departments");
  await press(page, "Import people");
  await page.getByLabel("A CSV or xlsx file").setInputFiles(people);
  await choose(page, "Encoding of a CSV file", "GBK / GB18030");
  await press(page, "Continue");
  await see(dialog(page), "To add");
  await confirm(page, "Import");

  await department(page, "总部").click();
  await press(page, "New department");
  await confirm(page, "Create", { Name: "海外部" });
  await department(page, "华东区").dragTo(department(page, "海外部"));
  await confirm(page, "Move");
  await press(page, "New employee");
  await confirm(page, "Create", { "Full name": "周八", "Title in 海外部": "经理" });
  await see(row(page, "周八"), "海外部 · 经理");

  await department(page, "总部").focus();
  await page.keyboard.press("ArrowLeft");
  await gone(department(page, "海外部"));

  await follow(page, "Accounts");
  await press(page, "Give lisi a role");
  await confirm(page, "Save", { Role: "auditor" });
  await press(page, "Take member from lisi");
  await confirm(page, "Remove");
  await choose(page, "Role", "auditor");
  await gone(row(page, "zhangsan"));
  await see(row(page, "lisi"), "auditor");
}

export async function retire(page, { name, plugin }) {
  await open(page, `tenants/${name}/plugins`);
  await press(row(page, plugin), "Disable");
  await confirm(page, "Disable");
  await see(row(page, plugin), "Off");
  await press(page, "Suspend");
  await confirm(page, "Suspend");
  await see(page, /^Suspended$/);
  await press(page, `Remove ${name}`);
  await page.getByLabel("Also delete its database").check();
  await confirm(page, "Remove", { [`Type ${name} to confirm`]: name });
  await see(page, `${name} is removed.`);
}
