import * as z from "zod";
import { count, durationMs, intervalMs, rate } from "./values.ts";

const shardLimitSchema = z.object({
  maxRecords: count,
  maxBytes: count.optional().describe("Kinesis only: bytes per batchIntervalMs. An excess is owed to later batches"),
  pollIntervalMs: durationMs.optional().describe("Kinesis only: the least time between two GetRecords calls"),
});
export type ShardLimit = z.infer<typeof shardLimitSchema>;

const holdSchema = z.object({
  forMs: durationMs.describe("Post with the first report that is made this long after the last request was sent"),
  maxReports: count.describe("Post once this many reports are waiting"),
  lateMs: durationMs.describe("A batch is news if schedulingDelayMs + processingMs is above this"),
  slowMs: durationMs.describe("A batch is news if processingMs is above slowMs + slowMsPerRecord × records"),
  slowMsPerRecord: z.number().min(0),
  fastMs: durationMs.describe("A batch that was cut by a limit is news if processingMs is below this"),
});
export type Hold = z.infer<typeof holdSchema>;

export const limitsSchema = z.object({
  rate: rate.describe("Records a second"),
  maxRecords: count.describe("May be read once per batchIntervalMs. 0 means read nothing now"),
  batchIntervalMs: intervalMs,
  limitedBy: z
    .string()
    .describe("initialRate, estimate, minRate, a policy field, budget:NAME, guard:NAME, kinesis, sink or observe"),
  validForMs: durationMs.describe("Counted from when the request was sent"),
  fallbackRate: rate.describe("The rate to read at after these limits expire, while the service cannot be reached"),
  mode: z.enum(["enforce", "observe"]),
  advice: z
    .object({ rate, limitedBy: z.string() })
    .optional()
    .describe("In observe mode, where the limits hold nobody back: what they would be if they were enforced"),
  maxQueuedBatches: count.describe("How many read batches may wait in the consumer"),
  minRecordsPerBatch: count.optional(),
  maxWaitMs: durationMs.optional().describe("The longest wait for minRecordsPerBatch"),
  waitMs: durationMs.optional().describe("For an eventDriven worker: how long its next batch must wait"),
  startInMs: durationMs
    .optional()
    .describe("Advice: begin batches this long after the answer, or whole intervals later"),
  hold: holdSchema.optional().describe("Until it has news, the worker may hold its reports. Without it, post each one"),
  counted: z.boolean().optional().describe("In the answer to a report: false if it was a repeat or out of date"),
  cursor: z.string().optional().describe("To send with the next report"),
  shards: z.record(z.string(), shardLimitSchema),
});
export type Limits = z.infer<typeof limitsSchema>;
