// A worker's conversation with the service. It runs beside the reading, which only ever asks what is already known.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Limits } from "../shared/contract/limits.ts";
import type { ReportInput } from "../shared/contract/report.ts";
import type { WorkerRef } from "../shared/contract/values.ts";
import { type ClientOptions, createClient, type GroupClient, HeadgateError } from "./api.ts";
import { Bell, backoffMs, type Clock, systemClock } from "./clock.ts";
import { type Emit, guarded, logTrouble } from "./events.ts";
import { Fallback } from "./fallback.ts";
import { grantOf } from "./grants.ts";
import { checked } from "./options.ts";
import type { Grant, ShardState } from "./source.ts";

const DEFAULT_INTERVAL_MS = 1000;
const DEFAULT_START_RATE = 10;
/** Only the newest batches say anything of the sink as it is now. */
const MAX_UNSENT = 4;
/** A heartbeat between two batches that merely ran late would understate the worker's demand. */
const INTERVALS_AFTER_BATCH = 1.5;
const RETRY_MS = [500, 4000] as const;

export interface WorkerOptions extends ClientOptions {
  stream: string;
  group: string;
  /** Must differ between running workers. By default, the host's name and a random ending. */
  worker?: string;
  /** By default the policy's, or else 1 s. */
  batchIntervalMs?: number;
  /** Records a second until the service first answers, if it is down at the start. 10 by default; 0 waits. */
  startRate?: number;
  /** By default, trouble is written to stderr. */
  onEvent?: Emit;
  clock?: Clock;
}

export type BatchStats = Omit<ReportInput, "worker" | "completedAt" | "batchIntervalMs" | "shards" | "cursor"> & {
  shards?: ReadonlyMap<string | undefined, { records: number; bytes?: number }>;
};

const signatureOf = (shards: ShardState[]): string => shards.map(({ id, state }) => `${id}\t${state}`).join("\n");

export class Link {
  readonly ref: WorkerRef;
  readonly clock: Clock;
  readonly emit: Emit;
  /** The last that the service gave, valid or not. */
  limits: Limits;
  onLimits = () => {};

  readonly #api: GroupClient;
  readonly #closing = new AbortController();
  readonly #bell: Bell;
  #shards: () => ShardState[];
  #ownIntervalMs: number | undefined;
  #validUntil = 0;
  #fallback: Fallback;
  #isFallingBack = false;
  #failures = 0;
  #lastFailure: "outage" | "refused" | undefined;
  #unsent: (BatchStats & { completedAt: number })[] = [];
  #stamp = 0;
  #reportedShards = "";
  #heartbeatAt = 0;
  #running: Promise<void> | undefined;

  constructor(options: WorkerOptions, shards: () => ShardState[] = () => []) {
    const { stream, group, worker = `${hostname().slice(0, 64)}-${randomBytes(4).toString("hex")}` } = options;
    this.ref = { stream, group, worker };
    this.clock = options.clock ?? systemClock;
    this.emit = guarded(options.onEvent ?? logTrouble);
    this.#api = createClient(options).group(stream, group);
    this.#shards = shards;
    this.#bell = new Bell(this.clock, this.#closing.signal);
    this.#ownIntervalMs = options.batchIntervalMs;
    const startRate = checked("startRate", options.startRate ?? DEFAULT_START_RATE, 0);
    this.limits = {
      rate: startRate,
      fallbackRate: startRate,
      maxRecords: 0,
      batchIntervalMs: checked("batchIntervalMs", options.batchIntervalMs ?? DEFAULT_INTERVAL_MS, 1),
      limitedBy: "startRate",
      validForMs: 0,
      mode: "enforce",
      maxQueuedBatches: 1,
      shards: {},
    };
    this.#fallback = new Fallback(this.limits);
  }

  /** Sends the first heartbeat. Throws if the answer shows a mistake in the set-up. */
  async start(): Promise<void> {
    const error = await this.#send();
    if (error && !error.isOutage) throw error;
    this.#noteOutcome(error);
    this.#running = this.#run();
  }

  /** Records a second, now. */
  get rate(): number {
    return this.#isValid() ? this.limits.rate : this.#fallback.rate;
  }

  /** When the limits run out, or Infinity if they have. */
  get expiresAt(): number {
    return this.#isValid() ? this.#validUntil : Infinity;
  }

  nextGrant(): Grant {
    return this.#isValid() ? grantOf(this.limits) : this.#fallback.nextGrant(this.#shards());
  }

  report(batch: BatchStats): void {
    this.#fallback.learn(batch);
    this.#unsent = [...this.#unsent, { ...batch, completedAt: this.#nextStamp() }].slice(-MAX_UNSENT);
    this.emit({ type: "batch", batch });
    this.#bell.ring();
  }

  /** Has the shards reported at once, if they have changed. */
  readonly checkShards = (): void => this.#bell.ring();

  /** Sends what is left, and frees the worker's share. */
  async close(): Promise<void> {
    this.#closing.abort();
    if (!this.#running) return;
    // The source lets go of them meanwhile, and the service must know that they need a reader.
    const lastShards = this.#shards();
    this.#shards = () => lastShards;
    await this.#running;
    while (this.#unsent.length > 0 && this.#failures === 0) this.#noteOutcome(await this.#send());
    // If this fails, the share is freed when its lease runs out.
    await this.#api.leave(this.ref.worker).catch((error) => this.#noteOutcome(error));
  }

  #isValid(): boolean {
    if (this.clock.now() < this.#validUntil) return true;
    if (!this.#isFallingBack) this.emit({ type: "fallback", rate: this.#fallback.rate });
    this.#isFallingBack = true;
    return false;
  }

  /** The service takes two reports with the same time for one. */
  #nextStamp(): number {
    this.#stamp = Math.max(this.#stamp + 1, Math.floor(this.clock.now()));
    return this.#stamp;
  }

  async #run(): Promise<void> {
    while (!this.#closing.signal.aborted) {
      if (this.#failures > 0) await this.#bell.sleepUntil(this.clock.now() + backoffMs(this.#failures, ...RETRY_MS));
      else if (!this.#hasNews()) await this.#bell.wait(this.#heartbeatAt);
      const isDue = this.#failures > 0 || this.#hasNews() || this.clock.now() >= this.#heartbeatAt;
      if (isDue && !this.#closing.signal.aborted) this.#noteOutcome(await this.#send());
    }
  }

  #hasNews(): boolean {
    return this.#unsent.length > 0 || signatureOf(this.#shards()) !== this.#reportedShards;
  }

  /** Sends the oldest unsent batch, or else a heartbeat. Returns what went wrong. */
  async #send(): Promise<HeadgateError | undefined> {
    const batch = this.#unsent.shift();
    const states = this.#shards();
    const sentAt = this.clock.now();
    try {
      const limits = await this.#api.report({
        ...(batch ?? { records: 0, processingMs: 0, completedAt: this.#nextStamp() }),
        worker: this.ref.worker,
        batchIntervalMs: this.#ownIntervalMs,
        shards: Object.fromEntries(
          states.map(({ id, ...state }) => [id, { ...(batch && (batch.shards?.get(id) ?? { records: 0 })), ...state }]),
        ),
      });
      this.limits = limits;
      this.#validUntil = sentAt + limits.validForMs;
      this.#fallback = new Fallback(limits);
      this.#reportedShards = signatureOf(states);
      this.#heartbeatAt = sentAt + limits.batchIntervalMs * (batch ? INTERVALS_AFTER_BATCH : 1);
      return undefined;
    } catch (error) {
      if (!(error instanceof HeadgateError)) {
        return new HeadgateError(`The report cannot be sent: ${error}`, { isOutage: false, cause: error });
      }
      const lacksInterval = error.problem?.errors?.some(({ field }) => field === "batchIntervalMs");
      if (!lacksInterval || this.#ownIntervalMs !== undefined) return error;
      this.#ownIntervalMs = this.limits.batchIntervalMs;
      return this.#send();
    }
  }

  #noteOutcome(error: HeadgateError | undefined): void {
    const failure = error && (error.isOutage ? "outage" : "refused");
    if (error && failure && failure !== this.#lastFailure) this.emit({ type: failure, error });
    if (!error) {
      if (this.#lastFailure || this.#isFallingBack) this.emit({ type: "recovered" });
      this.#isFallingBack = false;
      this.emit({ type: "limits", limits: this.limits });
      this.onLimits();
    }
    this.#lastFailure = failure;
    this.#failures = error ? this.#failures + 1 : 0;
  }
}
