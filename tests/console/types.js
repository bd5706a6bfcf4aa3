/** Compares the console's types with the service's OpenAPI document. SLUICEBOX_TEST_UPDATE=1 writes them. */

import { strictEqual } from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { argv, env } from "node:process";
import generate, { astToString } from "openapi-typescript";
import { format, resolveConfig } from "prettier";

const file = `${import.meta.dirname}/../../host/console/src/openapi.ts`;
const response = await globalThis.fetch(`${JSON.parse(argv[2]).url}/openapi.json`);
const document = await response.json();
const tree = await generate({ ...document, paths: {} }, { emptyObjectsUnknown: true });
const schemas = tree.filter((node) => node.name?.escapedText === "components");
const code = astToString(schemas, { formatOptions: { removeComments: true } });
const head = "/** Generated from /openapi.json by tests/console/types.js. Do not edit it. */\n\n";
const expected = await format(head + code, { ...(await resolveConfig(file)), filepath: file });
if (env.SLUICEBOX_TEST_UPDATE) writeFileSync(file, expected);
strictEqual(readFileSync(file, "utf8"), expected, "run this test with SLUICEBOX_TEST_UPDATE=1");
