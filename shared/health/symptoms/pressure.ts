// The consumer cannot take more: batches queue inside it, or it is held back at the source.
import { MINUTE_MS } from "../../time.ts";
import { showsBackpressure } from "../figures.ts";
import { firstIn, type Rule } from "../rule.ts";
import { lastingSince, readingsOf, riseIn } from "../trends.ts";
import { duration, percent, who } from "../words.ts";
import { isMending } from "./lag.ts";

const DELAYED_FOR_MS = 3 * MINUTE_MS;
const HELD_FOR_MS = 5 * MINUTE_MS;
/** As shares of the threshold: how far a rising delay has come, and how large each of its steps is. */
const RISING_FROM_SHARE = 0.5;
const RISING_STEP_SHARE = 0.1;

export const schedulingDelay: Rule = ({ now, policy, subjects }) =>
  firstIn(subjects, (subject) => {
    const { points, intervalMs } = subject;
    const { schedulingDelayMs: thresholdMs = intervalMs } = policy.alarms;
    const { lowDelayMs: delayMs = 0, batchMs } = points.at(-1) ?? {};
    if (delayMs < RISING_FROM_SHARE * thresholdMs) return undefined;
    const rise = riseIn(readingsOf(points, "lowDelayMs"), ({ step }) => step >= RISING_STEP_SHARE * thresholdMs);
    const since = lastingSince(points, DELAYED_FOR_MS, ({ lowDelayMs = 0 }) => lowDelayMs > thresholdMs) ?? rise?.since;
    if (since === undefined) return undefined;
    const cost =
      batchMs === undefined ? "" : ` A batch takes ${duration(batchMs)}, and one is due every ${duration(intervalMs)}.`;
    return {
      summary: `${who(subject)} has had batches queueing for ${duration(now - since)}: each waits ${duration(delayMs)} to start${rise ? ", and that is rising" : ""}.${cost}`,
      since,
      evidence: { schedulingDelayMs: delayMs, thresholdMs, batchMs, batchIntervalMs: intervalMs, worker: subject.name },
      remedy: "Queued batches fill memory. Have the consumer read less or work faster, or lengthen its interval.",
    };
  });

export const backpressure: Rule = (view) =>
  firstIn(showsBackpressure(view) ? view.subjects : [], (subject) => {
    const { now, policy } = view;
    const { backpressureShare } = policy.alarms;
    const since = lastingSince(subject.points, HELD_FOR_MS, ({ heldShare }) => heldShare > backpressureShare);
    if (since === undefined || isMending(view, subject, since)) return undefined;
    const share = subject.points.at(-1)?.heldShare ?? 0;
    return {
      summary: `${who(subject)} has been held back for ${duration(now - since)}, lately ${percent(share)} of the time: there is more to read than it can or may take.`,
      since,
      evidence: { share, threshold: backpressureShare, worker: subject.name },
      remedy:
        "The consumer is safe, but records wait at the source. Unless it is working off a backlog, remove what holds it back.",
    };
  });
