// The search for what a sink can take, as it is stored: its round, and each worker's part in it.
import * as z from "zod";
import type { Member, RoundPlan } from "../../sink/member.ts";
import { NO_ROUND, type Round } from "../../sink/round.ts";
import type { Capped, Uncapped } from "../../sink/search.ts";
import type { Outcome } from "../../sink/survey.ts";
import type { Tally } from "../../sink/tally.ts";
import { type Fields, number, optionalNumber, storedType } from "./format.ts";
import { positional } from "./positional.ts";

const flag = z.boolean();

// These three are in a worker's item, which is written with every report and billed by its size.
const storedTally = positional<Tally>({
  batches: number,
  endedAt: number,
  spanMs: number,
  busyMs: number,
  sent: number,
  stored: number,
  tries: number,
  failures: number,
  limitedTries: number,
  firstLag: optionalNumber,
  lag: optionalNumber,
  isAge: flag,
});

const storedPlan = positional<RoundPlan>({
  round: number,
  share: optionalNumber,
  weight: optionalNumber,
  leastBusy: number,
  mostBusy: optionalNumber,
  keptBusy: optionalNumber,
  slot: optionalNumber,
  turnAt: optionalNumber,
  learnedRate: optionalNumber,
  tally: storedTally.schema.optional(),
});

const storedMember = positional<Member>({
  lastSpeed: number,
  speed: number,
  peakSpeed: number,
  records: number,
  usualMs: number,
  ineffectiveCuts: number,
  isFailing: flag,
  wasFailing: flag,
  isBehind: flag,
  isFarBehind: flag,
  askAt: number,
  failedMs: optionalNumber,
  startedAt: number,
  plan: storedPlan.schema.optional(),
});

export const memberSchema = storedMember.schema;

const packPlan = (plan: RoundPlan) => storedPlan.pack({ ...plan, tally: plan.tally && storedTally.pack(plan.tally) });

export const packMember = (member: Member) =>
  storedMember.pack({ ...member, plan: member.plan && packPlan(member.plan) });

const outcomeSchema = z.object({
  round: number,
  cap: number,
  inFlight: number,
  speed: number,
  sent: number,
  stored: number,
  arrivals: number,
  tries: number,
  failures: number,
  isLimited: flag,
  isCrowded: flag,
} satisfies Fields<Outcome>);

const searchSchema = z.union([
  z.object({ phase: z.enum(["off", "listen"]) } satisfies Fields<Uncapped>),
  z.object({
    phase: z.enum(["drain", "cut", "cruise", "probe", "rest"]),
    kept: outcomeSchema,
    uncapped: outcomeSchema,
    topSpeed: number,
    step: number,
    wins: number,
    failingRate: optionalNumber,
    calm: z.object({ tries: number, failures: number }),
    suspectedRate: optionalNumber,
    learnedRate: optionalNumber,
  } satisfies Fields<Capped>),
]);

export const storedRound = storedType<Round>({
  schema: z.object({
    number,
    startedAt: number,
    dueAt: number,
    cap: number,
    search: searchSchema,
    pause: number,
    shares: z.array(z.tuple([z.string(), number, number])),
    secondTurn: z.array(z.string()),
  } satisfies Fields<Round>),
  // Format 2 may hold a cap that had trapped a healthy fleet, and nothing tells such a cap from a true one.
  upgrades: { 2: () => NO_ROUND },
});
