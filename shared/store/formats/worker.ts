// A worker's own item, as it is stored. The cursor holds the same bytes.
import * as z from "zod";
import type { Control } from "../../control/control.ts";
import type { Grant } from "../../control/estimator.ts";
import { parseLimiter } from "../../control/limiter.ts";
import type { WorkerClock } from "../../worker/clock.ts";
import type { ShardSet } from "../../worker/name-clash.ts";
import type { Snapshot, Worker } from "../../worker/state.ts";
import { activityFields, detailSchema, packActivity, packDetail } from "./activity.ts";
import { toColumns } from "./columns.ts";
import { type Fields, number, optionalFlag, optionalNumber, storedType } from "./format.ts";
import { historyEntriesSchema } from "./history.ts";
import { leaseSchema } from "./ledger.ts";
import { limiterSchema } from "./limiter.ts";
import { renameFields, upgradeFormat2Minutes } from "./renames.ts";
import { storedSettingsSchema } from "./settings.ts";
import { memberSchema, packMember } from "./sink.ts";

/** The store never looks into `state`. Its estimator upgrades it, by `stateVersion`. */
const controlSchema = z.object({
  estimator: z.string(),
  state: z.unknown().optional(),
  stateVersion: optionalNumber,
  rate: optionalNumber,
  turn: number,
  reach: z.object({ shortBatches: number, factor: optionalNumber }).optional(),
} satisfies Fields<Control>);

const grantSchema = z.object({ rate: number, maxRecords: number, limitedBy: limiterSchema } satisfies Fields<Grant>);

const snapshotSchema = z.object({ at: number, parts: number, shardsDigest: z.string() } satisfies Fields<Snapshot>);

const clockSchema = z.object({
  offsetMs: number,
  reportStamp: number,
  batchStamp: number,
  unconfirmed: z.object({ stamp: number, leadMs: number }).optional(),
} satisfies Fields<WorkerClock>);

const shardSetSchema = z.object({
  key: z.string(),
  seenAt: number,
  hasReturned: optionalFlag,
} satisfies Fields<ShardSet>);

const workerSchema = z.object({
  historyId: z.string(),
  writeId: z.string(),
  ...activityFields,
  ownInterval: optionalFlag,
  observes: optionalFlag,
  eventDriven: optionalFlag,
  paidUntil: optionalNumber,
  continuous: optionalFlag,
  sourceFault: z.object({ reason: z.string(), since: number }).optional(),
  clock: clockSchema,
  shardSets: z.array(shardSetSchema).optional(),
  control: controlSchema,
  granted: grantSchema.optional(),
  usage: optionalNumber,
  recordBytes: optionalNumber,
  settings: storedSettingsSchema,
  settingsUntil: number,
  archived: number,
  leases: z.array(leaseSchema),
  sink: memberSchema.optional(),
  detail: detailSchema.optional(),
  snapshot: snapshotSchema.optional(),
  batches: historyEntriesSchema,
} satisfies Fields<Worker>);

const FORMAT_1_SETTINGS_MS = 25_000;

const format1Schema = z.looseObject({
  lineage: z.string(),
  settingsAt: number,
  granted: z.looseObject({ limitedBy: z.string() }).optional(),
  settings: z.looseObject({ mode: z.string().optional() }),
});

/**
 * Format 1 spelled the limiter as text, took every clock for right, and marked a worker that cannot obey limits in its
 * copy of the settings.
 */
function upgradeFormat1(content: unknown) {
  const { lineage, settingsAt, granted, ...worker } = format1Schema.parse(content);
  return {
    ...worker,
    historyId: lineage,
    settingsUntil: settingsAt + FORMAT_1_SETTINGS_MS,
    clock: { offsetMs: 0, reportStamp: worker.reportedAt, batchStamp: worker.batchAt },
    granted: granted && { ...granted, limitedBy: parseLimiter(granted.limitedBy) },
    observes: worker.settings.mode === "observe" || undefined,
  };
}

const format2Schema = z.looseObject({ leases: z.array(z.looseObject({ pool: z.string() })) });

/** Format 2 kept a worker's share of its sink as a lease. Its search is not carried over: see sink.ts. */
function upgradeFormat2(content: unknown) {
  const { leases, ...worker } = format2Schema.parse(content);
  return {
    ...renameFields(worker, { doubtedCount: "hasCountOutlier", doubtedAge: "ageOutlier" }),
    clock: renameFields(worker.clock, { doubted: "unconfirmed" }),
    minutes: upgradeFormat2Minutes(worker.minutes),
    sink: undefined,
    leases: leases.filter(({ pool }) => !pool.startsWith("sink#")),
  };
}

export const storedWorker = storedType<Worker>({
  schema: workerSchema,
  pack: (worker) => ({
    ...worker,
    sink: worker.sink && packMember(worker.sink),
    detail: worker.detail && packDetail(worker.detail),
    ...packActivity(worker),
    batches: toColumns(worker.batches),
  }),
  upgrades: { 1: upgradeFormat1, 2: upgradeFormat2 },
});
