/** Who is signed in, and for which tenant. The token lasts as long as the tab, and is in no cookie. */

import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Identity } from "./types";

/**
 * The one that the operator acts for. It is in the address, before the `#`, so it cannot change
 * while the page is loaded: no request goes to another tenant than the screen shows.
 */
export const TENANT = new URLSearchParams(location.search).get("tenant");

export interface Session {
  token: string | null;
  /** Why there is no token, unless the user has signed out. */
  ending?: string;
}

let session: Session = { token: sessionStorage.getItem("token") };
const changes = new EventTarget();

export function token(): string | null {
  return session.token;
}

export function setSession(next: Session): void {
  if (next.token) sessionStorage.setItem("token", next.token);
  else sessionStorage.removeItem("token");
  session = next;
  changes.dispatchEvent(new Event("change"));
}

export function useSession(): Session {
  const [shown, show] = useState(session);
  useEffect(() => {
    const follow = () => show(session);
    follow();
    changes.addEventListener("change", follow);
    return () => changes.removeEventListener("change", follow);
  }, []);
  return shown;
}

export const Me = createContext<Identity>(undefined!);

/** Only for what to offer. The service decides what is allowed. */
export function useMe() {
  const me = useContext(Me);
  const { role } = me.token;
  return { ...me, operates: role !== "view", administers: role === "administer" };
}
