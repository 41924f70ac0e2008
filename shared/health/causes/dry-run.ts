// What the limits would have done to a group that only observes them.
import { formatLimiter } from "../../control/limiter.ts";
import { amount, percent } from "../../format.ts";
import { sumBy } from "../../numbers.ts";
import { excessPerSecond, recordsPerSecond } from "../points.ts";
import { quote, type Rule } from "../rule.ts";
import type { WorkerView } from "../view.ts";

/** Less than this share of what is read may be rounding. */
const NOTABLE_SHARE = 0.02;

const excessRate = ({ recent }: WorkerView): number => excessPerSecond(recent);

export const detectWouldLimit: Rule = ({ present, isEnforced }) => {
  const [worst] = present.toSorted((a, b) => excessRate(b) - excessRate(a));
  const limiter = worst?.recent.excessBy;
  const readRate = sumBy(present, ({ recent }) => recordsPerSecond(recent));
  const excess = sumBy(present, excessRate);
  if (isEnforced || !limiter || excess <= NOTABLE_SHARE * readRate) return undefined;
  const setting = formatLimiter(limiter);
  return {
    summary: `In observe mode the group reads ${amount(readRate)} records a second. If its limits were enforced, ${quote(setting)} would hold back ${amount(excess)} of those, or ${percent(excess / readRate)}.`,
    evidence: { setting, readRate, excessRate: excess },
    remedy: 'If that is as you want it, set mode to "enforce". If not, change the limit first.',
  };
};
