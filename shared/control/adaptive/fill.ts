// How much of the interval a batch should fill. Headroom buys punctuality with throughput, so it is set by how
// much noise there is to absorb, and by how much the throughput is needed.
import { clamp } from "../../numbers.ts";
import { backlogOf, type Demand, type Reading } from "./demand.ts";
import type { Outlook } from "./model.ts";

/** Headroom in standard deviations of the noise, and the most throughput that it may cost. */
const HEADROOM = 1;
const MAX_LOSS = 0.035;
/** More headroom where capacity is to spare: up to this many deviations, and this share of what is spare. */
const SPARE_HEADROOM = 1.1;
const SPARE_USED = 0.35;
/** Arrivals count as close to capacity within this multiple of what noise and headroom cost. */
const CLOSE = 1;
const MAX_CLOSE = 0.12;
/** The share of that cost that is given up, in full from a backlog of this many batches. */
const CATCH_UP = 0.5;
const CATCH_UP_BACKLOG = 2;
/** The least share of the interval that goes to records. */
const MIN_WORK = 0.03;
/** The room is judged with the fixed time higher by this share of its error. */
const ROOM_DOUBT = 0.25;
/** A fixed time this far over the interval makes the deadline hopeless. */
const HOPELESS = 0.08;
/** An overrun delays no other batch of a looping worker, so its deadline is given up from this share on. */
const LOOP_HOPELESS = 0.92;
/** Batches then alternate above and below their size by this share. */
const SWING = 0.4;

/** The time that an interval has for records. */
export const roomMs = (fixedMs: number, intervalMs: number): number =>
  Math.max(intervalMs - fixedMs, MIN_WORK * intervalMs);

function headroomMs(cost: Outlook, { pressure, spare }: Demand, backlog: number, intervalMs: number): number {
  const noiseMs = cost.deviation * intervalMs;
  const room = roomMs(cost.fixedMs + ROOM_DOUBT * cost.fixedErrorMs, intervalMs);
  // A smooth minimum of the two.
  const usualMs = 1 / Math.hypot(1 / (HEADROOM * noiseMs), 1 / (MAX_LOSS * room * (1 + cost.bend)));
  const extraMs = clamp(SPARE_USED * spare * room, 0, SPARE_HEADROOM * noiseMs);

  // Where arrivals are close to capacity, the headroom alone would decide whether the worker falls behind.
  const atStake = (usualMs + noiseMs / 2) / room;
  const closeness = Math.exp(-(((pressure - 1) / (CLOSE * Math.min(MAX_CLOSE, atStake))) ** 2));
  const givenUpMs = CATCH_UP * Math.min(atStake, 0.5) * room * closeness * Math.min(1, backlog / CATCH_UP_BACKLOG);
  return usualMs + extraMs - givenUpMs;
}

/** How long a batch should take when the policy sets no target. */
export function fillMs(cost: Outlook, demand: Demand, reading: Reading, turn: number): number {
  const { batchIntervalMs: intervalMs } = reading.report;
  const { fixedMs, fixedErrorMs } = cost;
  // If even an empty batch is late, shrinking gains nothing: records then get as much time as the fixed part does.
  const hopelessness = clamp(
    ((fixedMs - fixedErrorMs / 2) / intervalMs - (reading.queue.loops ? LOOP_HOPELESS : 1)) / HOPELESS,
    0,
    1,
  );
  // Their size swings, which keeps the fixed time under test.
  const workMs = hopelessness * fixedMs * (1 + (turn % 2 ? SWING : -SWING));
  // Where cost bends upward, more time buys few more records.
  const leastMs = fixedMs + workMs / (1 + cost.bend) + MIN_WORK * intervalMs;
  return Math.max(leastMs, intervalMs - headroomMs(cost, demand, backlogOf(demand, reading), intervalMs));
}
