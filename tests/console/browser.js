/** Chromium on a service's console. tests/console/mod.rs starts the service and runs these scripts. */

import { execFileSync } from "node:child_process";
import { argv, env } from "node:process";
import { chromium, expect as usual } from "@playwright/test";
import axe from "axe-core";

/** Building Python's interpreter for the first time is the longest wait. */
const PATIENCE_MS = Number(env.SLUICEBOX_TEST_PATIENCE_MS ?? 400_000);
const SIZES = { narrow: { width: 390, height: 800 }, wide: { width: 1360, height: 860 } };

export const given = JSON.parse(argv[2]);
export const expect = usual.configure({ timeout: PATIENCE_MS });

const browser = await chromium.launch({
  executablePath:
    env.SLUICEBOX_TEST_CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
});
export const page = await browser.newPage({ viewport: SIZES.wide });
page.setDefaultTimeout(PATIENCE_MS);
await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);

/** Exceptions, breaches of the content policy, and requests to other hosts. */
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (line) => {
  if (line.type() === "error" && !line.text().startsWith("Failed to load"))
    faults.push(line.text());
});
page.on("request", (request) => request.url().startsWith(given.url) || faults.push(request.url()));

export const button = (name, within = page) => within.getByRole("button", { name, exact: true });
export const link = (name) => page.getByRole("link", { name, exact: true });
export const field = (name) => page.getByLabel(name, { exact: true });
export const sees = (text) => expect(page.getByRole("main")).toContainText(text);

export async function confirm(verb) {
  await button(verb, page.getByRole("dialog")).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

/** What someone else does meanwhile, over HTTP. A string goes as it is. */
export async function api(method, path, body, tenant) {
  const response = await globalThis.fetch(`${given.url}/v1/${path}`, {
    method,
    headers: {
      Authorization: `Bearer ${given.token}`,
      ...(tenant && { "Sluicebox-Tenant": tenant }),
    },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  const answer = await response.json();
  expect(response.status, JSON.stringify(answer)).toBe(200);
  return answer;
}

export const template = (query) => ({ transform: "builtin.cypher", settings: { query } });
export const script = (name) =>
  `export function ${name}(message) { return { query: "CREATE (:${name})" }; }\n`;
export const dialog = page.getByRole("dialog");

/** On the given topic, from its beginning. Other tests use the same names, so it has its own group. */
export function create(name, definition, tenant) {
  const group = `sluicebox.${tenant ?? "default"}.${name}.${given.topic}`;
  const source = { servers: given.broker, topics: [given.topic], start: "beginning", group };
  return api("POST", `streams/${name}`, { ...source, ...definition }, tenant);
}

export async function visit(screen) {
  await page.evaluate((hash) => (globalThis.location.hash = hash), `#/${screen}`);
}

export async function begin(screen) {
  await page.goto(`${given.url}/#/${screen}`);
  await signIn(given.token);
  await expect(button("Sign out")).toBeVisible();
}

/** Keeps the page's next such request from the service, until what this gives is called. */
export async function hold(method, path) {
  const released = Promise.withResolvers();
  const wait = async (route) => {
    if (route.request().method() === method) await released.promise;
    await route.fallback();
  };
  await page.route(`**/v1/${path}`, wait);
  return released.resolve;
}

export async function signIn(token) {
  await field("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** Replaces all that is in an editor. */
export async function write(editor, text) {
  await field(editor).focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("Delete");
  await page.keyboard.insertText(text);
}

/** The screen must fit a phone, and pass axe's rules. SLUICEBOX_TEST_PICTURES names a folder for pictures of it. */
export async function look(name) {
  const pictures = env.SLUICEBOX_TEST_PICTURES;
  for (const [size, viewport] of Object.entries(SIZES)) {
    await page.setViewportSize(viewport);
    await expect
      .poll(() => page.evaluate("document.documentElement.scrollWidth"), name)
      .toBe(viewport.width);
    for (const colorScheme of pictures ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: `${pictures}/${name}-${size}-${colorScheme}.png`,
        fullPage: true,
      });
    }
  }
  await page.evaluate(`window.axe || (() => { ${axe.source} })()`);
  const { violations } = await page.evaluate(
    "axe.run({ preload: false, resultTypes: ['violations'] })",
  );
  expect(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    name,
  ).toEqual([]);
  expect(faults, name).toEqual([]);
}

export async function finish() {
  expect(faults).toEqual([]);
  await browser.close();
}
