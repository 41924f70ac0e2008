// The records that a worker has read and not yet got done, and which of them to give to the handler next. It has no
// I/O.
//
// They wait in the order in which they were read. A call that fails leaves its records at the front, and newer ones
// join them, so a sink that refuses calls gets fewer and larger ones. A shard whose first record fails alone is set
// aside as a suspect, so that it holds up no other.
import type { Clock, Draw } from "../../shared/clock.ts";
import { groupBy } from "../../shared/lists.ts";
import { minBy } from "../../shared/numbers.ts";
import { backoffMs } from "../clock.ts";
import type { ReportedShard } from "../outbox.ts";
import type { Page } from "../source.ts";
import { Backoff } from "./backoff.ts";
import { BatchSize } from "./batch-size.ts";
import { copyLastRecord, countBytes, countRecords, divide, isHeld, locate, type Slice, wholePage } from "./slices.ts";
import { newTried, Suspect, type Tried } from "./suspect.ts";

/** The waits between a suspect's attempts. */
const ATTEMPT_WAIT_MS = [250, 10_000] as const;
/** A record that is slow to fail waits this many times as long, so that it leaves the handler to other shards. */
const WAIT_PER_FAILED_TIME = 4;
/** A suspect's shard is read for canaries only until this many of its records wait. */
const MAX_FOLLOWERS = 10_000;

/** What one call of the handler gets. */
export type Call<Item> =
  | { kind: "batch"; slices: Slice<Item>[] }
  | { kind: "attempt"; slices: Slice<Item>[]; suspect: Suspect<Item> }
  | { kind: "canary"; slices: Slice<Item>[]; suspect: Suspect<Item>; canary: Tried<Item> };

interface Failure<Item> {
  /** Whether the sink is a likelier cause than a record. */
  isSinksFault: boolean;
  /** If the call was its record alone. */
  suspect?: Suspect<Item>;
}

type ShardId = string | undefined;

const byShard = <Item>(slices: Slice<Item>[]) => groupBy(slices, ({ page }) => page.shard);

const wantsRecords = <Item>(suspect: Suspect<Item>): boolean =>
  suspect.wantsRecords && countRecords(suspect.slices) < MAX_FOLLOWERS;

export class Pending<Item> {
  readonly #clock: Clock;
  readonly #random: Draw;
  /** Infinity if no record is ever given up on evidence. */
  readonly #maxAttempts: number;
  readonly #backoff: Backoff;
  readonly #size = new BatchSize();
  #waiting: Slice<Item>[] = [];
  readonly #suspects = new Map<ShardId, Suspect<Item>>();
  /** For canaries. */
  readonly #lastSuccesses = new Map<ShardId, Tried<Item>>();
  /** A suspect whose attempt has just failed, and whose canary follows at once. */
  #awaitsCanary: Suspect<Item> | undefined;
  /** Batches and suspects take turns. */
  #isSuspectsTurn = false;

  constructor(
    { clock, random, intervalMs }: { clock: Clock; random: Draw; intervalMs: () => number },
    maxAttempts: number,
  ) {
    this.#clock = clock;
    this.#random = random;
    this.#maxAttempts = maxAttempts;
    this.#backoff = new Backoff(clock, random, intervalMs);
  }

  /** How many records wait, apart from those behind a suspect. */
  get waiting(): number {
    return countRecords(this.#waiting);
  }

  get isEmpty(): boolean {
    return this.#waiting.length === 0 && this.#heldSuspects().length === 0;
  }

  get bytes(): number {
    return countBytes([...this.#waiting, ...this.#heldSuspects().flatMap(({ slices }) => slices)]);
  }

  get isRateLimiting(): boolean {
    return this.#waiting.some(({ isRateLimited }) => isRateLimited);
  }

  get hasCanary(): boolean {
    return this.#awaitsCanary !== undefined;
  }

  /** When the next call is due. Infinity if there is nothing to do. */
  get dueAt(): number {
    if (this.hasCanary) return 0;
    const dueAt = this.#waiting.length > 0 ? 0 : minBy(this.#heldSuspects(), ({ dueAt }) => dueAt);
    return Math.max(dueAt, this.#backoff.until);
  }

  /** While the sink refuses many calls, a small batch had better wait until then for more records. */
  get gatherUntil(): number {
    return this.#backoff.gatherUntil;
  }

  /** The most reads that have added to a shard which was not to be read. */
  get unaskedReads(): number {
    const blocked = this.#heldSuspects().filter((suspect) => !wantsRecords(suspect));
    return Math.max(0, ...blocked.map(({ unaskedReads }) => unaskedReads));
  }

  /** The shards that must not be read. */
  blockedShards(): Set<ShardId> {
    const blocked = this.#heldSuspects().filter((suspect) => !wantsRecords(suspect));
    return new Set(blocked.map(({ shard }) => shard));
  }

  /**
   * The record that holds up the shard. None is named if several shards fail and nothing succeeds: that is the sink.
   */
  failing(shard: string): ReportedShard["failing"] {
    const { attempts = 0, isAmidSuccesses, slices: [first] = [] } = this.#suspects.get(shard) ?? {};
    const isOnlyShard = this.#suspects.size === 1 && this.#waiting.length === 0;
    const isNamed = first && isHeld(first) && attempts > 1 && (isAmidSuccesses || isOnlyShard);
    return isNamed ? { position: locate(first).position, attempts } : undefined;
  }

  add(pages: Page<Item>[], isRateLimited?: true): void {
    this.#heldSuspects();
    const slices = pages
      .filter(({ records }) => records.length > 0)
      .map((page) => ({ ...wholePage(page), isRateLimited }));
    for (const [shard, ofShard] of byShard(slices.filter(isHeld))) {
      const suspect = this.#suspects.get(shard);
      if (suspect) suspect.unaskedReads = wantsRecords(suspect) ? 0 : suspect.unaskedReads + 1;
      (suspect?.slices ?? this.#waiting).push(...ofShard);
    }
  }

  /** The call to make now, of at most `most` records. */
  next(most: number): Call<Item> | undefined {
    this.#waiting = this.#waiting.filter(isHeld);
    const due = this.#heldSuspects().find(({ dueAt }) => dueAt <= this.#clock.now());
    const tested = this.#awaitsCanary;
    this.#awaitsCanary = undefined;
    const canary = tested?.record.every(isHeld) && tested.canary;
    if (tested && canary) return { kind: "canary", slices: canary.slices, suspect: tested, canary };
    if (due && (this.#isSuspectsTurn || this.#waiting.length === 0)) {
      this.#isSuspectsTurn = false;
      return { kind: "attempt", slices: due.record, suspect: due };
    }
    this.#isSuspectsTurn = true;
    const [slices] = divide(this.#waiting, Math.min(most, this.#size.most));
    return slices.length > 0 ? { kind: "batch", slices } : undefined;
  }

  /** Drops all but the rest of each page that is done in part, and that its source can only commit whole. */
  keepOnlyUnfinishedPages(): void {
    this.#waiting = this.#waiting.filter(({ page, from }) => from > 0 && !page.commitPart);
    this.#suspects.clear();
    this.#awaitsCanary = undefined;
  }

  /** Returns the records to commit. */
  noteSuccess(call: Call<Item>): Slice<Item>[] {
    this.#backoff.noteSuccess();
    let done: Slice<Item>[] = [];
    if (call.kind === "canary") {
      this.#noteCanary(call, true);
    } else if (call.kind === "attempt") {
      call.suspect.isAmidSuccesses = true;
      done = this.#resolve(call.suspect, true);
      this.#size.noteFalseSuspicion();
      // The sink is back, and it probably failed the other suspects too.
      for (const each of this.#suspects.values()) if (!each.isAmidSuccesses) this.#clear(each);
    } else {
      done = call.slices;
      this.#waiting = divide(this.#waiting, countRecords(done))[1];
      this.#rememberSuccesses(done);
      this.#size.noteSuccess();
      if (!this.isRateLimiting) this.#size.reset();
    }
    for (const suspect of this.#suspects.values()) suspect.isAmidSuccesses = true;
    return done;
  }

  /** The sink has asked for fewer calls, and perhaps said how long to wait. */
  noteThrottling({ kind, slices }: Call<Item>, askedMs: number): Failure<Item> {
    this.#backoff.noteFailure(askedMs);
    if (kind === "batch") {
      this.#markRateLimited(slices);
      this.#size.noteThrottling(countRecords(slices));
    }
    return { isSinksFault: true };
  }

  /** `isPermanent` says that the handler blames one of the records. */
  noteFailure(call: Call<Item>, tookMs: number, isPermanent: boolean): Failure<Item> {
    if (call.kind === "canary") {
      this.#noteCanary(call, false);
      return { isSinksFault: false };
    }
    if (isPermanent && call.kind === "attempt") call.suspect.isAmidSuccesses = true;
    if (isPermanent && call.kind === "batch") this.#size.beginSplit();
    const isSinksFault = call.kind === "attempt" ? !call.suspect.isAmidSuccesses : this.#size.stage !== "split";
    if (isSinksFault) this.#backoff.noteFailure();
    if (call.kind === "batch") this.#markRateLimited(call.slices);
    const suspect = call.kind === "attempt" ? call.suspect : this.#suspectIfAlone(call.slices, !isSinksFault);
    if (!suspect) return { isSinksFault };
    suspect.noteFailedAttempt(this.#random() < 1 / 2);
    this.rest(suspect, tookMs);
    this.#awaitsCanary = suspect.canary && suspect;
    return { isSinksFault, suspect };
  }

  /** Makes the suspect wait after a call for it has failed. */
  rest(suspect: Suspect<Item>, tookMs: number): void {
    const { waitLevel, isAmidSuccesses } = suspect;
    const waitMs = backoffMs(this.#random, waitLevel, ...ATTEMPT_WAIT_MS);
    // While nothing succeeds, the back-off sets the pace, and the suspects take turns.
    suspect.dueAt = this.#clock.now() + (isAmidSuccesses ? Math.max(waitMs, WAIT_PER_FAILED_TIME * tookMs) : 0);
    if (this.#suspects.delete(suspect.shard)) this.#suspects.set(suspect.shard, suspect);
  }

  /** The suspect's record is not to be tried again. Returns the records to commit. */
  giveUp(suspect: Suspect<Item>): Slice<Item>[] {
    return this.#resolve(suspect, false);
  }

  #resolve(suspect: Suspect<Item>, hasSucceeded: boolean): Slice<Item>[] {
    const { done, isOver } = suspect.resolve(hasSucceeded);
    if (!isOver) return done;
    const { shard, lastSuccess: last } = suspect;
    if (last) this.#lastSuccesses.set(shard, newTried(last.slices.map(copyLastRecord), last.handlings));
    this.#clear(suspect);
    return done;
  }

  #noteCanary({ suspect, canary }: Call<Item> & { kind: "canary" }, hasSucceeded: boolean): void {
    suspect.noteCanary(canary, hasSucceeded);
    this.#awaitsCanary = suspect.canary && suspect;
  }

  /** A call's slices are the first that wait, though it may have held only a part of the last. */
  #markRateLimited({ length }: Slice<Item>[]): void {
    for (const slice of this.#waiting.slice(0, length)) slice.isRateLimited = true;
  }

  #suspectIfAlone(failed: Slice<Item>[], isAmidSuccesses: boolean): Suspect<Item> | undefined {
    if (!this.#size.noteFailure(countRecords(failed))) return undefined;
    const shard = failed[0]?.page.shard;
    const isOwn = ({ page }: Slice<Item>) => page.shard === shard;
    const lastSuccess = [this.#lastSuccesses.get(shard)].find((last) => last?.slices.every(isHeld));
    const background = { lastSuccess, isAmidSuccesses, transientFailures: this.#size.longestStreak };
    const suspect = new Suspect(this.#waiting.filter(isOwn), this.#maxAttempts, background);
    this.#suspects.set(shard, suspect);
    this.#waiting = this.#waiting.filter((slice) => !isOwn(slice));
    if (!this.isRateLimiting) this.#size.reset();
    return suspect;
  }

  /** Its shard's records join the others again. */
  #clear(suspect: Suspect<Item>): void {
    if (this.#suspects.delete(suspect.shard)) this.#waiting.push(...suspect.slices);
  }

  #rememberSuccesses(slices: Slice<Item>[]): void {
    if (this.#maxAttempts === Infinity) return;
    for (const [shard, last] of this.#lastSuccesses) if (!last.slices.every(isHeld)) this.#lastSuccesses.delete(shard);
    for (const slice of slices) this.#lastSuccesses.set(slice.page.shard, newTried([copyLastRecord(slice)], 1));
  }

  /** Forgets the suspects on shards that the worker has lost, and returns the others. */
  #heldSuspects(): Suspect<Item>[] {
    for (const [shard, { record }] of this.#suspects) if (!record.every(isHeld)) this.#suspects.delete(shard);
    return [...this.#suspects.values()];
  }
}
