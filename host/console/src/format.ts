/** Numbers and times, for people. */

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function number(value: number | null | undefined): string {
  return value == null ? "–" : plain.format(value);
}

export function compact(value: number): string {
  return short.format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log10(count || 1) / 3), 4);
  return `${number(count / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function time(when: string | number): string {
  return moment.format(new Date(when));
}

/** The service's messages start in lower case, as they follow `error:` on a terminal. */
export function sentence(text: string): string {
  return text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
}

/** Such as "Guest time, ms" for `guest_time_ms`. */
export function quotaName(key: string): string {
  const words = key.replace(/_mib$/, ", MiB").replace(/_ms$/, ", ms").replaceAll("_", " ");
  return words[0].toUpperCase() + words.slice(1);
}

/** Names with commas or spaces between them. */
export function listed(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** A sum in which some parts may not be known. */
export function total(parts: (number | null | undefined)[]): string {
  const sum = parts.reduce<number>((sum, part) => sum + (part ?? 0), 0);
  if (parts.every((part) => part != null)) return number(sum);
  return sum > 0 ? `at least ${number(sum)}` : "unknown";
}
