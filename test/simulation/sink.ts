// The database that a simulated fleet writes to. Its speed is shared evenly among the calls in flight.
import { maxBy, minBy, sumBy } from "../../shared/numbers.ts";
import type { Random } from "../../shared/simulation/random.ts";
import { START, type VirtualClock } from "./clock.ts";
import { activeTroubles, type Fault, isActive, type Trouble, type World } from "./world.ts";

interface Call {
  records: number;
  /** The records that are left to do. */
  work: number;
  deadline: number;
  end(isDone: boolean): void;
}

function slowdown(fault: Fault, calls: number, rows: number): number {
  if (fault.kind === "stall") return fault.factor;
  if (fault.kind === "knee") return Math.min(1 / fault.floor, Math.max(1, (rows / fault.rows) ** fault.power));
  if (fault.kind === "contention") return 1 + fault.waits * (calls - 1) + fault.crossTalk * calls * (calls - 1);
  return 1;
}

/** Records a second, over all the calls in flight. */
const totalSpeed = ({ sink, troubles }: World, calls: number, rows: number, atMs: number): number =>
  troubles.reduce(
    (speed, trouble) => (isActive(trouble, atMs) ? speed / slowdown(trouble, calls, rows) : speed),
    sink.speed * Math.min(calls, sink.cores),
  );

const MOST_CALLS = 200;

/** The most that the sink can take at that time, from any number of perfect clients. */
export function sinkCapacity(world: World, atMs: number): number {
  if (activeTroubles(world, "outage", atMs).length > 0) return 0;
  const connections = minBy(activeTroubles(world, "pool", atMs), (pool) => pool.connections);
  const counts = Array.from({ length: Math.min(MOST_CALLS, connections) }, (_, index) => index + 1);
  const wasteful = activeTroubles(world, "chance failures", atMs).filter(({ failsAfterWork }) => failsAfterWork);
  const done = Math.min(
    maxBy(counts, (calls) => totalSpeed(world, calls, 0, atMs)),
    minBy(activeTroubles(world, "record quota", atMs), ({ rate }) => rate),
  );
  return wasteful.reduce((rate, { share }) => rate * (1 - share), done);
}

export class Sink {
  /** So far. */
  readonly tally = { calls: 0, failures: 0 };
  storedRecords = 0;
  readonly #world: World;
  readonly #clock: VirtualClock;
  readonly #random: Random;
  readonly #inFlight = new Set<Call>();
  readonly #buckets = new Map<Trouble, { tokens: number; atMs: number }>();
  /** Each call's speed since `#sinceMs`, in records a millisecond. */
  #callSpeed = 0;
  #sinceMs = 0;
  #cancelTimer = () => {};

  constructor(world: World, clock: VirtualClock, random: Random) {
    [this.#world, this.#clock, this.#random] = [world, clock, random];
  }

  /** Its errors give no hint of their reason. */
  async write(worker: number, records: number): Promise<void> {
    const delays = this.#active("latency").filter(({ workers = Infinity }) => worker < workers);
    await this.#clock.sleep(this.#world.sink.overheadMs + sumBy(delays, ({ ms }) => ms));
    const failures = this.#active("chance failures").filter(({ share }) => this.#random.chance(share));
    const isAdmitted = failures.every(({ failsAfterWork }) => failsAfterWork) && this.#admits(records);
    const isStored = isAdmitted && (await this.#work(records)) && failures.length === 0;
    this.tally.calls++;
    if (isStored) {
      this.storedRecords += records;
      return;
    }
    this.tally.failures++;
    throw new Error("The sink refused");
  }

  get #nowMs(): number {
    return this.#clock.now() - START;
  }

  #active<Kind extends Fault["kind"]>(kind: Kind) {
    return activeTroubles(this.#world, kind, this.#nowMs);
  }

  #admits(records: number): boolean {
    return (
      this.#active("outage").length === 0 &&
      this.#active("pool").every(({ connections }) => this.#inFlight.size < connections) &&
      this.#active("call quota").every((quota) => this.#takeTokens(quota, 1)) &&
      this.#active("record quota").every((quota) => this.#takeTokens(quota, records))
    );
  }

  #takeTokens(quota: Trouble & { rate: number; burstMs: number }, count: number): boolean {
    const { tokens, atMs } = this.#buckets.get(quota) ?? { tokens: 0, atMs: 0 };
    const filled = Math.min(tokens + (quota.rate * (this.#nowMs - atMs)) / 1000, (quota.rate * quota.burstMs) / 1000);
    this.#buckets.set(quota, { tokens: filled >= count ? filled - count : filled, atMs: this.#nowMs });
    return filled >= count;
  }

  #work(records: number): Promise<boolean> {
    const { noise } = this.#world.sink;
    const work = records * Math.exp(noise * this.#random.normal() - noise ** 2 / 2);
    const deadline = this.#nowMs + minBy(this.#active("timeout"), ({ ms }) => ms);
    return new Promise((end) => this.#advance({ records, work, deadline, end }));
  }

  /** Brings the calls in flight up to now, and waits for the next thing that changes their speed. */
  #advance(added?: Call): void {
    const nowMs = this.#nowMs;
    for (const call of this.#inFlight) {
      call.work -= this.#callSpeed * (nowMs - this.#sinceMs);
      if (call.work > 0 && nowMs < call.deadline) continue;
      this.#inFlight.delete(call);
      call.end(call.work <= 0);
    }
    if (added) this.#inFlight.add(added);
    this.#cancelTimer();
    const calls = [...this.#inFlight];
    if (calls.length === 0) return;
    const rows = sumBy(calls, ({ records }) => records);
    this.#sinceMs = nowMs;
    this.#callSpeed = totalSpeed(this.#world, calls.length, rows, nowMs) / calls.length / 1000;
    const changes = this.#world.troubles.flatMap(({ fromMs = 0, untilMs = Infinity }) => [fromMs, untilMs]);
    const nextMs = Math.min(
      minBy(calls, ({ work, deadline }) => Math.min(nowMs + work / this.#callSpeed, deadline)),
      ...changes.filter((atMs) => atMs > nowMs),
    );
    this.#cancelTimer = this.#clock.setTimer(() => this.#advance(), Math.max(1, nextMs - nowMs));
  }
}
