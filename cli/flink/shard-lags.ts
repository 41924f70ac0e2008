// A Kinesis source's lag. Flink goes on giving the last lag of a shard that has finished, so that must be left out.
import { maxBy } from "../../shared/numbers.ts";
import type { MeasuredVertex } from "./measure.ts";

/** A source that is held back more than this may not have polled a shard since the last reading. */
const BACKPRESSURED_MS_A_SECOND = 500;

/** Returns a function that gives a stage its `lagMs`. It remembers the last reading. */
export function trackShardLags() {
  const last = new Map<string, { lagMs: number; isFinished: boolean }>();
  return (measured: MeasuredVertex): MeasuredVertex => {
    const { vertex, stage, shardLagsMs } = measured;
    if (!shardLagsMs?.size) return measured;
    const isPolling = stage.subtasks?.every(
      (task) => (task.backPressuredTimeMsPerSecond ?? 0) < BACKPRESSURED_MS_A_SECOND,
    );
    const readings = [...shardLagsMs].map(([name, lagMs]) => {
      const before = last.get(vertex.id + name);
      // A lag that is being worked off, or is growing, never stays the same to the millisecond.
      const reading = { lagMs, isFinished: before?.lagMs === lagMs && Boolean(before.isFinished || isPolling) };
      last.set(vertex.id + name, reading);
      return reading;
    });
    return {
      ...measured,
      stage: { ...stage, lagMs: maxBy(readings, ({ lagMs, isFinished }) => (isFinished ? 0 : lagMs)) },
    };
  };
}
