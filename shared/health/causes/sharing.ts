// Causes in what a group shares with others: its budget's guards, and groups that come before it.
import { formatLimiter, isOfBudget } from "../../control/limiter.ts";
import { amount } from "../../format.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { describeSilentGuard, describeUnmetGuard } from "../guards.ts";
import { recordsPerSecond } from "../points.ts";
import { detectFirst, quote, type Rule } from "../rule.ts";
import type { View, WorkerView } from "../view.ts";

/** Other groups explain the lag if they read at least this share of what the group does. */
const NOTABLE_SHARE = 0.25;

const detectGuard =
  (describe: typeof describeSilentGuard): Rule =>
  ({ guards = [], policy: { budget = "" }, present, isEnforced, now }) =>
    isEnforced && present.length > 0 ? detectFirst(guards, (guard) => describe(budget, guard, now)) : undefined;

export const detectUnmetGuard = detectGuard(describeUnmetGuard);

export const detectSilentGuard: Rule = (view, consulted) => {
  const detection = detectGuard(describeSilentGuard)(view, consulted);
  const limiter = `guard:${detection?.evidence.guard}`;
  const holdsBack = view.present.some(({ granted }) => granted && formatLimiter(granted.limitedBy) === limiter);
  return detection && { ...detection, isEffect: !holdsBack };
};

/** Sentences about the group that takes most of the budget from this one, to add to a summary and to a remedy. */
export function describeRival({ neighbours = [], policy: { priority }, present }: View) {
  const rival = neighbours.find((neighbour) => neighbour.priority === priority);
  const readRate = sumBy(present, ({ recent }) => recordsPerSecond(recent));
  if (!rival || rival.readRate <= NOTABLE_SHARE * readRate) return { summary: "", remedy: "" };
  return {
    summary: ` Group ${quote(rival.name)} has the same priority, and takes ${amount(rival.readRate)} records a second of the budget.`,
    remedy: `If this group matters more than ${quote(rival.name)}, set its priority to ${priority + 1}. `,
  };
}

/** What higher priorities read of the thing that limits the worker. 0 if it is limited by nothing that groups share. */
function readsAhead({ granted, leases = [] }: WorkerView): number {
  const limiter = granted?.limitedBy ?? "estimate";
  const prefix = limiter === "kinesis" ? "stream#" : isOfBudget(limiter) && "budget#";
  return leases.find(({ pool }) => prefix && pool.startsWith(prefix))?.readsAhead ?? 0;
}

export const detectLowPriority: Rule = ({ present, policy: { priority, budget }, isEnforced }) => {
  const aheadRate = maxBy(present, readsAhead);
  const readRate = sumBy(present, ({ recent }) => recordsPerSecond(recent));
  const limiter = present.find((worker) => readsAhead(worker) === aheadRate)?.granted?.limitedBy;
  if (!isEnforced || !limiter || aheadRate <= NOTABLE_SHARE * readRate) return undefined;
  const shared = limiter === "kinesis" ? "its stream" : `budget ${quote(budget ?? "")}`;
  return {
    summary: `The group is behind by design: with priority ${priority}, it gets what is left of ${shared}. Groups of a higher priority read ${amount(aheadRate)} records a second, and it reads ${amount(readRate)}.`,
    evidence: { priority, limitedBy: formatLimiter(limiter), aheadRate, readRate, budget },
    remedy: "If it may wait, raise its alarms.lagMs. If it may not, raise its priority, or the limit that they share.",
  };
};
