/** Times the console in Chromium, on the service that console.py has filled. */

import { button, field, finish, given, link, page, signIn, write } from "../console/browser.js";

/** Until the page has this text, and has been painted. */
async function time(what, act, text) {
  const began = performance.now();
  await act();
  await page.waitForFunction((text) => globalThis.document.body?.textContent.includes(text), text);
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  console.log(`| ${what} | ${Math.round(performance.now() - began)} ms |`);
}

console.log("| In the console | Time |\n|---|---|");
await page.goto(given.url);
await signIn(given.token);
await field("Find a stream").waitFor();
await time("Loading the page, with 500 streams", () => page.reload(), "1 to 100 of 500");
await time("Filtering them", () => field("Find a stream").fill("s1"), "1 to 100 of 111");

await link("Query").click();
await write("Statement", "MATCH p = (:N)-->() RETURN p");
await time("From Run to a drawing of 2,000 nodes", () => button("Run").click(), "2,000 nodes");
const frames = await page.evaluate(async () => {
  const times = [performance.now()];
  while (times.at(-1) - times[0] < 3000)
    times.push(await new Promise(globalThis.requestAnimationFrame));
  return times
    .slice(1)
    .map((time, index) => time - times[index])
    .sort((a, b) => a - b);
});
console.log(
  `| A frame while those settle: median, and longest | ${Math.round(frames[frames.length >> 1])} ms, ${Math.round(frames.at(-1))} ms |`,
);
await finish();
