// What a fleet did in one round, from its workers' tallies.
import { maxBy, quantile, sumBy } from "../numbers.ts";
import { SINK } from "./constants.ts";
import { isSlowed, type Member, plannedRate } from "./member.ts";
import { countArrivals, newTally, type Tally } from "./tally.ts";

/** A running worker that writes to the sink. */
export interface Peer {
  /** A hash of its name. */
  holder: string;
  group: string;
  priority: number;
  intervalMs: number;
  /** How long its batches take, or its interval if that is longer. */
  batchMs: number;
  member: Member;
  /** It has reported within its last few batches' time. Otherwise it is holding its reports, or has crashed. */
  isHeard: boolean;
}

export interface Tries {
  tries: number;
  failures: number;
}

/** Rates are records a second, over the whole fleet. */
export interface Outcome extends Tries {
  round: number;
  sent: number;
  stored: number;
  arrivals: number;
  /** The round's cap, less what the brakes took away. Or what was sent, if that is more. */
  cap: number;
  inFlight: number;
  /** Records a second for one batch in flight. */
  speed: number;
  /** Whether the cap held a worker back. If not, the fleet did as it would with no cap. */
  isLimited: boolean;
  /** Most workers have slowed, and their batches overlap. */
  isCrowded: boolean;
}

export interface Survey extends Outcome {
  workers: number;
  batches: number;
  /** The speed of the fastest batch in flight. The sink can do at least that. */
  topSpeed: number;
  isBehind: boolean;
  isFarBehind: boolean;
}

/** A round does not wait for this share of the workers, which may have crashed. */
const UNAWAITED_SHARE = 0.2;

const NO_TALLY = newTally(0, 0);

const tallyOf = ({ member: { plan } }: Peer, round: number): Tally =>
  (plan?.round === round ? plan.tally : undefined) ?? NO_TALLY;

const perSecond = (count: number, { spanMs }: Tally): number => (spanMs > 0 ? (1000 * count) / spanMs : 0);

export function sentRate(peer: Peer, round: number): number {
  const tally = tallyOf(peer, round);
  return perSecond(tally.sent, tally);
}

/** How much of its share the worker's brake takes away. */
const brakedRate = ({ member: { plan, speed } }: Peer): number =>
  plan?.share ? Math.max(0, plan.share - (plannedRate(plan, speed) ?? 0)) : 0;

const wasLimited = ({ tries, limitedTries }: Tally): boolean => 2 * limitedTries > tries;

/** Lag is large beside any limit that has been cut, so it is also held against what arrives. */
function isFarBehind(peer: Peer, round: number): boolean {
  const tally = tallyOf(peer, round);
  const { lag = Infinity, isAge, spanMs } = tally;
  return peer.member.isFarBehind && (isAge || lag * spanMs > SINK.farBehind * peer.intervalMs * countArrivals(tally));
}

/** How many batches most workers have had measured in the round. */
function countBatches(tallies: Tally[]): number {
  const counts = tallies.map(({ batches }) => batches);
  // Workers that are stuck must not keep a trial going for ever.
  return Math.round(
    Math.max(quantile(counts, UNAWAITED_SHARE), maxBy(counts, (count) => count) - SINK.measured.failures),
  );
}

export function surveyFleet(all: Peer[], { number: round, cap }: { number: number; cap: number }): Survey {
  const peers = all.filter(({ isHeard }) => isHeard);
  const tallies = (some: Peer[]) => some.map((peer) => tallyOf(peer, round));
  const rate = (some: Peer[], pick: (tally: Tally) => number) =>
    sumBy(tallies(some), (each) => perSecond(pick(each), each));
  const working = peers.filter((peer) => tallyOf(peer, round).tries > 0);
  const behind = working.filter(({ member }) => member.isBehind);
  const slowed = working.filter(({ member }) => isSlowed(member));
  const inFlight = rate(peers, ({ busyMs }) => busyMs) / 1000;
  return {
    round,
    sent: rate(peers, ({ sent }) => sent),
    stored: rate(peers, ({ stored }) => stored),
    arrivals: rate(peers, countArrivals),
    cap: Math.max(
      cap - sumBy(working, brakedRate),
      rate(peers, ({ sent }) => sent),
    ),
    inFlight,
    speed: rate(peers, ({ stored }) => stored) / inFlight || 0,
    workers: working.length,
    tries: sumBy(tallies(peers), ({ tries }) => tries),
    failures: sumBy(tallies(peers), ({ failures }) => failures),
    isLimited: tallies(peers).some(wasLimited),
    batches: countBatches(tallies(peers)),
    topSpeed: maxBy(working, ({ member }) => member.speed),
    isBehind: behind.length > 0,
    isFarBehind: behind.filter((peer) => isFarBehind(peer, round)).length >= working.length / 2,
    isCrowded: slowed.length >= Math.max(2, SINK.crowdedShare * working.length) && inFlight > SINK.leastInFlight,
  };
}
