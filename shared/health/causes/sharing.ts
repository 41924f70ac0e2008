// Causes in what a group shares with others: its budget's guards, and groups that come before it.
import { formatLimiter } from "../../control/limiter.ts";
import { amount } from "../../format.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { describeSilentGuard, describeUnmetGuard } from "../guards.ts";
import { recordsPerSecond } from "../points.ts";
import { detectFirst, quote, type Rule } from "../rule.ts";
import type { WorkerView } from "../view.ts";

/** Groups of a higher priority explain the lag if they read at least this share of what the group does. */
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

/** What higher priorities read of the thing that limits the worker. 0 if it is limited by nothing that groups share. */
function readsAhead({ granted, leases = [] }: WorkerView): number {
  const limiter = granted?.limitedBy ?? "estimate";
  const prefix = limiter === "kinesis" ? "stream#" : (limiter === "sink" || typeof limiter === "object") && "budget#";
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
