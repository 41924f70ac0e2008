// Decides what to try next after a batch has failed. It has no I/O.
//
// Each shard of the batch gets a lane. A try that fails is halved, first by shards and then by records, until the sink
// takes it or one record is left, which then stands trial. Lanes that succeed end, so a bad record holds up only its own.

import type { Clock } from "../../shared/clock.ts";
import { groupBy } from "../../shared/lists.ts";
import { minBy, sumBy } from "../../shared/numbers.ts";
import type { ReportedShard } from "../outbox.ts";
import { Lane } from "./lane.ts";
import { SinkHistory } from "./sink-history.ts";
import { countBytes, countRecords, divide, isHeld, locate, type Slice } from "./slices.ts";
import { Witnesses, type WitnessKind } from "./witnesses.ts";

/** A record that is slow to fail waits this many times as long, so that it leaves the handler to other shards. */
const WAIT_PER_FAILED_TIME = 4;

/** What one call of the handler gets. */
export interface Try<Item> {
  slices: Slice<Item>[];
  /** Empty for new records. */
  lanes: Lane<Item>[];
  witness?: WitnessKind;
}

export class Retries<Item> {
  readonly sink = new SinkHistory();
  readonly #clock: Clock;
  /** Infinity if no record is ever given up. */
  readonly #maxAttempts: number;
  /** By shard, in the order of their turns. */
  readonly #lanes = new Map<string | undefined, Lane<Item>>();
  readonly #witnesses = new Witnesses<Item>();

  constructor(clock: Clock, maxAttempts: number) {
    this.#clock = clock;
    this.#maxAttempts = maxAttempts;
  }

  /** When a lane is next due. Infinity if there is none. */
  get dueAt(): number {
    return this.hasWitness ? 0 : minBy(this.#heldLanes(), ({ dueAt }) => dueAt);
  }

  get hasWitness(): boolean {
    return this.#witnesses.next !== undefined;
  }

  get bytes(): number {
    return sumBy(this.#heldLanes(), ({ slices }) => countBytes(slices));
  }

  /** The most batches that wait in any lane. */
  get mostBatches(): number {
    return Math.max(0, ...this.#heldLanes().map(({ batches }) => batches));
  }

  /** The shards that must not be read. */
  blockedShards(): Set<string | undefined> {
    const blocked = this.#heldLanes().filter((lane) => !this.#needsRecords(lane));
    return new Set(blocked.map(({ slices }) => slices[0]?.page.shard));
  }

  /** The record that holds up the shard. There is none if several shards fail and nothing succeeds: that is the sink. */
  failing(shard: string): ReportedShard["failing"] {
    const { trial, slices: [first] = [] } = this.#lanes.get(shard) ?? {};
    if (!trial || !first || trial.attempts < 2 || !isHeld(first)) return undefined;
    if (!this.sink.seemsUp && this.#lanes.size > 1) return undefined;
    return { position: locate(first).position, attempts: trial.attempts };
  }

  /** Puts new records behind the earlier ones of their shard, if it has a lane. Returns the others. */
  admit(slices: Slice<Item>[]): Try<Item> {
    this.#heldLanes();
    const hasLane = ({ page }: Slice<Item>) => this.#lanes.has(page.shard);
    this.#enqueue(slices.filter(hasLane));
    return { slices: slices.filter((slice) => !hasLane(slice)), lanes: [] };
  }

  /** The next retry, of at most `most` records. */
  next(most: number): Try<Item> | undefined {
    const witness = this.#witnesses.next;
    if (witness) return { slices: witness.slices, lanes: [witness.lane], witness: witness.kind };
    const due = this.#heldLanes().filter(({ dueAt }) => dueAt <= this.#clock.now());
    const wanted = due.filter(({ cohort }) => cohort === due[0]?.cohort).flatMap((lane) => lane.take(lane.window));
    const [slices] = divide(wanted, most);
    // They go to the back, so that every lane gets its turn.
    const lanes = [...new Set(slices.map(({ page }) => page.shard))].flatMap((shard) => {
      const lane = this.#lanes.get(shard);
      if (lane && this.#lanes.delete(shard)) this.#lanes.set(shard, lane);
      return lane ?? [];
    });
    return slices.length > 0 ? { slices, lanes } : undefined;
  }

  /** The next records of a page that is done in part but can only be committed whole, unless one has failed alone. */
  nextOfPartPage(most: number): Try<Item> | undefined {
    const lane = this.#heldLanes().find(({ restOfPartPage, trial }) => restOfPartPage > 0 && trial.attempts === 0);
    return lane && { slices: lane.take(Math.min(most, lane.window, lane.restOfPartPage)), lanes: [lane] };
  }

  /** Returns the records to commit. */
  noteSuccess(tried: Try<Item>): Slice<Item>[] {
    this.#noteCall(tried, true);
    this.#witnesses.noteSuccess(tried.slices);
    if (tried.witness) {
      for (const lane of tried.lanes) {
        if (tried.witness === "follower") lane.noteFollower(true);
        lane.dueAt = 0;
      }
      return [];
    }
    for (const [shard, ofShard] of groupBy(tried.slices, ({ page }) => page.shard)) {
      const lapses = this.#lanes.get(shard)?.advance(countRecords(ofShard)) ?? [];
      for (const spell of lapses) this.sink.noteLapse(spell, this.#clock.now());
    }
    return tried.slices;
  }

  /** If one record failed alone, returns its lane. */
  noteFailure(tried: Try<Item>, tookMs: number): Lane<Item> | undefined {
    this.#noteCall(tried, false);
    if (tried.witness) return void this.#noteFailedWitness(tried);
    const isNew = tried.lanes.length === 0;
    if (isNew) this.sink.seemsUp = false;
    const lanes = isNew ? this.#enqueue(tried.slices) : tried.lanes;
    const halves = [{}, {}] as const;
    for (const [index, lane] of lanes.entries()) lane.cohort = halves[index < lanes.length / 2 ? 0 : 1];
    const [lane, ...others] = lanes;
    if (!lane || others.length > 0) return undefined;
    lane.narrow(countRecords(tried.slices), this.sink.spell);
    if (countRecords(tried.slices) > 1) return undefined;
    this.#noteLoneFailure(lane, tookMs);
    return lane;
  }

  /** Keeps the lane waiting after a call for its head that failed slowly. */
  rest(lane: Lane<Item>, tookMs: number): void {
    lane.dueAt = Math.max(lane.dueAt, this.#clock.now() + WAIT_PER_FAILED_TIME * tookMs);
  }

  #noteCall({ lanes, witness }: Try<Item>, hasSucceeded: boolean): void {
    this.sink.noteCall(hasSucceeded);
    const involved = new Set(witness ? [] : lanes);
    for (const lane of this.#lanes.values()) {
      if (!involved.has(lane)) lane.trial.noteOtherCall(hasSucceeded, witness !== undefined);
    }
  }

  #noteLoneFailure(lane: Lane<Item>, tookMs: number): void {
    const [{ trial }, now] = [lane, this.#clock.now()];
    const circumstances = {
      maxAttempts: this.#maxAttempts,
      isSinkUp: this.sink.seemsUp,
      reliability: this.sink.reliability(now),
      hasFollower: lane.untriedFollowers > 0,
      areOthersFailing: this.#lanes.size > 1,
    };
    trial.noteFailure(circumstances);
    if (this.sink.seemsUp) lane.dueAt = now + trial.waitMs(circumstances);
    if (this.sink.seemsUp && trial.strikes > 1) this.rest(lane, tookMs);
    if (trial.needsWitness(circumstances)) this.#witnesses.beginRound(lane, circumstances);
  }

  #noteFailedWitness({ lanes: [lane], witness }: Try<Item>): void {
    if (witness === "follower") {
      lane?.noteFollower(false);
    } else {
      lane?.excuseFollowers();
      this.sink.noteLapse(this.sink.spell, this.#clock.now());
    }
    this.#witnesses.noteFailure();
    lane?.trial.noteFailedWitness(!this.hasWitness);
    if (this.hasWitness) return;
    this.sink.seemsUp = false;
    for (const each of this.#lanes.values()) [each.trial.strikes, each.dueAt] = [0, 0];
  }

  #needsRecords(lane: Lane<Item>): boolean {
    return this.#maxAttempts < Infinity && this.#witnesses.needsRecords(lane, this.sink.reliability(this.#clock.now()));
  }

  #enqueue(slices: Slice<Item>[]): Lane<Item>[] {
    return [...groupBy(slices, ({ page }) => page.shard)].map(([shard, ofShard]) => {
      const lane = this.#lanes.get(shard) ?? new Lane<Item>();
      this.#lanes.set(shard, lane);
      if (!this.#needsRecords(lane)) lane.batches++;
      lane.slices.push(...ofShard);
      return lane;
    });
  }

  /** Ends the lanes that are empty, or whose shard the worker has lost, and returns the others. */
  #heldLanes(): Lane<Item>[] {
    for (const [shard, { slices }] of this.#lanes) if (!slices[0] || !isHeld(slices[0])) this.#lanes.delete(shard);
    return [...this.#lanes.values()];
  }
}
