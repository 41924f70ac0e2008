// The renewal of a lease on a sink: the worker moves the search on if the round is over, and takes its share of the cap.
//
// A learned cap is a target, where one that was set by hand is a promise. It changes every few batches, so a share is
// handed on as soon as its holder has been given a smaller one, and a newcomer never waits with nothing.
import { type Applicant, allot } from "../fair-shares.ts";
import { type Lease, RENEW_MS } from "../lease.ts";
import { heldRate, holderRank, type LedgerEntry } from "../ledger.ts";
import { applyBrake } from "./brake.ts";
import { surveyFleet } from "./fleet.ts";
import { rounded } from "./load.ts";
import { type Member, takeSample, takeSeat, wantsSearch } from "./member.ts";
import { isRunning, type Search } from "./plan.ts";
import { advanceSearch } from "./search.ts";
import { dealTurn, isOnTurn } from "./stagger.ts";

/** While the cap is on the move, each worker renews this often for each of its peers. That bounds the ledger's load. */
const SEARCHING_RENEW_MS_A_WORKER = 10;
/** A worker must stay in the ledger while its batch is in flight, and in a collapse that takes long. */
const MIN_VALIDITY_MS = 12_000;
const VALID_BATCHES = 3;

export interface SinkRenewal {
  pool: string;
  member: Member;
  applicant: Applicant;
  /** The ledger's unexpired entries, one for each worker. */
  entries: LedgerEntry[];
  intervalMs: number;
  /** How long the worker's last batch took. */
  processingMs: number;
  now: number;
}

/** Work counts as well as the clock, for reports that are sent faster than they were made. */
export const isRenewalDue = (member: Member, lease: Lease | undefined, now: number): boolean =>
  member.seat ? member.seat.postInMs <= 0 || now >= (lease?.renewAt ?? 0) : wantsSearch(member);

/** The search after the worker's latest sample. It is `search` itself if the round goes on. */
export function judgeRound(search: Search, { member, applicant, entries, intervalMs }: SinkRenewal): Search {
  const { seat } = member;
  if (!isRunning(search) || seat?.round !== search.round) return search;
  const own = entries.find(({ holder }) => holder === applicant.holder);
  const holdings = own?.reservations[0]?.holdings ?? applicant.demands.map((demand) => ({ ...demand, rate: 0 }));
  const others = entries.flatMap((entry) => (entry === own ? [] : entry.reservations.slice(0, 1)));
  const reservations = [...others, { until: Infinity, holdings, sample: takeSample(member, seat) }];
  return advanceSearch(search, surveyFleet(reservations, search.round, search.roster ?? 0, intervalMs));
}

/** Whether workers would otherwise hear of this round late: they hold no seat yet, or renew rarely and the cap moves. */
export const isUrgent = (last: Search, next: Search): boolean =>
  isRunning(next) && (!isRunning(last) || (last.phase === "cruise" && next.cap !== last.cap));

function shareOfCap(cap: number, { member, applicant, entries, intervalMs }: SinkRenewal, round: number): number {
  const [{ fair, free } = { fair: 0, free: 0 }] = allot([cap], applicant, entries);
  const kept = heldRate(entries.find(({ holder }) => holder === applicant.holder)?.reservations ?? []);
  // In a new round all the shares move together.
  const isNewRound = member.seat !== undefined && member.seat.round !== round;
  const rate = isNewRound ? fair : Math.min(fair, Math.max(free, kept, fair / 2));
  // Only a batch can show how the sink is doing, so each has at least one record.
  return Math.max(Number(rate.toPrecision(5)), 1000 / intervalMs);
}

/**
 * The rate for the worker's next batch, which is its share unless it brakes or workers take turns. `now` is its last
 * report's time.
 */
export function nextBatchRate(share: number, member: Member | undefined, now: number, intervalMs: number): number {
  if (!member?.seat) return share;
  const { stagger, mostInFlight } = member.seat;
  if (!stagger) return applyBrake(share, member.load, mostInFlight);
  return isOnTurn(stagger, member.startedAt, now, intervalMs) ? stagger.stride * share : 0;
}

/** `search` must be running. */
export function takeShare(search: Search, renewal: SinkRenewal): { member: Member; entry: LedgerEntry; lease: Lease } {
  const { pool, applicant, entries, intervalMs, processingMs, now } = renewal;
  const { holder, group, demands } = applicant;
  const searchingMs = Math.min(RENEW_MS, SEARCHING_RENEW_MS_A_WORKER * entries.length);
  const renewInMs = search.phase === "cruise" ? RENEW_MS : searchingMs;
  const until = Math.ceil(
    now + RENEW_MS + Math.max(MIN_VALIDITY_MS, VALID_BATCHES * Math.max(intervalMs, processingMs)),
  );
  const rate = search.cap === undefined ? undefined : shareOfCap(search.cap, renewal, search.round);

  const { stride = 1 } = search;
  const stagger = stride > 1 ? dealTurn(stride, holder, renewal.member.seat?.startPhase ?? 0, entries) : undefined;
  const rank = holderRank(entries, holder);
  const others = entries.filter((entry) => entry.holder !== holder).length;
  const slot = rate !== undefined && others > 0 ? rounded((rank + 0.5) / (others + 1)) : undefined;
  const member = takeSeat(renewal.member, search, { postInMs: renewInMs, slot, stagger }, others + 1);
  const holdings = demands.map(({ want, ceiling }) => ({
    want: rounded(want),
    ceiling: rounded(ceiling),
    rate: rate ?? rounded(want),
  }));
  return {
    member,
    entry: { holder, group, reservations: [{ until, holdings, sample: takeSample(member, member.seat) }] },
    lease: {
      pool,
      terms: "",
      rates: rate === undefined ? [] : [rate],
      sufficed: holdings.every(({ want, rate }) => rate >= want),
      rank,
      renewAt: now + renewInMs,
      until,
    },
  };
}
