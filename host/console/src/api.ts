/** Calls to the service, and what is kept of their answers. */

import { QueryClient, useMutation, useQuery } from "@tanstack/preact-query";
import { useRef } from "preact/hooks";
import { login, setLogin } from "./session";

export const cache = new QueryClient({
  // The service may well be reachable where the browser takes itself to be offline.
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

/** A path in which each name stays one part. */
export function at(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** A `Blob` goes as it is, and any other body as JSON. */
export async function call<T>(
  method: string,
  path: string,
  body?: unknown,
  as = login(),
): Promise<T> {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: {
      Authorization: `Bearer ${as?.token}`,
      ...(as?.tenant && { "Sluicebox-Tenant": as.tenant }),
    },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service does not answer. Check that `sluicebox serve` is running.");
  });
  if (response.ok) return response.json();
  if (response.status === 401 && as?.token === login()?.token) setLogin(null);
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The service answered ${response.status}. Try again.`);
}

/** What the service holds. It is read again after each action, and this often. */
export function useRead<T>(path: string, everyMs?: number, enabled = true) {
  const queryFn = () => call<T>("GET", path);
  return useQuery({ queryKey: ["read", path], queryFn, refetchInterval: everyMs, enabled });
}

/** For when an action's answer is newer than what was read. */
export function remember(path: string, value: unknown): void {
  cache.setQueryData(["read", path], value);
}

/** What takes a trip to a broker. It is read again when what it `dependsOn` changes. */
export function useLook<T>(path: string, dependsOn: unknown, enabled = true) {
  const [queryKey, queryFn] = [["look", path, dependsOn], () => call<T>("GET", path)];
  return useQuery({ queryKey, queryFn, enabled, staleTime: Infinity, gcTime: 0 });
}

export function useAction<T, Given = void>(act: (given: Given) => Promise<T>) {
  // The library takes a new function only after a paint, which would miss the last keys typed.
  const latest = useRef(act);
  latest.current = act;
  const mutationFn = (given: Given) => latest.current(given);
  const onSettled = () => void cache.invalidateQueries({ queryKey: ["read"] });
  return useMutation({ mutationFn, onSettled });
}
