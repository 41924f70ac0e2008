// The limits of observe mode, which hold nobody back.
import type { Limits } from "../contract/limits.ts";
import type { Shard } from "../contract/report.ts";
import { MAX_RATE } from "../contract/values.ts";
import { SECOND_MS } from "../time.ts";
import type { Control } from "./control.ts";
import { openBatchSize, type TimedRecords } from "./open-batch.ts";
import { split } from "./split.ts";

interface Reader {
  control: Control;
  intervalMs: number;
  lastBatch: TimedRecords | undefined;
}

/** `limits` with nothing that binds. What they were becomes their `advice`. */
export function openLimits(limits: Limits, reader: Reader, shards: readonly Shard[]): Limits {
  const { intervalMs, control, lastBatch = { records: 0, processingMs: 0 } } = reader;
  const perBatch = (rate: number) => Math.ceil((rate * intervalMs) / SECOND_MS);
  const wanted = Math.max(openBatchSize(lastBatch, intervalMs), perBatch(control.rate ?? 0));
  const maxRecords = Math.min(wanted, perBatch(MAX_RATE));
  const rate = (maxRecords * SECOND_MS) / intervalMs;
  const readable = shards.filter(({ state }) => !state);
  const caps = readable.map(() => maxRecords);
  const shares = split({
    records: maxRecords,
    shards: readable,
    caps,
    floor: 0,
    intervalMs,
    turn: control.turn,
  }).values();
  return {
    ...limits,
    rate,
    maxRecords,
    limitedBy: "observe",
    fallbackRate: rate,
    advice: { rate: limits.rate, limitedBy: limits.limitedBy },
    shards: Object.fromEntries(
      shards.map(({ id, state }) => [id, { maxRecords: state ? 0 : (shares.next().value ?? 0) }]),
    ),
  };
}
