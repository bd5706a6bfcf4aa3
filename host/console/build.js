/** node build.js SOURCE: bundles it into dist/, with the packages that are installed here. */

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => resolve(argv[2], name)),
  loader: { ".html": "copy", ".svg": "copy" },
  nodePaths: [resolve("node_modules")],
  outdir: "dist",
  bundle: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});

// Their licences ask that these go with every copy.
const inputs = Object.keys(metafile.inputs);
const packages = new Set(
  inputs.flatMap((path) => path.match(/.*node_modules\/(@.*?\/)?[^/]*/g) ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").pop()}\n\n${readFileSync(join(folder, licence))}`;
});
writeFileSync("dist/licences.txt", notices.join("\n\n"));
