// One round of the search as its workers see it: when it ends, and each one's share of the cap and slot.
import { roundFigure } from "../format.ts";
import { groupBy } from "../lists.ts";
import { quantile } from "../numbers.ts";
import { divideByPriority, divideFairly, totalDemand } from "../sharing/priorities.ts";
import { SINK } from "./constants.ts";
import type { Member, RoundPlan } from "./member.ts";
import { advance, batchesNeeded, type Capped, capOf, isCapped, type Search } from "./search.ts";
import { type Peer, sentRate, surveyFleet } from "./survey.ts";
import { newTally } from "./tally.ts";
import { dealTurns, startPhase } from "./turns.ts";

export interface Round {
  number: number;
  search: Search;
  startedAt: number;
  /** When it is next looked at. In `off`, that is the end of the pause. */
  dueAt: number;
  /** How many intervals the last pause lasted. */
  pause: number;
  /** Records a second for the whole fleet, or 0 if there is no cap. */
  cap: number;
  /**
   * In the order of the workers' slots. Each is named by the start of its `holder`. Its weight is the factor by which
   * priorities have changed its rate.
   */
  shares: [name: string, rate: number, weight: number][];
  /** The names of those that have the second turn. Empty unless the workers take turns. */
  secondTurn: string[];
}

export const NO_ROUND: Round = {
  number: 0,
  search: { phase: "off" },
  startedAt: 0,
  dueAt: 0,
  pause: 0,
  cap: 0,
  shares: [],
  secondTurn: [],
};

/** Enough to tell a thousand workers apart, nearly always. */
const shortName = (holder: string): string => holder.slice(0, 3);

/** Whether workers must keep a tally, and look at the round when it is due. */
export const isMeasured = ({ search: { phase } }: Round): boolean => phase !== "off" && phase !== "rest";

const settlingBatches = (search: Search): number =>
  SINK.settling[search.phase === "drain" && search.kept.isCrowded ? "crowded" : "usually"];

/**
 * Between groups first, and then between workers. One that is behind would take any amount. One that is not leaves the
 * rest to others, but may take an even share in a burst.
 */
function divideCap(cap: number, peers: Peer[], round: number): Round["shares"] {
  const demand = (peer: Peer) => ({ want: (!peer.member.isBehind && sentRate(peer, round)) || cap, ceiling: cap });
  const groups = [...groupBy(peers, ({ group }) => group).values()];
  const demands = groups.map((own) => ({ ...totalDemand(own.map(demand)), priority: own[0]?.priority ?? 0 }));
  const [groupShares, evenShares] = [divideByPriority(cap, demands), divideFairly(cap, demands)];
  const shares = groups.flatMap((own, index) => {
    const [groupShare = 0, evenShare = 0] = [groupShares[index], evenShares[index]];
    const rates = divideFairly(groupShare, own.map(demand));
    return own.map(({ holder, member }, at): Round["shares"][number] => {
      const rate = rates[at] ?? 0;
      const weight = groupShare / evenShare;
      const burst = Math.max(SINK.alike * rate, (Math.min(1, weight) * cap) / peers.length);
      return [shortName(holder), roundFigure(member.isBehind ? rate : burst), roundFigure(weight)];
    });
  });
  return cap > 0 ? shares.sort(([a], [b]) => (a < b ? -1 : 1)) : [];
}

/** A drain that did not end the failures is run once more, if taking turns might. */
const hasTurnsToTry = ({ search, cap, secondTurn }: Round, peers: Peer[]): boolean =>
  search.phase === "drain" && secondTurn.length === 0 && dealTurns(search, cap, peers).length > 0;

/** What follows once `last` is due: a new round, or the same one if it needs more batches. */
export function nextRound(last: Round, peers: Peer[], now: number): Round {
  // Nobody has a batch to show, as when the only worker has just taken another's place.
  if (peers.length === 0) return { ...NO_ROUND, number: last.number + 1, startedAt: now, dueAt: now };
  const median = (pick: (peer: Peer) => number) => quantile(peers.map(pick), 1 / 2);
  const intervalMs = median((peer) => peer.intervalMs);
  const after = (intervals: number) => Math.round(now + intervals * intervalMs);
  const survey = surveyFleet(peers, last);
  const left = isMeasured(last) ? batchesNeeded(last.search, survey) - survey.batches : 0;
  if (left > 0 && now < last.startedAt + SINK.longestRound * median(({ batchMs }) => batchMs)) {
    return {
      ...last,
      dueAt: after(Math.min(left, SINK.measured.usually + 1)),
      shares: divideCap(last.cap, peers, last.number),
    };
  }

  // A cap stays only on evidence.
  const next: Search = left > 0 && survey.stored === 0 ? { phase: "off" } : advance(last.search, survey);
  const search = next.phase === "off" && hasTurnsToTry(last, peers) ? last.search : next;
  const cap = isCapped(search) ? capOf(search, (1000 * peers.length) / intervalMs) : 0;
  // Only a round that has had slots shows who ignores them.
  const second = isCapped(search) && isCapped(last.search) ? dealTurns(search, cap, peers) : [];
  const round = {
    ...{ number: last.number + 1, search, startedAt: now, cap },
    shares: divideCap(cap, peers, last.number),
    secondTurn: second.map(({ holder }) => shortName(holder)),
  };
  // A search that comes long after the last has nothing to do with it, and one that holds a cap has been worth making.
  const pause = search.phase === "cruise" || now > last.dueAt + last.pause * intervalMs ? 0 : last.pause;
  if (search.phase === "rest") return { ...round, pause, dueAt: now };
  if (search.phase !== "off")
    return { ...round, pause, dueAt: after(settlingBatches(search) + SINK.measured.usually + 1 / 2) };
  // Listening does no harm, so only a cut that was in vain makes the pause longer.
  if (!isCapped(last.search)) return { ...round, pause, dueAt: after(SINK.pause.afterListening) };
  const longer = Math.min(Math.max(2 * pause, SINK.pause.least), SINK.pause.most);
  return { ...round, pause: longer, dueAt: after(longer) };
}

/** The bounds on how long the worker's batches may take. See the formula in search.ts. */
function planBusy(
  { kept, phase, step, failingRate }: Capped,
  cap: number,
  last: RoundPlan | undefined,
  workers: number,
) {
  const { tally } = last?.round === kept.round ? last : {};
  const keptBusy = tally?.tries ? roundFigure(tally.busyMs / tally.spanMs) : last?.keptBusy;
  // Some workers meet more of their peers' batches than others do, for where in the interval they begin.
  const mostBusy =
    Math.max(keptBusy ?? 0, Math.max(kept.inFlight, SINK.leastInFlight) / workers) *
    (phase === "probe" ? step : 1) *
    SINK.brake.slack;
  return {
    keptBusy,
    leastBusy: roundFigure(
      Math.min(SINK.leastInFlight, failingRate ? (kept.inFlight * cap) / kept.cap / 2 : Infinity) / workers,
    ),
    mostBusy: mostBusy < 1 && workers > 1 ? roundFigure(mostBusy) : undefined,
  };
}

/** The worker once it has read the round. */
export function joinRound(
  member: Member,
  round: Round,
  holder: string,
  worker: { reportedAt: number; intervalMs: number },
): Member {
  const { number, dueAt: askAt, search, shares, secondTurn } = round;
  const { reportedAt, intervalMs } = worker;
  if (search.phase === "off") return { ...member, askAt, plan: undefined };
  const last = member.plan;
  const tally = isMeasured(round) ? newTally(reportedAt, settlingBatches(search)) : undefined;
  const busy = isCapped(search) ? planBusy(search, round.cap, last, shares.length) : { leastBusy: 0 };
  const turn = Number(secondTurn.includes(shortName(holder)));
  const turnAt = secondTurn.length > 0 ? roundFigure(turn + startPhase(member, intervalMs)) : undefined;
  const plan = last?.round === number ? last : { round: number, tally, turnAt, ...busy };
  if (!isCapped(search)) return { ...member, askAt, plan };
  const rank = shares.filter(([name]) => name < shortName(holder)).length;
  // A worker that has joined since the round was looked at starts with the mean share.
  const [, share = round.cap / shares.length, weight = 1] = shares.find(([name]) => name === shortName(holder)) ?? [];
  const slot = shares.length > 1 ? roundFigure((rank + 1 / 2) / shares.length) : undefined;
  return {
    ...member,
    askAt,
    plan: { ...plan, share, weight, slot, learnedRate: search.learnedRate && roundFigure(search.learnedRate) },
  };
}
