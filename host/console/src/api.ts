/** Calls to the service, and what is kept of their answers. */

import { QueryClient, useMutation, useQuery } from "@tanstack/preact-query";
import { useEffect, useRef } from "preact/hooks";
import { setSession, TENANT, token } from "./session";
import type { Explanation, Identity, NextStep } from "./types";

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

/** An error from the service. Its message is the cause alone. */
export class Refusal extends Error {
  code?: string;
  next?: NextStep | null;

  constructor({ cause, next, code }: Explanation & { code?: string }) {
    super(cause);
    this.next = next;
    this.code = code;
  }
}

export interface Sending {
  /** A change is refused unless its definition has this revision or, for null, does not exist. */
  revision?: string | null;
  signal?: AbortSignal;
  /** To try one that is not the session's, in its own tenant. */
  token?: string;
}

async function send(method: string, path: string, body?: unknown, how: Sending = {}) {
  const secret = how.token ?? token();
  const response = await fetch(`v1/${path}`, {
    method,
    headers: {
      Authorization: `Bearer ${secret}`,
      ...(TENANT && !how.token && { "Sluicebox-Tenant": TENANT }),
      ...(how.revision && { "If-Match": `"${how.revision}"` }),
      ...(how.revision === null && { "If-None-Match": "*" }),
    },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: how.signal,
    cache: "no-store",
  }).catch(() => {
    throw new Error("The service does not answer. Check that it is running.");
  });
  if (response.ok) return response;
  if (response.status === 401 && secret && secret === token()) endSession();
  const unexplained = { cause: `The service answered ${response.status}. Try again.` };
  throw new Refusal({ ...unexplained, ...(await response.json().catch(() => ({}))) });
}

function endSession(): void {
  const known = cache.getQueryData<Identity>(["read", "me"])?.token;
  const hasExpired = known?.expires && new Date(known.expires) <= new Date();
  const ending = known
    ? `The token ${known.name} has ${hasExpired ? "expired" : "been revoked or replaced"}.`
    : "The token has expired, or has been revoked.";
  setSession({ token: null, ending });
}

/** A `Blob` goes as it is, and any other body as JSON. */
export async function call<T>(method: string, path: string, body?: unknown, how?: Sending) {
  return (await send(method, path, body, how)).json() as Promise<T>;
}

export interface Revised<T> {
  value: T;
  revision: string;
}

/** For an answer that has its revision in the header `ETag`. */
export async function readRevised<T>(path: string): Promise<Revised<T>> {
  const response = await send("GET", path);
  return { value: await response.json(), revision: response.headers.get("ETag")!.split('"')[1] };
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
  const queryKey = ["look", path, dependsOn];
  const queryFn = () => call<T>("GET", path);
  return useQuery({ queryKey, queryFn, enabled, staleTime: Infinity, gcTime: 0 });
}

/** `run` does nothing while an earlier one is under way, so no key or click runs an action twice. */
export function useAction<T, Given = void>(act: (given: Given) => Promise<T>) {
  // The library takes a new function only after a paint, which would miss the last keys typed.
  const latest = useRef(act);
  latest.current = act;
  const isUnderWay = useRef(false);
  const mutationFn = (given: Given) => latest.current(given);
  const onSettled = () => {
    isUnderWay.current = false;
    void cache.invalidateQueries({ queryKey: ["read"] });
  };
  const { mutate, reset, data, error, variables, isIdle, isPending, isSuccess } = useMutation({
    mutationFn,
    onSettled,
  });
  const run = (given: Given) => {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    mutate(given);
  };
  return { run, reset, data, error, variables, isIdle, isPending, isSuccess };
}

/** Forgets an action's outcome when what it was `about` changes, so no notice outlives its cause. */
export function useOutcomeOf(action: { reset: () => void; isPending: boolean }, about: unknown) {
  useEffect(() => void (action.isPending || action.reset()), [about]);
}
