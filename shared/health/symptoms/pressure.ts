// Symptoms of a consumer that cannot take more: batches queue inside it, or it is held back at the source.

import { duration, percent } from "../../format.ts";
import { MINUTE_MS } from "../../time.ts";
import { showsBackpressure } from "../figures.ts";
import { scheduledSilenceMs } from "../observation.ts";
import type { Point } from "../points.ts";
import { type Detection, detectFirst, type Rule, troubleSince, who } from "../rule.ts";
import { fieldReadings, findRise, lastingSince } from "../trends.ts";
import type { View } from "../view.ts";
import { isMending } from "./lag.ts";

const DELAYED_FOR_MS = 3 * MINUTE_MS;
const BACKPRESSURED_FOR_MS = 5 * MINUTE_MS;
/** A rising delay is reported only once it has reached this share of its threshold. */
const RISING_FROM_SHARE = 0.5;
/** A delay is rising if its trend's step is this share of the threshold. */
const RISING_STEP_SHARE = 0.1;

const DELAY_REMEDY = "Have the consumer read less or work faster, or lengthen its interval.";

/** A consumer with no queue may report no delay, however late its batches start. */
const detectOverlongBatches = ({ now, policy, present }: View): Detection | undefined =>
  detectFirst(present, (worker) => {
    const { intervalMs } = worker;
    const limitMs = Math.max(
      scheduledSilenceMs(policy, intervalMs),
      intervalMs + (policy.alarms.schedulingDelayMs ?? 0),
    );
    const withBatches = worker.points.filter(({ batchMs }) => batchMs);
    const isOverlong = ({ batchMs = 0 }: Point) => batchMs > limitMs;
    const firstEndedAt = lastingSince(withBatches, 0, isOverlong);
    // One such batch may be a hiccup. It is not once the next is late too.
    if (firstEndedAt === undefined || now - firstEndedAt <= intervalMs) return undefined;
    const batchMs = withBatches.at(-1)?.batchMs ?? 0;
    return {
      summary: `${who(worker)} takes ${duration(batchMs)} over a batch, and one is due every ${duration(intervalMs)}, so each starts ${duration(batchMs - intervalMs)} late.`,
      since: firstEndedAt - batchMs,
      evidence: { schedulingDelayMs: batchMs - intervalMs, batchMs, batchIntervalMs: intervalMs, worker: worker.name },
      remedy: DELAY_REMEDY,
    };
  });

export const detectSchedulingDelay: Rule = (view) =>
  detectFirst(view.scopes, (scope) => {
    const { now, policy } = view;
    const { points, intervalMs } = scope;
    const { schedulingDelayMs: thresholdMs = intervalMs } = policy.alarms;
    const { schedulingDelayMs: delayMs = 0, batchMs } = points.at(-1) ?? {};
    if (delayMs < RISING_FROM_SHARE * thresholdMs) return undefined;
    const rise = findRise(
      fieldReadings(points, "schedulingDelayMs"),
      ({ step }) => step >= RISING_STEP_SHARE * thresholdMs,
    );
    const since =
      troubleSince(view, scope, DELAYED_FOR_MS, ({ schedulingDelayMs = 0 }) => schedulingDelayMs > thresholdMs) ??
      rise?.since;
    if (since === undefined) return undefined;
    const cost =
      batchMs === undefined ? "" : ` A batch takes ${duration(batchMs)}, and one is due every ${duration(intervalMs)}.`;
    return {
      summary: `${who(scope)} has had batches queueing for ${duration(now - since)}: each waits ${duration(delayMs)} to start${rise ? ", and that is rising" : ""}.${cost}`,
      since,
      evidence: { schedulingDelayMs: delayMs, thresholdMs, batchMs, batchIntervalMs: intervalMs, worker: scope.name },
      remedy: `Queued batches fill memory. ${DELAY_REMEDY}`,
    };
  }) ?? detectOverlongBatches(view);

export const detectBackpressure: Rule = (view) =>
  detectFirst(showsBackpressure(view) ? view.scopes : [], (scope) => {
    const { now, policy } = view;
    const { backpressureShare } = policy.alarms;
    // A consumer that runs on a schedule starts each run with a backlog, so its runs are judged one by one.
    const isBackpressured = ({ backpressure, followsRest }: Point) => backpressure > backpressureShare && !followsRest;
    const since = troubleSince(view, scope, BACKPRESSURED_FOR_MS, isBackpressured);
    if (since === undefined || isMending(view, scope, since)) return undefined;
    const share = scope.points.at(-1)?.backpressure ?? 0;
    return {
      summary: `${who(scope)} has been held back for ${duration(now - since)}, lately ${percent(share)} of the time: there is more to read than it can or may take.`,
      since,
      evidence: { share, threshold: backpressureShare, worker: scope.name },
      remedy:
        "The consumer is safe, but records wait at the source. Unless it is working off a backlog, remove what holds it back.",
    };
  });
