// `GET /v1/budgets/{name}`: the rate in force and what sets it, and what each group wants, gets and reads.

import pMap from "p-map";
import type { Budget } from "../../contract/budget.ts";
import { groupName, splitGroupName } from "../../contract/group-name.ts";
import { formatLimiter, type Limiter } from "../../control/limiter.ts";
import { roundFigure } from "../../format.ts";
import { guardFindings } from "../../health/guards.ts";
import { groupBy } from "../../lists.ts";
import { maxBy, sumBy } from "../../numbers.ts";
import { type LedgerEntry, unexpiredEntries } from "../../sharing/ledger.ts";
import { isCapped } from "../../sink/search.ts";
import { budgetKey } from "../../store/layout.ts";
import { readAllPages } from "../../store/ledgers.ts";
import { readRound } from "../../store/rounds.ts";
import { listWorkers } from "../../store/workers.ts";
import { GROUPS_AT_ONCE } from "../groups.ts";
import { budgetPool, holderId } from "../leases/pools.ts";
import type { Service } from "../service.ts";
import { type LoadedBudget, loadBudget, noSuchBudget } from "./load.ts";

/** A lease says only what a worker may have at most. What it gets, under every other limit, is in its own item. */
async function describeGroup({ table, now }: Service, fullName: string, entries: LedgerEntry[]) {
  const ref = splitGroupName(fullName);
  const byHolder = groupBy(entries, ({ holder }) => holder);
  const share = { ...ref, priority: maxBy(entries, ({ priority }) => priority), workers: byHolder.size };
  let [leased, reads] = [0, 0];
  for await (const { name, worker } of listWorkers(table, ref, now(), {})) {
    if (!byHolder.has(holderId({ ...ref, worker: name }))) continue;
    leased += worker.granted?.rate ?? 0;
    reads += worker.usage ?? 0;
  }
  const want = ({ reservations }: LedgerEntry) => reservations[0]?.holdings[0]?.want ?? 0;
  const wants = sumBy([...byHolder.values()], (own) => maxBy(own, want));
  return { ...share, wants: roundFigure(wants), leased: roundFigure(leased), reads: roundFigure(reads) };
}

export async function describeBudget(service: Service, name: string, { settings, guards }: LoadedBudget) {
  const now = service.now();
  const [{ round }, ledger] = await Promise.all([
    readRound(service.table, budgetKey(name).pk, now),
    readAllPages(service.table, budgetPool(name).id),
  ]);
  const byGroup = groupBy(unexpiredEntries(ledger.entries, now), ({ group }) => group);
  const groups = await pMap(byGroup, (each) => describeGroup(service, ...each), { concurrency: GROUPS_AT_ONCE });
  groups.sort((a, b) => b.priority - a.priority || groupName(a).localeCompare(groupName(b)));

  const search = isCapped(round.search) ? round.search : undefined;
  const bounds: { rate: number | undefined; limiter: Limiter }[] = [
    { rate: settings.rate, limiter: { budget: name } },
    ...guards.map(({ name: guard, rate }) => ({ rate: rate && roundFigure(rate), limiter: { guard } })),
    { rate: search && roundFigure(round.cap), limiter: "sink" },
  ];
  const [lowest] = bounds.filter(({ rate }) => rate !== undefined).sort((a, b) => (a.rate ?? 0) - (b.rate ?? 0));
  const guardStatuses = guards.map(({ name: guard, max, condition, value = null, readAt = null, rate = null }) => [
    guard,
    { max, condition, value, readAt, rate: rate && roundFigure(rate) },
  ]);
  return {
    name,
    rate: settings.rate,
    guards: Object.fromEntries(guardStatuses),
    learnedRate: search?.learnedRate,
    rateInForce: lowest?.rate ?? null,
    limitedBy: lowest ? formatLimiter(lowest.limiter) : null,
    judgedAt: now,
    findings: guardFindings(name, guards, now),
    leased: sumBy(groups, ({ leased }) => leased),
    reads: roundFigure(sumBy(groups, ({ reads }) => reads)),
    groups,
  } satisfies Budget;
}

export async function getBudget(service: Service, name: string): Promise<Budget> {
  const budget = await loadBudget(service, name);
  if (!budget) throw noSuchBudget(name);
  return describeBudget(service, name, budget);
}
