/**
 * The interpreter: a component that runs the script attached to it. The first attachment is a
 * CommonJS bundle, and the second its source map.
 */

import { attachment, giveUp, settings, workingOn } from "sluicebox:transform/host@1.0.0";
import { overBatch } from "../sluicebox/function.ts";
import * as sdk from "../sluicebox/index.ts";
import { unpack, type Batch } from "./batch.ts";
import { BUNDLE, describe } from "./errors.ts";
import { refuse, setUpGlobals } from "./globals.ts";
import { Output } from "./output.ts";

type Transform = (input: sdk.Message | sdk.Message[]) => unknown;

let loaded: Map<string, Transform> | undefined;

/** Runs the script, and finds its functions. */
function load(): Map<string, Transform> {
  for (const [key, value] of settings()) sdk.settings.set(key, value);
  const module: { exports: object } = { exports: {} };
  const require = (name: string) => (name === "sluicebox" ? sdk : refuse(`load ${name}`));
  try {
    const code = `(function (module, exports, require) {\n${new TextDecoder().decode(attachment(0))}\n})`;
    (0, eval)(`${code}\n//# sourceURL=${BUNDLE}`)(module, module.exports, require);
  } catch (error) {
    const advice =
      ". A script also loads with no settings, so read this one inside the function, or give it a default";
    giveUp(describe(error) + (error instanceof sdk.Misconfigured ? advice : ""));
  }
  const exported =
    typeof module.exports === "function" ? { default: module.exports } : module.exports;
  const functions = Object.entries(exported).filter(([, value]) => typeof value === "function");
  if (functions.length === 0) giveUp("the script has no transform. Export a function");
  return new Map(functions);
}

function run(apply: Transform, messages: sdk.Message[]): Output {
  const output = new Output();
  if (overBatch.has(apply)) {
    output.add(apply(messages), -1);
    return output;
  }
  for (let index = 0; index < messages.length; index++) {
    try {
      output.add(apply(messages[index]), index);
    } catch (error) {
      if (error instanceof sdk.Misconfigured) throw error;
      output.reject(index, error);
    }
  }
  return output;
}

export const transform = {
  functions: () => [...(loaded ??= load()).keys()].map((name) => ({ name, decodedAs: "json" })),

  apply(name: string, batch: Batch): object {
    try {
      return run((loaded ??= load()).get(name)!, unpack(batch)).pack();
    } catch (error) {
      if (error instanceof sdk.Rejection) workingOn(error.message.batchIndex);
      const tag = error instanceof sdk.Misconfigured ? "misconfigured" : "failed";
      throw { tag, val: describe(error) };
    }
  },
};

setUpGlobals();
