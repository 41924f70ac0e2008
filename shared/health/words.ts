// Figures and names as they appear in a finding.
import prettyMs from "pretty-ms";
import type { Finding, Status } from "../contract/status.ts";
import { MINUTE_MS } from "../time.ts";

const numbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const MAX_NAMED = 5;

export const amount = (value: number): string => numbers.format(value);
export const percent = (share: number): string => `${Math.round(100 * share)}%`;
export const duration = (ms: number): string =>
  prettyMs(Math.round(ms), { unitCount: 2, secondsDecimalDigits: ms < MINUTE_MS ? 1 : 0 });
export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** In quotes, so that no name can pass for part of the message. */
export const quoted = (name: string): string => JSON.stringify(name);

export function listed(names: readonly string[]): string {
  const some = names.slice(0, MAX_NAMED).map(quoted).join(", ");
  return names.length > MAX_NAMED ? `${some} and ${names.length - MAX_NAMED} more` : some;
}

/** To begin a sentence about a worker, or about the whole group. */
export const who = ({ name }: { name?: string }): string =>
  name === undefined ? "The group" : `Worker ${quoted(name)}`;

/** Whether to point a finding out as the cause. One that stands alone explains nothing. */
export const isLikelyCause = ({ code }: Finding, { cause, findings }: Pick<Status, "cause" | "findings">): boolean =>
  code === cause && findings.length > 1;

/** Whole where that loses little, and to three digits where it would. */
export const rounded = (value: number): number =>
  Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
