// The charts by batch, of one worker or of a few together.
import { useRef } from "preact/hooks";
import type { Status, WorkerStatus } from "../../../shared/contract/status.ts";
import type { GroupRef } from "../../../shared/contract/values.ts";
import { clamp, minBy } from "../../../shared/numbers.ts";
import { groupBatchPoints } from "../../../shared/series/batches.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/time.ts";
import type { Mark } from "../parts/plot.ts";
import { asMinutes, mergeLagPoints, type Point } from "../parts/points.ts";
import { getHistory } from "./api.ts";
import { Loaded } from "./frame.tsx";
import { LiveCharts } from "./live-charts.tsx";
import { usePoll } from "./poll.ts";
import { isGone } from "./workers.tsx";

export const BATCHES = 360;

async function loadBatches(ref: GroupRef, workers: WorkerStatus[], signal: AbortSignal): Promise<Point[]> {
  const histories = workers.map(async (worker) => {
    const { batches, next } = await getHistory(ref, signal, { worker: worker.worker, limit: BATCHES });
    const { clockOffsetMs } = worker;
    return { batches: batches.reverse(), clockOffsetMs, hasOlder: next !== undefined, isGone: isGone(worker) };
  });
  return groupBatchPoints(await Promise.all(histories));
}

/** Collects each new reading for as long as the page is open. */
function useReadings(latest: Point | undefined): Point[] {
  const readings = useRef<Point[]>([]);
  if (latest && latest.at !== readings.current.at(-1)?.at)
    readings.current = [...readings.current.slice(-BATCHES), latest];
  return readings.current;
}

interface BatchChartsProps extends GroupRef {
  status: Status;
  /** The workers whose batches are drawn. */
  workers: WorkerStatus[];
  isWholeGroup: boolean;
  marks: Mark[];
}

/**
 * Batches alone would give the wrong lag: a worker that reads nothing sends only heartbeats, which history does not
 * keep, and a shard that moves is in two workers' batches. So a group's lag comes from its status, and batches add
 * detail only where there is one worker.
 */
export function BatchCharts({ status, workers, isWholeGroup, marks, ...ref }: BatchChartsProps) {
  const intervalMs = minBy(workers, (worker) => worker.batchIntervalMs);
  const polled = usePoll((signal) => loadBatches(ref, workers, signal), clamp(intervalMs, SECOND_MS, 10 * SECOND_MS));
  const [worker] = workers;
  const { lastReportAt, lagRecords, lagMs } = isWholeGroup || !worker ? { ...status, ...status.figures } : worker;
  const readings = useReadings(lastReportAt ? { at: lastReportAt, lagRecords, lagMs } : undefined);
  function lagPoints(batches: Point[]): Point[] {
    const exact = [...(workers.length === 1 ? batches : []), ...readings];
    // A minute has its peak at its end, which would pass for a second peak beside exact readings.
    const covered = new Set(exact.map(({ at }) => Math.floor(at / MINUTE_MS)));
    const minutes = asMinutes(status.series).filter(({ at }) => !covered.has(Math.floor(at / MINUTE_MS)));
    return mergeLagPoints([isWholeGroup ? minutes : [], exact], batches[0]?.at);
  }
  return (
    <Loaded polled={polled}>
      {(batches) => <LiveCharts points={batches} lagPoints={lagPoints(batches)} marks={marks} now={status.judgedAt} />}
    </Loaded>
  );
}
