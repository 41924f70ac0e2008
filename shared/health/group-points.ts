// The group's minutes, from its workers'. Each shard counts once, however many workers have had it.
import { clamp, maxBy, minBy } from "../numbers.ts";
import { joinExcessBy, joinWorkers } from "../series/join.ts";
import { MINUTE_MS } from "../time.ts";
import type { Lineage } from "./lineages.ts";
import { startOfMinute } from "./minutes.ts";
import { KEPT_MINUTES } from "./past.ts";
import { maxKnown, type Point, sumKnown } from "./points.ts";

interface Contributor {
  points: readonly Point[];
  /** How long it may go without reporting. */
  silenceMs: number;
  isPresent: boolean;
  state: Lineage["state"];
}

/** A worker's latest point at the end of the minute. Its lag stands until others have its shards. */
function findStanding({ points, silenceMs, isPresent, state }: Contributor, start: number) {
  const index = points.findLastIndex(({ at }) => at < start + MINUTE_MS);
  const [point, next] = [points[index], points[index + 1]];
  if (!point) return [];
  const isStale = start - point.at > silenceMs;
  if (isStale && (next || state === "replaced")) return [];
  const goesOn = next ? !isStale && !next.followsRest : isPresent;
  return { point, goesOn, isAtWork: goesOn || point.at >= start };
}

/** `shardCount` is the group's. Newer readings are counted first, and older ones only for the shards that are left. */
export function groupPoints(workers: readonly Contributor[], shardCount: number): Point[] {
  const starts = new Set(workers.flatMap(({ points }) => points.map(({ at }) => startOfMinute(at))));
  const kept = [...starts].sort((a, b) => a - b).slice(-KEPT_MINUTES);
  return kept.map((start) => {
    const standing = workers
      .flatMap((worker) => findStanding(worker, start))
      .sort((a, b) => Number(b.goesOn) - Number(a.goesOn) || b.point.at - a.point.at);
    let uncounted = Math.max(
      shardCount,
      maxBy(standing, ({ point }) => point.shardCount),
    );
    const counted = standing.map(({ point, goesOn, isAtWork }, index) => {
      const lagShare = point.shardCount > 0 ? clamp(uncounted / point.shardCount, 0, 1) : Number(index === 0);
      uncounted -= point.shardCount;
      return { point, lagShare, isAtWork, rateShare: goesOn ? 1 : lagShare * Number(isAtWork) };
    });
    const atWork = standing.filter(({ isAtWork }) => isAtWork).map(({ point }) => point);
    const withLag = counted.filter(({ lagShare }) => lagShare > 0);
    const totalLag = (field: "lagRecords" | "lowLagRecords") =>
      sumKnown(withLag, ({ point, lagShare }) => point[field] && point[field] * lagShare);
    const shown = joinWorkers(
      counted.map((worker) => ({ worker, point: worker.point.shown })),
      ({ worker }, { isOfShards, overWorkers }) =>
        isOfShards ? worker.lagShare : overWorkers === "sum" ? worker.rateShare : Number(worker.isAtWork),
    );
    shown.workers = Math.max(1, Math.round(shown.workers ?? 0));
    const { readRate = 0, rate = 0, batchMs, schedulingDelayMs, backpressure = 0 } = shown;
    return {
      from: minBy(atWork, ({ from }) => (from < start ? Infinity : from)),
      at: maxBy(atWork, ({ at }) => at),
      shardCount,
      followsRest: atWork.every((point) => point.followsRest),
      paused: atWork.find((point) => point.paused)?.paused,
      readRate,
      rate,
      lagRecords: totalLag("lagRecords"),
      hasLagRisen: atWork.some((point) => point.hasLagRisen),
      lowLagRecords: totalLag("lowLagRecords"),
      lagMs: maxKnown(withLag, ({ point }) => point.lagMs),
      lowLagMs: maxKnown(atWork, (point) => point.lowLagMs),
      batchMs,
      schedulingDelayMs,
      backpressure,
      shown: { ...shown, ...joinExcessBy(atWork.map((point) => point.shown)) },
      gcShare: maxBy(atWork, (point) => point.gcShare),
    };
  });
}
