// Keeps one Chromium open for pytest. Each line on stdin names a journey; each line on stdout is
// what it returned, or why it failed.

import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const PATIENCE = 45_000;

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});

/** Whatever a page must never do: throw, break its content security policy or ask another server. */
function watch(page, url) {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`asked for ${request.url()}`));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  return faults;
}

async function travel({ journey, url, login, locale, screenshot, given }) {
  const [file, name] = journey.split(".");
  const context = await browser.newContext({
    baseURL: url,
    locale,
    viewport: { width: 1360, height: 860 },
    reducedMotion: "reduce",
  });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  const faults = watch(page, url);
  try {
    if (login) await context.request.post("/api/v1/session", { data: login, failOnStatusCode: true });
    const result = await (await import(`./journeys/${file}.mjs`))[name](page, given);
    return faults.length ? { failure: faults.join("\n") } : { result };
  } catch (error) {
    await page.screenshot({ path: screenshot });
    const text = (await page.locator("main, dialog, .toasts").allInnerTexts()).join("\n");
    return { failure: [error.stack, ...faults, `The page, also in ${screenshot}:`, text].join("\n") };
  } finally {
    await context.close();
  }
}

for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(await travel(JSON.parse(line))));
await browser.close();
