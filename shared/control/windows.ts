import { Cron } from "croner";
import { LRUCache } from "lru-cache";
import type { Policy, Window } from "../contract/policy.ts";

// Finding a start in a time zone costs more than the rest of a report, and the answer holds until that start.
const nextStarts = new LRUCache<string, { after: number; start: number }>({ max: 1000 });

function firstStartAfter(after: number, { cron, timeZone, durationMs }: NonNullable<Window["recurring"]>): number {
  const key = `${cron} ${timeZone} ${durationMs}`;
  const known = nextStarts.get(key);
  if (known && known.after <= after && after < known.start) return known.start;
  const start = new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.getTime() ?? Infinity;
  nextStarts.set(key, { after, start });
  return start;
}

const isActive = ({ from = -Infinity, until = Infinity, recurring }: Window, now: number): boolean =>
  from <= now && now < until && (!recurring || firstStartAfter(now - recurring.durationMs, recurring) <= now);

export const activeWindows = (policy: Policy, now: number): Window[] =>
  policy.windows?.filter((window) => isActive(window, now)) ?? [];

/** The policy with the values of its active windows. Where they overlap, the later in the list wins. */
export function policyAt(policy: Policy, now: number): Policy {
  const replacements = activeWindows(policy, now).map(({ name, from, until, recurring, ...bounds }) => bounds);
  return replacements.length === 0 ? policy : Object.assign({}, policy, ...replacements);
}
