// The options that every way of using the client shares.
import { hostname } from "node:os";
import type { Clock, Draw } from "../shared/clock.ts";
import type { WorkerRef } from "../shared/contract/values.ts";
import { randomId } from "../shared/digest.ts";
import type { Emit } from "./events.ts";
import type { SigningOptions } from "./signed-fetch.ts";

export interface ClientOptions extends SigningOptions {
  /** `HEADGATE_URL` by default. */
  url?: string;
  /** The deadline of each call, 3 s by default. Calls are not retried. */
  timeoutMs?: number;
  /** For tests and simulations: the time, in place of the host's. */
  clock?: Clock;
}

export interface WorkerOptions extends ClientOptions {
  /** `HEADGATE_STREAM` by default. */
  stream?: string;
  /** `HEADGATE_GROUP` by default. */
  group?: string;
  /** Must differ between running workers. By default, the host's name and a random ending. */
  worker?: string;
  /** By default the policy's, or else 1 s. */
  batchIntervalMs?: number;
  /**
   * Records a second until the service first answers, if it is down at the start. 0 waits. By default it is the last
   * safe rate of the worker's shards, if the source stores that, or else 10.
   */
  startRate?: number;
  /**
   * `observe` reports but is never held back, whatever the policy says. `off` does not even call the service, as in a
   * unit test. `HEADGATE_MODE` by default, and without that the policy decides.
   */
  mode?: "observe" | "off";
  /** By default, trouble is written to stderr. */
  onEvent?: Emit;
  /** For tests and simulations: the draws behind all jitter, in place of `Math.random`. */
  random?: Draw;
}

export function chooseMode({ mode }: WorkerOptions): WorkerOptions["mode"] {
  const chosen = mode ?? (process.env.HEADGATE_MODE || undefined);
  if (chosen === undefined || chosen === "observe" || chosen === "off") return chosen;
  throw new TypeError(`mode, or HEADGATE_MODE, must be "observe" or "off". It is ${JSON.stringify(chosen)}.`);
}

export function nameWorker({ stream, group, worker, random = Math.random, ...options }: WorkerOptions): WorkerRef {
  const unused = chooseMode(options) === "off" ? "none" : undefined;
  stream ??= process.env.HEADGATE_STREAM ?? unused;
  group ??= process.env.HEADGATE_GROUP ?? unused;
  if (stream === undefined || group === undefined) {
    throw new TypeError(
      "The worker cannot name its group. Give stream and group, or set HEADGATE_STREAM and HEADGATE_GROUP.",
    );
  }
  return { stream, group, worker: worker ?? `${hostname().slice(0, 64)}-${randomId(random)}` };
}

/** Returns `value` if it is a number and at least `least`. NaN or text would make a loop spin, or wait for ever. */
export function requireAtLeast(option: string, value: number, least: number): number {
  if (Number.isFinite(value) && value >= least) return value;
  throw new RangeError(`${option} must be a number, and at least ${least}. It is ${typeof value} ${value}.`);
}
