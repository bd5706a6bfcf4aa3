/** The screen is named after the `#`, so that links and the back button work. */

import { useEffect, useState } from "preact/hooks";

export function link(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/** To a screen of this tenant, or of the token's own. Following it loads the page again. */
export function linkInTenant(tenant: string | null, ...parts: string[]): string {
  return `./${tenant ? `?tenant=${encodeURIComponent(tenant)}` : ""}${link(...parts)}`;
}

export function go(...parts: string[]): void {
  location.hash = link(...parts);
}

export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  try {
    return hash.slice(2).split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [hash];
  }
}
