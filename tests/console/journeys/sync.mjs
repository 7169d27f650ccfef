import { confirm, follow, open, press, row, see } from "./steps.mjs";

export async function findTheDeadLetter(page) {
  await open(page, "");
  await follow(page, "1 dead letter");
  await see(page.getByRole("figure", { name: "The master and its tenants" }), "1 row parked");
  return row(page, "Dead letter").innerText();
}

export async function retryAndRepair(page) {
  await open(page, "syncs/directory/parked");
  await press(row(page, "Dead letter"), "Retry");
  await see(page, "No row is parked");

  await follow(page, "Verify and repair");
  await press(page, "Verify");
  await see(page, "1 row differs");
  const difference = await row(page, "different").innerText();
  await press(page, "Repair");
  await confirm(page, "Repair");
  await see(page, "Every row agrees with the master");
  return difference;
}
