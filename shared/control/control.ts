import type { Policy } from "../contract/policy.ts";
import type { Report } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import type { Estimate, Estimator, Estimators, Grant } from "./estimator.ts";

/** What has been learned of one worker. */
export interface Control {
  /** The estimator that `state` belongs to. */
  estimator: string;
  state?: unknown;
  /** The latest estimate. It outlives a change of estimator, so that the next one starts where this left off. */
  rate?: number;
  /** Reports counted so far. */
  turn: number;
}

export const NEW_CONTROL: Control = { estimator: "", turn: 0 };

// Estimator state is written with every report, and billed by the kilobyte.
const MAX_STATE_CHARACTERS = 16_384;

function checked(estimator: Estimator | undefined, ...args: Parameters<Estimator["estimate"]>): Estimate<unknown> {
  if (!estimator) throw new Error("it is not registered");
  const estimate = estimator.estimate(...args);
  const { rate = 0, state = null } = estimate;
  if (!Number.isFinite(rate) || rate < 0) throw new Error(`it returned the rate ${rate}`);
  if (JSON.stringify(state).length > MAX_STATE_CHARACTERS) throw new Error("its state is too large");
  return estimate;
}

/** Runs the policy's estimator on a report. One that fails leaves the last estimate in force. */
export function learn(
  last: Control,
  report: Report,
  { policy, estimators, granted }: { policy: Policy; estimators: Estimators; granted: Grant },
): { control: Control; reason: string; failed?: true } {
  const { estimator } = policy;
  const turn = last.turn + 1;
  try {
    // A copy, so that an estimator which fails halfway through changing its state has changed nothing.
    const known = typeof last.state === "object" ? JSON.parse(JSON.stringify(last.state)) : last.state;
    const estimate = checked(
      estimators.get(estimator),
      last.estimator === estimator ? known : undefined,
      report,
      policy,
      granted,
    );
    const rate = estimate.rate === undefined ? last.rate : Math.min(MAX_RATE, estimate.rate);
    return { control: { estimator, state: estimate.state, rate, turn }, reason: estimate.reason };
  } catch (error) {
    return { control: { ...last, turn }, reason: `estimator "${estimator}" failed: ${error}`, failed: true };
  }
}
