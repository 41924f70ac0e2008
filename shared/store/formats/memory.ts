// What a group keeps of its departed workers, as it is stored.
import * as z from "zod";
import type { FoldedWorker, Memory, ShardReading } from "../../health/observation.ts";
import type { GroupSpeed } from "../../health/speed.ts";
import { presenceFields, shardSchema, stragglerSchema } from "./activity.ts";
import { columnsSchema, toColumns } from "./columns.ts";
import { type Fields, number, optionalFlag, optionalNumber, storedType } from "./format.ts";

const foldedWorkerSchema = z.object({
  name: z.string(),
  ...presenceFields,
  eventDriven: optionalFlag,
} satisfies Fields<FoldedWorker>);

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

export const storedMemory = storedType<Memory>({
  schema: z.object({
    workers: z.array(foldedWorkerSchema),
    shards: columnsSchema(readingSchema),
    folded: columnsSchema(z.object({ name: z.string(), until: number })),
    speed: speedSchema.optional(),
  } satisfies Fields<Memory>),
  pack: ({ workers, shards, folded, speed }) => ({
    workers: workers.map((worker) => ({ ...worker, minutes: toColumns(worker.minutes) })),
    shards: toColumns(shards),
    folded: toColumns(folded),
    speed,
  }),
});
