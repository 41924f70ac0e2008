import { type Client, HeadgateError } from "../../client/api.ts";
import type { Budget } from "../../shared/contract/budget.ts";
import { groupName } from "../../shared/contract/group-name.ts";
import { name as nameSchema } from "../../shared/contract/values.ts";
import { timeAgo } from "../../shared/format.ts";
import { Failure, quoteInput } from "../failure.ts";
import { parseNumber } from "../input/numbers.ts";
import { amount, findingLines, section, table } from "../layout.ts";
import type { Connection, Output } from "../options.ts";
import { print } from "../terminal.ts";
import { withService } from "./connect.ts";

export function withBudget<T>(name: string, connection: Connection, calls: (client: Client) => Promise<T>): Promise<T> {
  if (!nameSchema.safeParse(name).success) {
    throw new Failure(`${quoteInput(name)} cannot name a budget. Use letters, digits, "_", "." or "-".`);
  }
  return withService(connection, (client) =>
    calls(client).catch((error) => {
      // That the budget is missing, or still in use, is the user's to mend. A wrong URL's 404 does not speak of it.
      const detail = error instanceof HeadgateError && !error.isOutage && error.problem?.detail;
      throw detail && /\bbudget\b/.test(detail) ? new Failure(detail) : error;
    }),
  );
}

function describeRate({ rate, rateInForce, limitedBy }: Budget): string {
  if (rateInForce === null) return "no fixed rate";
  const set = rate === undefined || rate === rateInForce ? "" : ` Its own rate is ${amount(rate)}.`;
  return `${amount(rateInForce)} records a second, set by ${limitedBy}.${set}`.replace(/\.$/, "");
}

function describeBudget(budget: Budget): string[] {
  const { name, learnedRate, leased, reads, groups, guards, findings, judgedAt } = budget;
  const groupRows = groups.map((group) => [
    groupName(group),
    String(group.priority),
    ...[group.workers, group.wants, group.leased, group.reads].map(amount),
  ]);
  const guardRows = Object.entries(guards).map(([gauge, { condition, value, max, rate, readAt }]) => [
    ...[gauge, condition, ...[value, max, rate].map(amount)],
    readAt === null ? "never" : timeAgo(judgedAt - readAt),
  ]);
  const titled = (titles: string[], rows: string[][]) => (rows.length > 0 ? table([titles, ...rows]) : []);
  return [
    `${name}: ${describeRate(budget)}.`,
    ...(learnedRate === undefined ? [] : [`Its sink has been found to take ${amount(learnedRate)} records a second.`]),
    groups.length > 0
      ? `Its groups may read ${amount(leased)} a second, and read ${amount(reads)}.`
      : `No group is reading under it. To add one: headgate policy set STREAM/GROUP budget=${name}`,
    ...section(
      "Findings",
      findings.flatMap((finding) => findingLines(finding)),
    ),
    ...section("Guards", titled(["GAUGE", "STATE", "VALUE", "MAX", "ALLOWS/S", "READ"], guardRows)),
    ...section("Groups", titled(["GROUP", "PRIORITY", "WORKERS", "WANTS/S", "GETS/S", "READS/S"], groupRows)),
  ];
}

export async function showBudget(name: string, options: Connection & Output): Promise<void> {
  const budget = await withBudget(name, options, (client) => client.getBudget(name));
  print(budget, options, () => describeBudget(budget));
}

function parseGuard(text: string): [gauge: string, { max: number }] {
  const [gauge = "", max] = text.split(/=(.*)/s);
  if (max === undefined) throw new Failure(`--guard ${quoteInput(text)} needs a maximum, as in p99=80.`);
  return [gauge.trim(), { max: parseNumber(max.trim(), ".") }];
}

type SetOptions = Connection & Output & { guard?: string[]; unguard?: string[] };

export async function setBudget(name: string, rate: number | undefined, options: SetOptions): Promise<void> {
  const { guard = [], unguard = [] } = options;
  const guards = [...unguard.map((gauge) => [gauge, null]), ...guard.map(parseGuard)];
  const budget = await withBudget(name, options, async (client) => {
    if (guards.length === 0) return client.setBudget(name, rate);
    // Removing a guard that does not exist would succeed, and hide a mistyped name.
    const known = unguard.length > 0 ? (await client.getBudget(name)).guards : {};
    const unknown = unguard.find((gauge) => !Object.hasOwn(known, gauge));
    if (unknown !== undefined) throw new Failure(`Budget "${name}" has no guard ${quoteInput(unknown)}.`);
    return client.patchBudget(name, { rate, guards: Object.fromEntries(guards) });
  });
  print(budget, options, () => describeBudget(budget));
}

export async function deleteBudget(name: string, options: Connection & Output): Promise<void> {
  await withBudget(name, options, async (client) => {
    // Deleting a budget that does not exist would succeed, and hide a mistyped name.
    await client.getBudget(name);
    await client.deleteBudget(name);
  });
  print({ deleted: true }, options, () => [
    `${name} is deleted. If the deployment defines it, it is as deployed again.`,
  ]);
}
