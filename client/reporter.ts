// Makes a worker's reports, holds them until there is news, and posts them. Once started it runs in the background, so
// reading never waits for the service.
import { type Draw, systemClock } from "../shared/clock.ts";
import type { Limits } from "../shared/contract/limits.ts";
import { MAX_FAULT_LENGTH } from "../shared/contract/source-fault.ts";
import type { WorkerRef } from "../shared/contract/values.ts";
import { createClient, type GroupClient } from "./api.ts";
import { backoffMs, ConditionVariable, type SteadyClock, steadyClock } from "./clock.ts";
import { HeadgateError } from "./errors.ts";
import { type BatchStats, type Emit, guardListener, logTrouble } from "./events.ts";
import { LimitsInForce } from "./limits-in-force.ts";
import { chooseMode, nameWorker, type WorkerOptions } from "./options.ts";
import { Outbox, type ReportedShard } from "./outbox.ts";
import { ReportSchedule } from "./report-schedule.ts";

const RETRY_MS = [500, 4000] as const;
/** Smaller steps of the clock are routine. */
const NOTABLE_STEP_MS = 1000;
/** Answers that refuse the reports themselves, which would be refused again. */
const BAD_REPORT_STATUSES = [400, 413];

export interface ReporterOptions extends WorkerOptions {
  /** The worker runs only when it is invoked. It calls `send` in place of `start`, `report` and `close`. */
  eventDriven?: boolean;
}

export class Reporter {
  readonly ref: WorkerRef;
  readonly clock: SteadyClock;
  readonly random: Draw;
  readonly emit: Emit;
  readonly inForce: LimitsInForce;
  onLimits = () => {};
  sourceFault = (): string | undefined => undefined;

  /** Missing if the mode is `off`. */
  readonly #api: GroupClient | undefined;
  readonly #isObserving: boolean;
  readonly #outbox = new Outbox();
  readonly #schedule = new ReportSchedule();
  readonly #closing = new AbortController();
  readonly #changes: ConditionVariable;
  readonly #isEventDriven: boolean;
  #shards: () => ReportedShard[];
  #ownIntervalMs: number | undefined;
  #failures = 0;
  #lastFailure: "outage" | "refused" | undefined;
  #running: Promise<void> | undefined;

  constructor(options: ReporterOptions, shards: () => ReportedShard[] = () => []) {
    this.ref = nameWorker(options);
    this.random = options.random ?? Math.random;
    this.emit = guardListener(options.onEvent ?? logTrouble);
    this.clock = steadyClock(options.clock ?? systemClock, (backMs) => {
      if (backMs < NOTABLE_STEP_MS) return;
      this.#schedule.noteClockStep();
      this.emit({ type: "clock-stepped", backMs });
    });
    const mode = chooseMode(options);
    this.#isObserving = mode === "observe";
    this.#api = mode === "off" ? undefined : createClient(options).group(this.ref.stream, this.ref.group);
    this.inForce = new LimitsInForce({ ...options, mode }, this.clock, this.emit);
    this.#changes = new ConditionVariable(this.clock, this.#closing.signal);
    this.#isEventDriven = options.eventDriven ?? false;
    this.#shards = shards;
    this.#ownIntervalMs = options.batchIntervalMs;
  }

  /** The last limits that the service gave. They may have expired. */
  get limits(): Limits {
    return this.inForce.last;
  }

  /** Sends the first heartbeat. Throws if the answer shows a mistake in the set-up. */
  async start(): Promise<void> {
    if (!this.#api) return;
    this.#add(undefined);
    const error = await this.#post({ started: true });
    if (error && !error.isOutage) throw error;
    this.#noteOutcome(error);
    this.#running = this.#run();
  }

  report(batch: BatchStats): void {
    this.#add(batch);
    this.#changes.notifyAll();
  }

  /** Posts a batch or a heartbeat now, and returns what went wrong. */
  async send(batch?: BatchStats): Promise<HeadgateError | undefined> {
    this.#add(batch);
    if (!this.#api) return undefined;
    const error = await this.#post();
    this.#noteOutcome(error);
    return error;
  }

  /** Sends a report at once if the worker's shards have changed. */
  readonly checkShards = (): void => this.#changes.notifyAll();

  /** Sends what is held, and frees the worker's share. With `done`, nobody need take its place. */
  async close({ done = false } = {}): Promise<void> {
    this.#closing.abort();
    if (!this.#running) return;
    // The source is releasing its shards, but the last reports must still list them, because their batches read them.
    const lastShards = this.#shards();
    this.#shards = () => lastShards;
    await this.#running;
    if (this.#outbox.size > 0) this.#noteOutcome(await this.#post());
    // If this fails, the share is freed when its lease runs out.
    await this.#api?.leave(this.ref.worker, { done }).catch((error) => this.#noteOutcome(error));
  }

  #add(batch: BatchStats | undefined): void {
    if (this.#api)
      this.#schedule.noteReport(this.#outbox.add(batch, this.#shards(), this.clock.wallTime()), this.clock.now());
    if (!batch) return;
    this.inForce.learn(batch);
    this.emit({ type: "batch", batch });
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const isRetry = this.#failures > 0;
      if (isRetry)
        await this.#changes.sleepUntil(this.clock.now() + backoffMs(this.random, this.#failures, ...RETRY_MS));
      if (signal.aborted) return;
      if (this.clock.now() >= this.#schedule.heartbeatAt(this.limits)) this.#add(undefined);
      if (isRetry || this.#schedule.isPostDue(this.limits, this.#shards(), this.#outbox.size)) {
        if (this.#outbox.size === 0) this.#add(undefined);
        this.#noteOutcome(await this.#post());
      } else {
        await this.#changes.wait(this.#schedule.heartbeatAt(this.limits));
      }
    }
  }

  /** Posts the whole outbox, and returns what went wrong. */
  async #post({ started }: { started?: true } = {}): Promise<HeadgateError | undefined> {
    if (!this.#api) return undefined;
    const shards = this.#shards();
    const request = this.#outbox.toRequest(shards);
    const sentAt = this.clock.now();
    this.#schedule.noteRequest();
    try {
      const limits = await this.#api.report({
        ...request,
        // Such a worker's instances take turns, so the service dates their reports, and none can hold any.
        ...(this.#isEventDriven && { eventDriven: true, completedAt: undefined, earlier: undefined }),
        started,
        mode: this.#isObserving ? "observe" : undefined,
        sourceFault: this.sourceFault()?.slice(0, MAX_FAULT_LENGTH),
        elastic: true,
        worker: this.ref.worker,
        batchIntervalMs: this.#ownIntervalMs,
      });
      this.inForce.replace(limits, sentAt, shards);
      this.#outbox.dropUntil(request.completedAt);
      this.#schedule.noteAnswer(sentAt, shards);
      return undefined;
    } catch (cause) {
      const isAnswer = cause instanceof HeadgateError;
      const error = isAnswer
        ? cause
        : new HeadgateError(`The report cannot be sent: ${cause}`, { isOutage: false, cause });
      const lacksInterval = error.problem?.errors?.some(({ field }) => field === "batchIntervalMs");
      if (lacksInterval && this.#ownIntervalMs === undefined) {
        this.#ownIntervalMs = this.limits.batchIntervalMs;
        return this.#post({ started });
      }
      this.inForce.noteFailedRequest(sentAt);
      const isWorthResending = isAnswer && !BAD_REPORT_STATUSES.includes(error.status ?? 0) && !this.#isEventDriven;
      if (isWorthResending) this.#outbox.dropHeartbeats();
      else this.#outbox.dropUntil(request.completedAt);
      return error;
    }
  }

  #noteOutcome(error: HeadgateError | undefined): void {
    const failure = error && (error.isOutage ? "outage" : "refused");
    if (error && failure && failure !== this.#lastFailure) this.emit({ type: failure, error });
    if (!error) {
      if (this.#lastFailure || this.inForce.isFallingBack) this.emit({ type: "recovered" });
      this.inForce.isFallingBack = false;
      this.emit({ type: "limits", limits: this.limits });
      this.onLimits();
    }
    this.#lastFailure = failure;
    this.#failures = error ? this.#failures + 1 : 0;
  }
}
