// Causes in the limits: they are too low, unsteady, or not obeyed. None applies in observe mode.
import type { Policy } from "../../contract/policy.ts";
import { formatLimiter, isGuard, isOfBudget, type Limiter } from "../../control/limiter.ts";
import { activeWindows } from "../../control/windows.ts";
import { amount, duration, percent, roundFigure } from "../../format.ts";
import { maxBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { catchUpRate, workerCapacity } from "../flow.ts";
import { guardTitle } from "../guards.ts";
import { type Minute, mergeMinutes } from "../minutes.ts";
import { mergeLatest, type Point, RECENT_MS, STEADY_MS, timeShare } from "../points.ts";
import { detectFirst, quote, type Rule, who } from "../rule.ts";
import { lastingSince } from "../trends.ts";
import type { View, WorkerView } from "../view.ts";
import { describeRival } from "./sharing.ts";

/** A worker that reads this many times its limit is ignoring it. */
const IGNORED_FACTOR = 1.25;
/** A worker that is busy for less than this share of the time has capacity to spare. */
const SPARE_BELOW = 0.8;
/** A limit oscillates if it changes by this share of itself from one batch to the next, on average. */
const OSCILLATING_SWING = 0.25;
/** A worker whose batches are this share of its limit is using it. */
const USED_SHARE = 0.5;
const MIN_BATCHES = 3;

const workersUnderLimits = ({ isEnforced, present }: View): WorkerView[] =>
  isEnforced ? present.filter(({ continuous }) => !continuous) : [];

/** A worker's share of the group's cap may trail what it reads. That does no harm while the group keeps to the cap. */
const keepsToGroupCap = ({ policy, group }: View, { granted }: WorkerView): boolean =>
  granted?.limitedBy === "maxRatePerGroup" &&
  (group.points.at(-1)?.readRate ?? 0) <= IGNORED_FACTOR * (policy.maxRatePerGroup ?? 0);

export const detectIgnoredLimit: Rule = (view) =>
  detectFirst(workersUnderLimits(view), (worker) => {
    if (keepsToGroupCap(view, worker)) return undefined;
    const { recent, minutes, intervalMs } = worker;
    // Where the limit swings, a batch may have been read under the higher of two.
    const overreads = ({ records, allowed, swing, batches }: Minute) =>
      records > IGNORED_FACTOR * (allowed + swing / 2) + batches;
    const latest = mergeLatest(minutes, STEADY_MS) ?? recent;
    if (recent.batches < MIN_BATCHES || recent.spanMs < MINUTE_MS || !overreads(recent) || !overreads(latest))
      return undefined;
    // A batch that waited in a queue was read earlier, so the limits of that earlier time count too.
    const from = recent.at - recent.spanMs;
    const queuedMs = maxBy(minutes, ({ at, longestDelayMs = 0 }) => (at > from ? longestDelayMs : 0));
    const whileQueued = minutes.filter(
      ({ at, batches }) => queuedMs > intervalMs && batches > 0 && at > from - queuedMs,
    );
    const allowed = maxBy([recent, ...whileQueued], (minute) => minute.allowed / minute.batches);
    const records = recent.records / recent.batches;
    if (records <= IGNORED_FACTOR * allowed) return undefined;
    return {
      summary: `${who(worker)} reads ${amount(records)} records a batch, but is granted ${amount(allowed)}.`,
      evidence: { worker: worker.name, records, maxRecords: allowed },
      remedy:
        'Check that it passes maxRecords to each read, and reads once an interval. If it cannot, set mode to "observe".',
    };
  });

/** The caps that are fields of the policy, for which a finding can suggest a value. */
const CAP_SETTINGS = [
  "maxRatePerWorker",
  "maxRatePerShard",
  "maxRatePerGroup",
  "maxRecordsPerBatch",
  "initialRate",
  "targetUtilization",
] as const;

/** Something that can hold a worker below the rate that it could take. */
type Cap = Limiter | "targetUtilization";

/** Two caps leave `limitedBy` at "estimate": the cap on one busy shard, and a low target for the estimator. */
function bindingCap({ granted, detail, intervalMs }: WorkerView, policy: Policy): Cap | undefined {
  const limitedBy = granted?.limitedBy ?? "estimate";
  // A pause has a finding of its own.
  if (limitedBy === "paused") return undefined;
  if (limitedBy !== "estimate" && limitedBy !== "minRate" && limitedBy !== "minRatePerShard") return limitedBy;
  const shardCap = Math.floor(((policy.maxRatePerShard ?? Infinity) * intervalMs) / 1000);
  if (detail.shards.some(({ records = 0 }) => records >= shardCap)) return "maxRatePerShard";
  return (policy.targetUtilization ?? 1) < SPARE_BELOW ? "targetUtilization" : undefined;
}

/** The cap as the subject of a sentence, and what to do about it. */
function describeCap(
  cap: Cap,
  { value, suggested, window, budget }: { value?: number; suggested?: number; window?: string; budget?: string },
): [name: string, remedy: string] {
  if (cap !== "targetUtilization" && isGuard(cap)) {
    const remedy =
      "The limit rises as soon as the gauge has room. Give the database more capacity, or raise the guard's maximum.";
    return [guardTitle(budget ?? "", cap.guard), remedy];
  }
  if (typeof cap !== "string")
    return [`Budget ${quote(cap.budget)}`, "Raise the budget only if what it protects can take more."];
  if (cap === "kinesis") return ["The read quota of Kinesis", "Move groups to enhanced fan-out, or add shards."];
  if (cap === "sink") {
    const remedy = "Check the sink: more load made batches slow down or fail. The cap rises as soon as that ends.";
    return ["Headgate's search for what the sink can take", remedy];
  }
  const where = window === undefined ? "" : ` in window ${window}`;
  const name = `${cap}${value === undefined ? "" : ` (${amount(value)})`}${where}`;
  if (value === 0)
    return [name, `A cap of 0 is a pause. Lift it${where}, or set alarms.mutedUntil to the end of the pause.`];
  const raise = `${cap}${where}${suggested ? ` to about ${amount(suggested)}` : ""}, if what it protects can take that.`;
  return [name, window === undefined ? `Raise ${raise}` : `Wait for the window to end, or raise ${raise}`];
}

/** The active window that gives a setting its value: its name, or else its place in the policy's list. */
function findWindow({ policy, now }: View, field: (typeof CAP_SETTINGS)[number]) {
  const window = activeWindows(policy, now).findLast((each) => field !== "initialRate" && each[field] !== undefined);
  return window && (window.name ?? 1 + (policy.windows?.indexOf(window) ?? 0));
}

export const detectBindingCap: Rule = (view) =>
  detectFirst(workersUnderLimits(view), (worker) => {
    const { policy } = view;
    const { recent, points } = worker;
    const cap = bindingCap(worker, policy);
    const utilization = timeShare(recent.processingMs, recent);
    // A cap holds back only a worker that reads up to it. A cap on shards may hold back just one of them.
    const isPerShard = cap === "maxRatePerShard" || cap === "kinesis";
    const latest = mergeLatest(worker.minutes, STEADY_MS) ?? recent;
    const leastRecords = isPerShard ? 0 : USED_SHARE * Math.min(latest.allowed, latest.limit * latest.batches);
    const usesLimit = worker.state === "paused" || latest.records > leastRecords;
    if (!cap || !usesLimit || utilization >= SPARE_BELOW) return undefined;
    const field = CAP_SETTINGS.find((name) => name === cap);
    const value = field && policy[field];
    const readRate = points.at(-1)?.readRate ?? 0;
    const capacity = workerCapacity(worker);
    const factor = Math.min(catchUpRate([worker]) ?? Infinity, capacity ?? Infinity) / readRate;
    const raised =
      value && factor > 1 && factor < Infinity ? Number((value * factor * 1.05).toPrecision(2)) : undefined;
    const suggested = raised && field === "targetUtilization" ? Math.min(raised, 0.95) : raised;
    const window = field && findWindow(view, field);
    const windowText = typeof window === "string" ? quote(window) : window?.toString();
    const [name, remedy] = describeCap(cap, { value, suggested, window: windowText, budget: policy.budget });
    const setting = cap === "targetUtilization" ? cap : formatLimiter(cap);
    const rivalry = cap !== "targetUtilization" && isOfBudget(cap) ? describeRival(view) : { summary: "", remedy: "" };
    return {
      summary: `${name} holds the group back. ${who(worker)} reads ${amount(readRate)} records a second, and is busy only ${percent(utilization)} of the time.${rivalry.summary}`,
      evidence: { setting, value, suggested, window, worker: worker.name, readRate, capacity, utilization },
      remedy: rivalry.remedy + remedy,
    };
  });

export const detectStuckAtFloor: Rule = (view) =>
  detectFirst(workersUnderLimits(view), (worker) => {
    const { now, policy } = view;
    const { recent, granted, points, intervalMs } = worker;
    if (granted?.limitedBy !== "minRate" || recent.batches === 0 || recent.records < recent.allowed / 2)
      return undefined;
    const isAtFloor = ({ rate, readRate }: Point) => rate <= policy.minRate && readRate <= 1.5 * policy.minRate;
    const batchMs = recent.processingMs / recent.batches;
    const isTooHigh = batchMs > intervalMs;
    // A limit may dip to the floor while a queue drains. Batches of that size which still overrun leave no doubt.
    const isPlain = isTooHigh && recent.records <= IGNORED_FACTOR * granted.maxRecords * recent.batches;
    const since = lastingSince(points, isPlain ? 0 : RECENT_MS, isAtFloor);
    if (since === undefined) return undefined;
    const suggested = roundFigure(policy.minRate * (intervalMs / batchMs) * (isTooHigh ? 0.5 : 0.8));
    return {
      summary: `${who(worker)} has been stuck at minRate (${amount(policy.minRate)}) for ${duration(now - since)}. A batch at that rate takes ${duration(batchMs)}, and one is due every ${duration(intervalMs)}.`,
      since,
      evidence: { worker: worker.name, setting: "minRate", value: policy.minRate, suggested, batchMs },
      remedy: isTooHigh
        ? `Even the floor is too much: lower minRate to about ${amount(suggested)}, or lengthen the interval if small batches are no faster.`
        : `It has room for more: raise minRate to about ${amount(suggested)}, or use the adaptive estimator.`,
    };
  });

export const detectOscillation: Rule = (view) =>
  detectFirst(workersUnderLimits(view), (worker) => {
    // A guard moves the limit on purpose.
    if (worker.leases?.some(({ guard }) => guard && !guard.isWaived)) return undefined;
    const [before, ...minutes] = worker.minutes.slice(-4);
    const last = minutes.at(-1);
    if (!before || !last || minutes.length < 2) return undefined;
    const { swing, allowed, records, batches } = minutes.reduce(mergeMinutes);
    // A steady climb or fall is not oscillation, so the net change is subtracted from the sum of the changes.
    const share = (swing - Math.abs(last.limit - before.limit)) / allowed;
    const neverSettles = minutes
      .slice(0, -1)
      .every((minute) => minute.swing > (OSCILLATING_SWING / 2) * minute.allowed);
    if (!(share > OSCILLATING_SWING) || !neverSettles || batches < 5 || records < allowed / 2) return undefined;
    return {
      summary: `${who(worker)} has a limit that saws up and down, by ${percent(share)} from one batch to the next.`,
      evidence: { worker: worker.name, swing: share, estimator: view.policy.estimator },
      remedy:
        view.policy.estimator === "pid"
          ? "Lower pid.proportional or pid.integral, add a little pid.derived, or use the adaptive estimator."
          : "Find out why batch times vary so much. Until then, set maxRatePerWorker near the mean rate.",
    };
  });
