// The search for what a sink can take, as it is stored: its own item, and each worker's part in it.
import * as z from "zod";
import type { Load, Sample } from "../../sharing/sink/load.ts";
import type { Member } from "../../sharing/sink/member.ts";
import { HARMS, PHASES, type Search } from "../../sharing/sink/plan.ts";
import type { Seat } from "../../sharing/sink/seat.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";

// A load is in every worker's item and every entry of a sink's ledger, so it is stored as a list, without field names.
const loadSchema = z.tuple([number, number, number, number, number, number]).transform(
  ([sent, stored, inFlight, tries, failures, usualFailures]): Load => ({
    sent,
    stored,
    inFlight,
    tries,
    failures,
    usualFailures,
  }),
);

const packLoad = ({ sent, stored, inFlight, tries, failures, usualFailures }: Load) => [
  sent,
  stored,
  inFlight,
  tries,
  failures,
  usualFailures,
];

const bit = number.transform(Boolean);

export const sampleSchema = z.tuple([number, number, loadSchema, number, bit, bit, bit]).transform(
  ([round, batches, load, startPhase, isSlowed, isCapped, isBehind]): Sample => ({
    round,
    batches,
    load,
    startPhase,
    isSlowed,
    isCapped,
    isBehind,
  }),
);

export const packSample = ({ round, batches, load, startPhase, isSlowed, isCapped, isBehind }: Sample) => [
  round,
  batches,
  packLoad(load),
  startPhase,
  ...[isSlowed, isCapped, isBehind].map(Number),
];

const seatSchema = z.object({
  round: number,
  phase: z.enum(PHASES),
  learnedRate: optionalNumber,
  batches: number,
  uncappedBatches: number,
  isSettling: z.boolean(),
  postInMs: number,
  startPhase: number,
  mostInFlight: optionalNumber,
  slot: optionalNumber,
  stagger: z.object({ stride: number, offset: number }).optional(),
} satisfies Fields<Seat>);

const rareFieldsSchema = z.object({
  alarm: z.enum(HARMS).optional(),
  restingCap: optionalNumber,
  seat: seatSchema.optional(),
} satisfies Fields<Omit<Member, "load" | "peakSpeed" | "usualFailedShare" | "isBehind" | "startedAt">>);

export const memberSchema = z.tuple([loadSchema, number, number, bit, number, rareFieldsSchema]).transform(
  ([load, peakSpeed, usualFailedShare, isBehind, startedAt, rare]): Member => ({
    load,
    peakSpeed,
    usualFailedShare,
    isBehind,
    startedAt,
    ...rare,
  }),
);

export const packMember = ({ load, peakSpeed, usualFailedShare, isBehind, startedAt, ...rare }: Member) => [
  packLoad(load),
  peakSpeed,
  usualFailedShare,
  Number(isBehind),
  startedAt,
  rare,
];

const levelSchema = z.object({ cap: number, load: loadSchema });

export const storedSearch = storedType<Search>({
  schema: z.object({
    round: number,
    phase: z.enum(PHASES),
    cap: optionalNumber,
    batches: number,
    step: number,
    good: levelSchema.optional(),
    firstFailing: loadSchema.optional(),
    stride: optionalNumber,
    unstaggered: levelSchema.optional(),
    bestSpeed: optionalNumber,
    ceiling: z.object({ cap: number, harm: z.enum(HARMS), bestSpeed: number }).optional(),
    learnedRate: optionalNumber,
    concurrency: optionalNumber,
    wait: optionalNumber,
    roster: optionalNumber,
    trouble: z.object({ load: loadSchema, cuts: number }).optional(),
    usualFailedShare: optionalNumber,
  } satisfies Fields<Search>),
  pack: ({ good, firstFailing, unstaggered, trouble, ...search }) => ({
    ...search,
    good: good && { ...good, load: packLoad(good.load) },
    firstFailing: firstFailing && packLoad(firstFailing),
    unstaggered: unstaggered && { ...unstaggered, load: packLoad(unstaggered.load) },
    trouble: trouble && { ...trouble, load: packLoad(trouble.load) },
  }),
});
