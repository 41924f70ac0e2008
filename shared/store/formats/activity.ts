// What a worker has been doing, as it is stored: its minutes, its shards and stages, and the shards that it let go.
import * as z from "zod";
import type { Shard } from "../../contract/report.ts";
import type { Minute } from "../../health/minutes.ts";
import type { Release } from "../../health/releases.ts";
import type { Straggler } from "../../health/stragglers.ts";
import type { Activity } from "../../worker/activity.ts";
import type { Detail } from "../../worker/state.ts";
import { columnsSchema, toColumns } from "./columns.ts";
import { type Fields, number, optionalFlag, optionalNumber, storedType } from "./format.ts";
import { limiterSchema } from "./limiter.ts";
import { upgradeFormat2Minutes } from "./renames.ts";
import { stageSchema } from "./stages.ts";

export const minutesSchema = columnsSchema(
  z.object({
    from: optionalNumber,
    at: number,
    spanMs: number,
    assignment: optionalNumber,
    shardCount: optionalNumber,
    restarts: optionalNumber,
    paused: optionalFlag,
    batches: number,
    failedBatches: optionalNumber,
    records: number,
    processingMs: number,
    smallRecords: optionalNumber,
    smallMs: optionalNumber,
    limit: number,
    allowed: number,
    swing: number,
    backpressuredMs: number,
    excess: optionalNumber,
    excessBy: limiterSchema.optional(),
    lagRecords: optionalNumber,
    lagMs: optionalNumber,
    lowLagRecords: optionalNumber,
    lowLagMs: optionalNumber,
    highLagRecords: optionalNumber,
    highLagMs: optionalNumber,
    lowDelayMs: optionalNumber,
    longestDelayMs: optionalNumber,
    fetchMs: optionalNumber,
    sinkMs: optionalNumber,
    gcMs: optionalNumber,
    checkpointMs: optionalNumber,
    priorCheckpointMs: optionalNumber,
    slowByGc: optionalNumber,
    slowByCheckpoint: optionalNumber,
  } satisfies Fields<Minute>),
);

export const storedMinutes = storedType<Minute[]>({
  schema: minutesSchema,
  pack: toColumns,
  upgrades: { 2: upgradeFormat2Minutes },
});

export const stragglerSchema = z.object({
  id: z.string(),
  since: number,
  records: number,
  movedAt: number,
  lagMs: optionalNumber,
  uncountedLag: optionalNumber,
} satisfies Fields<Straggler>);

/** When a worker reported, and its minutes. A group's memory keeps these of a departed worker too. */
export const presenceFields = {
  seenAt: number,
  reportedAt: number,
  batchAt: number,
  assignedAt: optionalNumber,
  leftAt: optionalNumber,
  isDone: optionalFlag,
  intervalMs: number,
  minutes: minutesSchema,
};

/** The part of a worker's item that health is judged from. */
export const activityFields = {
  ...presenceFields,
  stragglers: columnsSchema(stragglerSchema).optional(),
  hasCountOutlier: optionalFlag,
  ageOutlier: z.object({ claimedMs: number, possibleMs: number }).optional(),
} satisfies Fields<Activity>;

export const packActivity = ({ minutes, stragglers }: Activity) => ({
  minutes: toColumns(minutes),
  stragglers: stragglers && toColumns(stragglers),
});

export const shardSchema = z.object({
  id: z.string(),
  records: optionalNumber,
  bytes: optionalNumber,
  processingMs: optionalNumber,
  lagRecords: optionalNumber,
  lagMs: optionalNumber,
  state: z.enum(["waiting", "finished"]).optional(),
  failing: z.object({ position: z.string().optional(), attempts: number }).optional(),
} satisfies Fields<Shard>);

export const detailSchema = z.object({
  shards: columnsSchema(shardSchema),
  stages: z.array(stageSchema).optional(),
} satisfies Fields<Detail>);

export const packDetail = ({ shards, stages }: Detail) => ({ shards: toColumns(shards), stages });

export const storedDetail = storedType<Detail>({ schema: detailSchema, pack: packDetail });

export const storedReleases = storedType<Release[]>({
  schema: columnsSchema(
    z.object({
      id: z.string(),
      at: number,
      finished: optionalFlag,
      lagRecords: optionalNumber,
      lagMs: optionalNumber,
      straggler: stragglerSchema.optional(),
    } satisfies Fields<Release>),
  ),
  pack: toColumns,
});
