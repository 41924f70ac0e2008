// The trouble is in the limits: they are too low, unsteady, or not obeyed. None of this applies to mere advice.
import type { Policy } from "../../contract/policy.ts";
import { maxBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { capacityOf } from "../figures.ts";
import { type Minute, merge } from "../minutes.ts";
import { firstIn, isBehind, type Rule } from "../rule.ts";
import { type Point, RECENT_MS, STEADY_MS, shareOf, stretch } from "../timeline.ts";
import { lastingSince } from "../trends.ts";
import type { View, WorkerView } from "../view.ts";
import { amount, duration, percent, quoted, rounded, who } from "../words.ts";
import { neededRateOf } from "./capacity.ts";

const IGNORED_FACTOR = 1.25;
/** A worker that is busy for less than this share of the time has capacity to spare. */
const SPARE_BELOW = 0.8;
/** The mean change from one limit to the next, as a share of the limit. */
const OSCILLATING_SWING = 0.25;
const MIN_BATCHES = 3;

const bound = ({ isEnforced, present }: View): WorkerView[] => (isEnforced ? present : []);

export const limitIgnored: Rule = (view) =>
  firstIn(bound(view), (worker) => {
    const { recent, minutes, intervalMs } = worker;
    // Where the limit swings, a batch may have been read under the higher of two.
    const overreads = ({ records, allowed, swing, batches }: Minute) =>
      records > IGNORED_FACTOR * (allowed + swing / 2) + batches;
    const latest = stretch(minutes, STEADY_MS) ?? recent;
    if (recent.batches < MIN_BATCHES || recent.spanMs < MINUTE_MS || !overreads(recent) || !overreads(latest))
      return undefined;
    // A batch that waited in a queue was read under the limits of that time.
    const from = recent.at - recent.spanMs;
    const queuedMs = maxBy(minutes, ({ at, lowDelayMs = 0 }) => (at > from ? lowDelayMs : 0));
    const then = minutes.filter(({ at, batches }) => queuedMs > intervalMs && batches > 0 && at > from - queuedMs);
    const allowed = maxBy([recent, ...then], (minute) => minute.allowed / minute.batches);
    const records = recent.records / recent.batches;
    if (records <= IGNORED_FACTOR * allowed) return undefined;
    return {
      summary: `${who(worker)} reads ${amount(records)} records a batch, but is granted ${amount(allowed)}.`,
      evidence: { worker: worker.name, records, maxRecords: allowed },
      remedy:
        'Check that it passes maxRecords to each read, and reads once an interval. If it cannot, set mode to "observe".',
    };
  });

const CAPS = ["maxRatePerWorker", "maxRatePerShard", "maxRatePerGroup", "maxRecordsPerBatch", "initialRate"] as const;

/** What holds a worker below its estimate, by the name that `limitedBy` gives it. */
function capOn({ granted, detail, intervalMs }: WorkerView, policy: Policy): string | undefined {
  const limitedBy = granted?.limitedBy ?? "estimate";
  if (!["estimate", "minRate", "minRatePerShard"].includes(limitedBy)) return limitedBy;
  const shardCap = Math.floor(((policy.maxRatePerShard ?? Infinity) * intervalMs) / 1000);
  if (detail.shards.some(({ records = 0 }) => records >= shardCap)) return "maxRatePerShard";
  return (policy.targetUtilization ?? 1) < SPARE_BELOW ? "targetUtilization" : undefined;
}

/** The cap as the subject of a sentence, and what to do about it. */
function wordsFor(setting: string, value: number | undefined, suggested: number | undefined): [string, string] {
  const [, budget] = setting.split("budget:");
  if (budget) return [`Budget ${quoted(budget)}`, "Raise the budget, or move another group off it."];
  if (setting === "kinesis") return ["The read quota of Kinesis", "Move groups to enhanced fan-out, or add shards."];
  const cap = value === undefined ? setting : `${setting} (${amount(value)})`;
  if (value === 0) return [cap, "A cap of 0 is a pause. Lift it, or set alarms.mutedUntil to the end of the pause."];
  return [
    cap,
    `Raise ${setting}${suggested ? ` to about ${amount(suggested)}` : ""}, if what it protects can take that.`,
  ];
}

export const capBinding: Rule = (view, earlier) =>
  firstIn(isBehind(earlier) ? bound(view) : [], (worker) => {
    const { policy } = view;
    const { recent, points } = worker;
    const setting = capOn(worker, policy);
    const utilization = shareOf(recent.processingMs, recent);
    // A stalled worker leaves even a low limit unused.
    const usesIt = worker.state === "paused" || recent.records > 0;
    if (!setting || !usesIt || utilization >= SPARE_BELOW || earlier.has("limit-ignored")) return undefined;
    const field = [...CAPS, "targetUtilization" as const].find((cap) => cap === setting);
    const value = field && policy[field];
    const readRate = points.at(-1)?.readRate ?? 0;
    const capacity = capacityOf(worker);
    const factor = Math.min(neededRateOf([worker]) ?? Infinity, capacity ?? Infinity) / readRate;
    const raised =
      value && factor > 1 && factor < Infinity ? Number((value * factor * 1.05).toPrecision(2)) : undefined;
    const suggested = raised && field === "targetUtilization" ? Math.min(raised, 0.95) : raised;
    const [cap, remedy] = wordsFor(setting, value, suggested);
    return {
      summary: `${cap} holds the group back. ${who(worker)} reads ${amount(readRate)} records a second, and is busy only ${percent(utilization)} of the time.`,
      evidence: { setting, value, suggested, worker: worker.name, readRate, capacity, utilization },
      remedy,
    };
  });

export const atFloor: Rule = (view) =>
  firstIn(bound(view), (worker) => {
    const { now, policy } = view;
    const { recent, granted, points, intervalMs } = worker;
    if (granted?.limitedBy !== "minRate" || recent.batches === 0 || recent.records < recent.allowed / 2)
      return undefined;
    const isAtFloor = ({ allowedRate, readRate }: Point) =>
      allowedRate <= policy.minRate && readRate <= 1.5 * policy.minRate;
    const since = lastingSince(points, RECENT_MS, isAtFloor);
    if (since === undefined) return undefined;
    const batchMs = recent.processingMs / recent.batches;
    const isTooHigh = batchMs > intervalMs;
    const suggested = rounded(policy.minRate * (intervalMs / batchMs) * (isTooHigh ? 0.5 : 0.8));
    return {
      summary: `${who(worker)} has been stuck at minRate (${amount(policy.minRate)}) for ${duration(now - since)}. A batch at that rate takes ${duration(batchMs)}, and one is due every ${duration(intervalMs)}.`,
      since,
      evidence: { worker: worker.name, setting: "minRate", value: policy.minRate, suggested, batchMs },
      remedy: isTooHigh
        ? `Even the floor is too much: lower minRate to about ${amount(suggested)}, or lengthen the interval if small batches are no faster.`
        : `It has room for more: raise minRate to about ${amount(suggested)}, or use the adaptive estimator.`,
    };
  });

export const oscillating: Rule = (view) =>
  firstIn(bound(view), (worker) => {
    const [before, ...minutes] = worker.minutes.slice(-4);
    const last = minutes.at(-1);
    if (!before || !last || minutes.length < 2) return undefined;
    const { swing, allowed, records, batches } = minutes.reduce(merge);
    // What is left of the changes once a move in one direction is taken out.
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
