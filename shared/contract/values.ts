// The small value types that every request is made of.
import * as z from "zod";
import { DAY_MS } from "../time.ts";

export const MAX_INTERVAL_MS = DAY_MS;
/** The highest rate whose records per batch are still a safe integer at the longest interval. */
export const MAX_RATE = 1e11;
const MAX_DURATION_MS = 3650 * DAY_MS;
// Read as milliseconds, any present-day count of seconds falls in 1970.
const EARLIEST_TIME = Date.UTC(2001, 0, 1);
const LATEST_TIME = Date.UTC(9999, 0, 1);

/** The name of a stream, group or budget. Names go into signed paths and IAM resources, which mangle other characters. */
export const name = z
  .string()
  .regex(/^(?!\.\.?$)[\w.-]{1,255}$/, 'must be 1 to 255 letters, digits, "_", "." or "-", and not "." or ".."');

/** The id of a worker, shard or stage. */
export const id = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,255}$/u, "must be 1 to 255 printable characters");

/** Short enough for the 1,024 bytes of a sort key, even at four bytes a character. */
export const workerId = id.max(250);

export const count = z.int().min(0);
export const rate = z.number().min(0).max(MAX_RATE);
export const durationMs = z.number().min(0).max(MAX_DURATION_MS);
export const intervalMs = z.number().min(1).max(MAX_INTERVAL_MS);

/** Epoch milliseconds, given as such or in ISO 8601. */
export const instant = z
  .union([z.number(), z.iso.datetime({ offset: true })], "must be epoch milliseconds, or ISO 8601 with a time zone")
  .transform((time) => (typeof time === "string" ? Date.parse(time) : Math.floor(time)))
  .pipe(
    z
      .number()
      .min(EARLIEST_TIME, "is before 2001: give milliseconds since the epoch, not seconds")
      .max(LATEST_TIME, "is far in the future: give milliseconds since the epoch"),
  );

export const groupRefSchema = z.object({ stream: name, group: name });
export type GroupRef = z.infer<typeof groupRefSchema>;

export type WorkerRef = GroupRef & { worker: string };
