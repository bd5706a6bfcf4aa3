/** Makes the interpreter: node build.js WIT-FILE OUTPUT-FILE */

import { readFileSync, writeFileSync } from "node:fs";
import { argv } from "node:process";
import { componentize } from "@bytecodealliance/componentize-js";
import { buildSync } from "esbuild";

const [wit, output] = argv.slice(2);
buildSync({
  entryPoints: ["interpreter/guest.ts"],
  bundle: true,
  format: "esm",
  external: ["sluicebox:*"],
  outfile: "guest.js",
});
const { component } = await componentize({
  sourcePath: "guest.js",
  witWorld: readFileSync(wit, "utf8"),
  disableFeatures: ["http", "fetch-event"],
});
writeFileSync(output, component);
