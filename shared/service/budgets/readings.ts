// Readings of a budget's gauges. Each moves its guard's rate, which workers find when they next renew their leases.
import type { Maxima, Readings } from "../../contract/budget.ts";
import { invalidField } from "../../contract/problem.ts";
import { DEFAULT_INITIAL_RATE } from "../../control/policy.ts";
import type { Reading } from "../../guard/gauge.ts";
import { takeReading } from "../../guard/guard.ts";
import { totalReads, unexpiredEntries } from "../../sharing/ledger.ts";
import { changeBudgetState } from "../../store/budgets.ts";
import { budgetKey, budgetStateKey, ledgerKey } from "../../store/layout.ts";
import { readLedger } from "../../store/ledgers.ts";
import { budgetPool } from "../leases/pools.ts";
import type { Service } from "../service.ts";
import { findBudget, noSuchBudget } from "./load.ts";

/** Takes all the readings or, if one is of an unknown gauge, none. */
export async function takeReadings(
  service: Service,
  name: string,
  readings: Readings,
  source: Pick<Reading, "sender" | "ageMs">,
): Promise<Maxima> {
  const pool = budgetPool(name).id;
  const table = await service.table.prefetch([budgetKey(name), budgetStateKey(name), ledgerKey(pool, 0)]);
  const settings = await findBudget({ ...service, table }, name);
  if (!settings) throw noSuchBudget(name);
  const { guards = {} } = settings;
  const maxima = new Map(Object.entries(guards).map(([gauge, { max }]) => [gauge, max]));
  const values = Object.entries(readings);
  for (const [gauge] of values) {
    if (maxima.has(gauge)) continue;
    const known = maxima.size > 0 ? `Its gauges are ${[...maxima.keys()].join(", ")}` : "It has no guards";
    throw invalidField(gauge, `is not a gauge of budget "${name}". ${known}`);
  }
  if (values.length === 0) return { guards };

  const at = service.now();
  const entries = unexpiredEntries((await readLedger(table, pool)).entries, at);
  const usage = { reads: totalReads(entries), startRate: DEFAULT_INITIAL_RATE * entries.length };
  await changeBudgetState(table, name, (state) => {
    const states = new Map(state.guards.filter((guard) => maxima.has(guard.name)).map((guard) => [guard.name, guard]));
    for (const [gauge, value] of values) {
      states.set(gauge, takeReading(states.get(gauge), gauge, maxima.get(gauge) ?? 0, { ...source, value, at }, usage));
    }
    return { ...state, guards: [...states.values()] };
  });
  return { guards };
}
