// A worker's share of the rate that its budget's guards allow. It is a target and not a reservation: each worker works
// it out from the ledger when it renews its lease, and has it at once.
import { roundFigure } from "../format.ts";
import { GUARD } from "../guard/controller.ts";
import { type Guard, tightestGuard } from "../guard/guard.ts";
import { type Applicant, allot } from "./fair-shares.ts";
import type { GuardShare, LeaseRequest } from "./lease.ts";
import type { LedgerEntry } from "./ledger.ts";

/** A worker that keeps up may read this multiple of what it wants, which lower priorities are not cut for. */
const BURST = 2;

/** A guard learns its rate by cutting, which it cannot do in observe mode. So load is taken to scale its gauge. */
function adviseGuardShare(guards: readonly Guard[], { reads }: Applicant): GuardShare | undefined {
  const over = guards.filter(({ condition }) => condition === "over" || condition === "unmet");
  const shares = over.map(({ name, max, value = max }) => ({ name, rate: roundFigure((reads * max) / value) }));
  return shares.sort((a, b) => a.rate - b.rate)[0];
}

export function findGuardShare(
  guards: readonly Guard[],
  { pool, isCaughtUp, reportsLag, startRate }: LeaseRequest,
  applicant: Applicant,
  entries: readonly LedgerEntry[],
): GuardShare | undefined {
  if (pool.adviceOn) return adviseGuardShare(guards, applicant);
  const guard = tightestGuard(guards);
  if (!guard) return undefined;
  const demands = applicant.demands.map(({ want, ceiling }) => ({
    want: isCaughtUp ? BURST * want : want,
    ceiling: Math.max(ceiling, BURST * want),
  }));
  // Until a reading shows what the budget's first users do to the gauge, each may double at every renewal.
  const rate =
    guard.rate === undefined
      ? Math.max(startRate, GUARD.headroom.most * applicant.reads)
      : (allot([guard.rate], { ...applicant, demands }, entries)[0]?.fair ?? 0);
  const isWaived = isCaughtUp && reportsLag && guards.every(({ hasRoom }) => hasRoom);
  return { name: guard.name, rate: roundFigure(rate), isWaived: isWaived || undefined };
}
