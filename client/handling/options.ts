// What users give for the handling of records, with any source.
import type { BatchStats } from "../events.ts";
import { requireAtLeast } from "../options.ts";

/** The handler's second argument. What it sets as `sinkMs` and `stages` goes into the report. */
export interface Measures extends Pick<BatchStats, "sinkMs" | "stages"> {
  /** Aborts when the handler has taken too long. Pass it on to the calls that it makes. */
  readonly signal: AbortSignal;
}

/** Each shard's records are in order. If it throws, it gets them again. */
export type Handler<Item> = (records: Item[], measures: Measures) => unknown;

export interface HandlerOptions<Item> {
  handler: Handler<Item>;
  /**
   * Whether an error is the fault of a record, so that no retry could mend it. Only such records go to `deadLetter`.
   */
  isPermanent?: (error: unknown) => boolean;
  /** Takes a bad record, so that its shard can go on. Without it, none is skipped. */
  deadLetter?: (record: Item, error: unknown) => unknown;
  /** Without `isPermanent`: how often a record fails alone, at least, before it goes to `deadLetter`. 5 by default. */
  maxAttempts?: number;
  /** How long one call of the handler may take. By default 10 minutes, or ten intervals if that is longer. */
  handlerTimeoutMs?: number;
}

export function checkHandlerOptions<Item>(options: HandlerOptions<Item>): void {
  const { handler, isPermanent, deadLetter, maxAttempts, handlerTimeoutMs } = options;
  if (typeof handler !== "function") throw new TypeError("handler must be a function that takes a batch of records.");
  if (isPermanent !== undefined && typeof isPermanent !== "function") {
    throw new TypeError("isPermanent must be a function that takes an error, and says whether it is a record's fault.");
  }
  if (deadLetter !== undefined && typeof deadLetter !== "function") {
    throw new TypeError("deadLetter must be a function that takes a record and its error.");
  }
  if (maxAttempts !== undefined && !Number.isInteger(requireAtLeast("maxAttempts", maxAttempts, 1))) {
    throw new RangeError(`maxAttempts must be a whole number. It is ${maxAttempts}.`);
  }
  if (handlerTimeoutMs !== undefined) requireAtLeast("handlerTimeoutMs", handlerTimeoutMs, 1);
}
