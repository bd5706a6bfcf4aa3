/** The user's `--set KEY=VALUE` settings. A unit test can fill it. */
export const settings = new Map<string, string>();

/** A setting is missing or wrong. It stops the stream, and no message is blamed. */
export class Misconfigured extends Error {}

/** One that must be given, unless it has a default. */
export function setting(key: string, fallback?: string): string {
  const value = settings.get(key) ?? fallback;
  if (value === undefined) {
    throw new Misconfigured(`the setting ${key} is missing; pass --set ${key}=VALUE`);
  }
  return value;
}
