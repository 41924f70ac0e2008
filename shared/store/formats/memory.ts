// What a group keeps of its departed workers, as it is stored.
import * as z from "zod";
import type { CompactedWorker, Memory, ShardReading } from "../../health/observation.ts";
import type { GroupSpeed } from "../../health/speed.ts";
import { presenceFields, shardSchema, stragglerSchema } from "./activity.ts";
import { columnsSchema, toColumns } from "./columns.ts";
import { type Fields, number, optionalFlag, optionalNumber, storedType } from "./format.ts";
import { renameFields, upgradeFormat2Minutes } from "./renames.ts";

const compactedWorkerSchema = z.object({
  name: z.string(),
  ...presenceFields,
  eventDriven: optionalFlag,
} satisfies Fields<CompactedWorker>);

const { id, state, failing, lagRecords, lagMs } = shardSchema.shape;

const readingSchema = z.object({
  id,
  state,
  failing,
  lagRecords,
  lagMs,
  at: number,
  worker: z.string().optional(),
  isReleased: optionalFlag,
  straggler: stragglerSchema.optional(),
} satisfies Fields<ShardReading>);

const speedSchema = z.object({
  rate: number,
  estimator: z.string().optional(),
  state: z.unknown().optional(),
  stateVersion: optionalNumber,
  intervalMs: number,
  at: number,
} satisfies Fields<GroupSpeed>);

const format2Schema = z.looseObject({ workers: z.array(z.looseObject({})) });

function upgradeFormat2(content: unknown) {
  const { workers, ...memory } = format2Schema.parse(content);
  return {
    ...renameFields(memory, { folded: "compacted" }),
    workers: workers.map((worker) => ({ ...worker, minutes: upgradeFormat2Minutes(worker.minutes) })),
  };
}

export const storedMemory = storedType<Memory>({
  schema: z.object({
    workers: z.array(compactedWorkerSchema),
    shards: columnsSchema(readingSchema),
    compacted: columnsSchema(z.object({ name: z.string(), until: number })),
    speed: speedSchema.optional(),
  } satisfies Fields<Memory>),
  pack: ({ workers, shards, compacted, speed }) => ({
    workers: workers.map((worker) => ({ ...worker, minutes: toColumns(worker.minutes) })),
    shards: toColumns(shards),
    compacted: toColumns(compacted),
    speed,
  }),
  upgrades: { 2: upgradeFormat2 },
});
