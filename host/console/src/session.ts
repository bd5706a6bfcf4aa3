/** Who is signed in. The token lasts as long as the tab, and is in no cookie. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Identity } from "./types";

export interface Login {
  token: string;
  /** The one that the operator acts for. */
  tenant?: string;
}

export function login(): Login | null {
  return JSON.parse(sessionStorage.getItem("login") ?? "null");
}

/** Loads the page again, so that nothing of the last login stays. */
export function setLogin(next: Login | null): void {
  sessionStorage.setItem("login", JSON.stringify(next));
  location.reload();
}

export const Me = createContext<Identity>(undefined!);

/** Only for what to offer. The service decides what is allowed. */
export function useMe() {
  const me = useContext(Me);
  const { role } = me.token;
  return { ...me, operates: role !== "view", administers: role === "administer" };
}
