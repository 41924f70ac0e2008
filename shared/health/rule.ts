// What a rule is, and the helpers that rules share. Each rule has a row in contract/findings.ts.
import type { Condition } from "../contract/findings.ts";
import type { Finding } from "../contract/status.ts";
import { roundFigure } from "../format.ts";
import type { Point } from "./points.ts";
import { lastingSince, traceBack } from "./trends.ts";
import type { Scope, View } from "./view.ts";

/** A finding before it is given its code and severity. Evidence that is undefined is left out of the finding. */
export interface Detection extends Pick<Finding, "summary" | "since" | "remedy"> {
  evidence: Record<string, number | string | undefined>;
  /** This time it follows from other trouble, so it is not named as the cause. */
  isEffect?: boolean;
}

/** `consulted` has those of the conditions under `consults`, in the finding's row, that hold now. */
export type Rule = (view: View, consulted: ReadonlySet<Condition>) => Detection | undefined;

/** Rounds the numbers, and drops those that are unknown or infinite. */
export const tidyEvidence = (evidence: Detection["evidence"]): Finding["evidence"] =>
  Object.fromEntries(
    Object.entries(evidence).flatMap(([name, value]): [string, number | string][] => {
      if (typeof value === "string") return [[name, value]];
      return value !== undefined && Number.isFinite(value) ? [[name, roundFigure(value)]] : [];
    }),
  );

/** Tries the items in turn, and returns the first detection. */
export function detectFirst<T>(items: readonly T[], detect: (item: T) => Detection | undefined): Detection | undefined {
  for (const item of items) {
    const detection = detect(item);
    if (detection) return detection;
  }
  return undefined;
}

/** However short the wait of a rule, it takes this many intervals: one long batch is not a lasting state. */
const LASTING_INTERVALS = 2;

/** If trouble has filled the scope's last 30 minutes, it may have begun earlier, and before any of today's workers. */
export function troubleStart(view: View, scope: Scope, since: number, holds: (point: Point) => boolean): number {
  if (since > (scope.points[0]?.from ?? 0)) return since;
  const workers = view.workers.filter(({ name }) => scope.name === undefined || name === scope.name);
  const stretches = workers.flatMap(({ remembered }) => remembered.points.filter(holds));
  return traceBack(since, stretches);
}

/** When the trouble that `holds` tests for began, if the scope has now had it for `forMs`. */
export function troubleSince(view: View, scope: Scope, forMs: number, holds: (point: Point) => boolean) {
  const since = lastingSince(scope.points, Math.max(forMs, LASTING_INTERVALS * scope.intervalMs), holds);
  return since && troubleStart(view, scope, since, holds);
}

const MAX_LISTED_NAMES = 5;

/** Users choose the names, so quoting keeps one from passing for part of the message. */
export const quote = (name: string): string => JSON.stringify(name);

export function listNames(names: readonly string[]): string {
  const some = names.slice(0, MAX_LISTED_NAMES).map(quote).join(", ");
  return names.length > MAX_LISTED_NAMES ? `${some} and ${names.length - MAX_LISTED_NAMES} more` : some;
}

/** Begins a sentence: 'Worker "w1"', or 'The group' where there is no name. */
export const who = ({ name }: { name?: string }): string =>
  name === undefined ? "The group" : `Worker ${quote(name)}`;
