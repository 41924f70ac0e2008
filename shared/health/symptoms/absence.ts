// Symptoms of reading that nobody does: in the whole group, or on some of its shards.
import { duration } from "../../format.ts";
import { maxBy, minBy } from "../../numbers.ts";
import { MINUTE_MS } from "../../time.ts";
import { listNames, type Rule } from "../rule.ts";

export const detectSilence: Rule = ({ now, workers, present, isResting, firstReportAt, lastReportAt }) => {
  if (present.length > 0 || isResting || (firstReportAt === undefined && workers.length === 0)) return undefined;
  const last = workers.filter(({ state }) => state !== "replaced");
  const seenAt = maxBy(last, (worker) => worker.seenAt);
  const haveLeft = last.length > 0 && last.every(({ state }) => state === "left");
  const isMisdated = !haveLeft && now - seenAt < MINUTE_MS;
  return {
    summary: [
      `No report for ${lastReportAt === undefined ? "days" : duration(now - lastReportAt)}, so lag is unknown.`,
      haveLeft ? " Every worker left cleanly and none has taken over, as after a failed rollout." : "",
      isMisdated ? " Reports do arrive, but they are dated that long ago." : "",
    ].join(""),
    since: lastReportAt,
    evidence: { lastReportAt, silentMs: lastReportAt && now - lastReportAt, workers: last.length },
    remedy: isMisdated
      ? "Check the workers' clocks, and that they send completedAt as the time at which the batch ended."
      : `Check that the workers are running and can reach the service. ${haveLeft ? "If the group runs on a schedule, set alarms.silentMs above the time between its runs. " : ""}If it is a job that has finished, have it leave as done, or delete it.`,
  };
};

export const detectUnreadShard: Rule = ({ now, present, shards, lastReportAt = now }) => {
  const unread = shards.filter(({ isUnread }) => isUnread);
  if (unread.length === 0 || present.length === 0) return undefined;
  const since = minBy(unread, ({ at }) => at);
  // When a whole group dies, one worker is overdue a moment before the rest. Leave that to `silent`.
  if (lastReportAt - since < (now - since) / 2) return undefined;
  const ids = listNames(unread.map(({ id }) => id));
  const names = [...new Set(unread.flatMap(({ worker }) => worker ?? []))];
  const history = names.length > 0 ? `. Last read by ${listNames(names)}.` : ", nor ever before.";
  const which = unread.length === 1 ? `Shard ${ids} has` : `Shards ${ids} have`;
  return {
    summary: `${which} had no reader for ${duration(now - since)}${history}`,
    since,
    evidence: { unreadShards: unread.length, shard: unread[0]?.id, worker: names[0] },
    remedy:
      'Start another worker, or have the others rebalance. If a shard is gone for good, report it once with state "finished".',
  };
};
