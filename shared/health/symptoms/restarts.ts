// Workers that keep crashing and coming back. That is a symptom once they get nothing done in between.
import { duration, plural } from "../../format.ts";
import { sumBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { firstReportTime, type Minute } from "../minutes.ts";
import { detectFirst, quote, type Rule } from "../rule.ts";
import { traceBack } from "../trends.ts";
import type { View, WorkerView } from "../view.ts";

/** How many restarts, within what time before now, are too many. */
interface Threshold {
  least: number;
  withinMs: number;
}

const OFTEN: Threshold = { least: 3, withinMs: 10 * MINUTE_MS };
const CLOSE_TOGETHER: Threshold = { least: 2, withinMs: 5 * MINUTE_MS };
/** On a stream with nothing to read, finishing nothing is no sign, and three restarts may be three deploys. */
const OFTEN_WHILE_IDLE: Threshold = { ...OFTEN, least: 6 };

/** `minutes` are the latest of the worker's lineage. */
function findRestarts({ now }: View, worker: WorkerView, minutes: readonly Minute[], { least, withinMs }: Threshold) {
  const affected = minutes.filter(({ restarts }) => restarts);
  const recent = affected.filter(({ at }) => now - at <= withinMs);
  const restarts = sumBy(recent, (minute) => minute.restarts ?? 0);
  if (!recent[0] || restarts < least) return undefined;
  const stretch = (minute: Minute) => ({ from: firstReportTime(minute, worker.intervalMs), at: minute.at });
  const countedFrom = stretch(recent[0]).from;
  return {
    since: traceBack(countedFrom, affected.map(stretch)),
    latestAt: recent.at(-1)?.at ?? 0,
    evidence: { worker: worker.name, restarts, spanMs: now - countedFrom },
    text: `A worker has restarted ${plural(restarts, "time")} in ${duration(now - countedFrom)}, lately as ${quote(worker.name)}`,
  };
}

export const detectCrashLoop: Rule = (view) =>
  detectFirst(view.present, (worker) => {
    const { minutes } = worker.remembered;
    const fruitless = minutes.slice(minutes.findLastIndex(({ records }) => records > 0) + 1);
    const found = findRestarts(view, worker, fruitless, worker.lagMs === 0 ? OFTEN_WHILE_IDLE : OFTEN);
    const hasSettled = found && view.now - found.latestAt > worker.silenceMs;
    if (!found || hasSettled) return undefined;
    return {
      summary: `${found.text}, and has finished no record in that time.`,
      since: found.since,
      evidence: found.evidence,
      remedy:
        "Read the log and exit code of a container that died. Suspect a record that kills the process, too little memory, or a liveness probe that gives up too soon.",
    };
  });

export const detectRestarts: Rule = (view) =>
  detectFirst(view.present, (worker) => {
    const { minutes } = worker.remembered;
    const found = findRestarts(view, worker, minutes, OFTEN) ?? findRestarts(view, worker, minutes, CLOSE_TOGETHER);
    if (!found) return undefined;
    return {
      summary: `${found.text}. Each restart leaves its shards unread for a while, and repeats records.`,
      since: found.since,
      evidence: found.evidence,
      remedy:
        "Read the log and exit code of a container that died. If the exits are planned, have each worker leave as it stops.",
    };
  });
