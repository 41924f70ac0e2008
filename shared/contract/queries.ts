// Query strings, whose values all arrive as text.
import * as z from "zod";
import { DEFAULT_WORKER, MAX_SHARDS } from "./report.ts";
import { count, groupRefSchema, id, instant, workerId } from "./values.ts";

const pageSize = (usual: number, most: number) => z.coerce.number().int().min(1).max(most).default(usual);

const NOT_A_PAGE = "must be the `next` of an earlier page";

const shardIds = z
  .array(id)
  .max(MAX_SHARDS)
  .transform((ids) => [...new Set(ids)]);

/** The body of `POST /limits`, which is the query of `GET /limits` for lists that no URL can hold. */
export const limitsBodySchema = z.strictObject({
  worker: workerId.optional().describe("Without it, the limits of the whole group"),
  shards: shardIds.optional(),
});

/** API Gateway allows 10,240 bytes for the request line and headers. A longer list would work only locally. */
const MAX_LIST_LENGTH = 10_000;

export const limitsQuerySchema = limitsBodySchema.extend({
  shards: z
    .string()
    .max(MAX_LIST_LENGTH, 'is too long for a URL: POST {"shards": […]} to the same path')
    .transform((ids) => ids.split(",").filter((each) => each !== ""))
    .pipe(shardIds)
    .optional()
    .describe("Shard ids, separated by commas"),
});

export const workerQuerySchema = z.strictObject({
  worker: workerId.default(DEFAULT_WORKER),
  done: z.stringbool().optional().describe("Its work is finished, so nobody need take its place"),
});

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

/** Epoch milliseconds, or ISO 8601. A "+" that was not escaped in the URL arrives as a space. */
const timeInQuery = z
  .string()
  .transform((text) => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : text.replace(/ (?=\d\d:\d\d$)/, "+") || undefined))
  .pipe(z.union([z.literal(0), instant], "must be epoch milliseconds, or ISO 8601 with a time zone").optional())
  .optional();

export const timelineQuerySchema = z.strictObject({
  from: timeInQuery.describe("Epoch milliseconds, or ISO 8601. By default, a day before `to`"),
  to: timeInQuery.describe("By default, now"),
  points: pageSize(1000, 5000).describe("Periods are joined until there are no more than this"),
});
export type TimelineQuery = z.output<typeof timelineQuerySchema>;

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
