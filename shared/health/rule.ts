import type { Code, Finding } from "../contract/status.ts";
import type { View } from "./view.ts";

/** A finding before it has a code and a severity. Evidence that is unknown is left out. */
export interface Found extends Pick<Finding, "summary" | "since" | "remedy"> {
  evidence: Record<string, number | string | undefined>;
}

/** `earlier` is what the rules before it have found. */
export type Rule = (view: View, earlier: ReadonlyMap<Code, Found>) => Found | undefined;

/** What `look` finds in the first item in which it finds anything. */
export function firstIn<T>(items: readonly T[], look: (item: T) => Found | undefined): Found | undefined {
  for (const item of items) {
    const found = look(item);
    if (found) return found;
  }
  return undefined;
}

/** Whether the group is failing to keep up, which some causes need before they mean anything. */
export const isBehind = (earlier: ReadonlyMap<Code, Found>): boolean =>
  (["lag-high", "lag-growing", "scheduling-delay", "backpressure"] as const).some((code) => earlier.has(code));
