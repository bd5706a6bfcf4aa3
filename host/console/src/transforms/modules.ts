/** A saved module, with the source of its latest version. */

import { useQuery } from "@tanstack/preact-query";
import { at, cache, call } from "../api";
import type { Module, Script } from "../types";

export interface Stored {
  latest: Module;
  /** Only a module that was built from one script has it. */
  script: Script | null;
}

const keyOf = (name: string) => ["read", "source of", name];

export function useStored(name = "") {
  const queryFn = async (): Promise<Stored> => {
    const [latest] = await call<Module[]>("GET", at`modules/${name}`);
    const known = cache.getQueryData<Stored>(keyOf(name));
    if (known?.latest.revision === latest.revision) return known;
    return { latest, script: await call("GET", at`modules/${name}/script`) };
  };
  return useQuery({ queryKey: keyOf(name), queryFn, refetchInterval: 5000, enabled: !!name });
}

/** As a new version of `base` or, with none, as a new module. */
export async function saveScript(name: string, script: Script, base?: Module): Promise<Module> {
  const path = at`modules/${name}?script=${script.name}`;
  const revision = base?.revision ?? null;
  const latest = await call<Module>("PUT", path, new Blob([script.text]), { revision });
  // A poll that began before the save would bring the old version back.
  await cache.cancelQueries({ queryKey: keyOf(name) });
  cache.setQueryData<Stored>(keyOf(name), { latest, script });
  return latest;
}
