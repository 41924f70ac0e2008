// Query strings, whose values all arrive as text.
import * as z from "zod";
import { DEFAULT_WORKER, MAX_SHARDS } from "./report.ts";
import { count, groupRefSchema, id, workerId } from "./values.ts";

const pageSize = (usual: number, most: number) => z.coerce.number().int().min(1).max(most).default(usual);

const NOT_A_PAGE = "must be the `next` of an earlier page";

export const limitsQuerySchema = z.strictObject({
  worker: workerId.optional().describe("Without it, the limits of the whole group"),
  shards: z
    .string()
    .transform((ids) => [...new Set(ids.split(",").filter((each) => each !== ""))])
    .pipe(z.array(id).max(MAX_SHARDS))
    .optional()
    .describe("Shard ids, separated by commas"),
});

export const workerQuerySchema = z.strictObject({ worker: workerId.default(DEFAULT_WORKER) });

export const historyQuerySchema = z.strictObject({
  worker: workerId.optional(),
  limit: pageSize(1000, 10_000),
  after: z
    .string()
    .transform(
      (token) => /^(?<before>\d{1,15}) (?<worker>.+)$/s.exec(Buffer.from(token, "base64url").toString())?.groups,
    )
    .pipe(z.object({ before: z.string().transform(Number).pipe(count), worker: workerId }, NOT_A_PAGE))
    .optional(),
});
export type HistoryQuery = z.output<typeof historyQuerySchema>;

export const groupListQuerySchema = z.strictObject({
  limit: pageSize(100, 1000),
  after: z
    .string()
    .regex(/^[^/]+\/[^/]+$/, NOT_A_PAGE)
    .transform((token) => ({ stream: token.split("/")[0], group: token.split("/")[1] }))
    .pipe(groupRefSchema)
    .optional(),
});
export type GroupListQuery = z.output<typeof groupListQuerySchema>;
