// A budget that groups share: its own page, and the section on it in a group's page.

import type { Budget } from "../../../shared/contract/budget.ts";
import { groupName } from "../../../shared/contract/group-name.ts";
import type { GroupRef } from "../../../shared/contract/values.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import { Findings } from "../parts/findings.tsx";
import { ago, exact, exactRate, rate } from "../parts/format.ts";
import { Badge, Meter, Section, Tile, type Tone } from "../parts/layout.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { getBudget } from "./api.ts";
import { BudgetTrends } from "./budget-trends.tsx";
import { limiterPhrase } from "./figures.tsx";
import { Loaded, PolledPage } from "./frame.tsx";
import { usePoll } from "./poll.ts";

const REFRESH_MS = 3 * SECOND_MS;

type Share = Budget["groups"][number];
type Guard = Budget["guards"][string] & { name: string };

export const BudgetLink = ({ name }: { name: string }) => (
  <a class="link" href={`#/budget:${name}`}>
    {name}
  </a>
);

const shareColumns = (budget: Budget, self?: GroupRef): Column<Share>[] => [
  {
    title: "Group",
    isWide: true,
    cell: (share) => (
      <>
        <a class="link" href={`#/${groupName(share)}`}>
          {groupName(share)}
        </a>{" "}
        {self && groupName(share) === groupName(self) && <span class="tag">this group</span>}
      </>
    ),
  },
  { title: "Priority", figure: ({ priority }) => priority, cell: ({ priority }) => exact(priority) },
  { title: "Workers", isMinor: true, figure: ({ workers }) => workers, cell: ({ workers }) => exact(workers) },
  { title: "Wants", isMinor: true, figure: ({ wants }) => wants, cell: ({ wants }) => rate(wants) },
  { title: "Gets", figure: ({ leased }) => leased, cell: ({ leased }) => rate(leased) },
  {
    title: "Reads",
    figure: ({ reads }) => reads,
    cell: ({ reads }) => (
      <Meter value={reads} of={budget.rateInForce ?? budget.reads}>
        {rate(reads)}
      </Meter>
    ),
  },
];

const Shares = ({ budget, self }: { budget: Budget; self?: GroupRef }) =>
  budget.groups.length > 0 ? (
    <Table columns={shareColumns(budget, self)} rows={budget.groups} rowKey={groupName} name="budget" first={10} />
  ) : (
    <p class="card empty">No group is reading under this budget.</p>
  );

const CONDITIONS: Record<Guard["condition"], [Tone, string]> = {
  ok: ["ok", "Under"],
  over: ["info", "Over"],
  unmet: ["warning", "Stays over"],
  silent: ["warning", "Silent"],
};

const guardColumns = (now: number): Column<Guard>[] => [
  {
    title: "State",
    cell: ({ condition }) => <Badge tone={CONDITIONS[condition][0]}>{CONDITIONS[condition][1]}</Badge>,
  },
  { title: "Gauge", isWide: true, cell: ({ name }) => <b>{name}</b> },
  {
    title: "Value",
    figure: ({ value, max }) => value && value / max,
    cell: ({ value, max }) => (
      <Meter value={value} of={max}>
        {exact(value)}
      </Meter>
    ),
  },
  { title: "Maximum", figure: ({ max }) => max, cell: ({ max }) => exact(max) },
  { title: "Allows", isMinor: true, figure: (guard) => guard.rate, cell: (guard) => rate(guard.rate) },
  { title: "Last reading", isMinor: true, figure: ({ readAt }) => readAt, cell: ({ readAt }) => ago(readAt, now) },
];

function describeLimit({ name, limitedBy }: Budget): string {
  if (limitedBy === null) return "Nothing limits it";
  return `Set by ${limitedBy === `budget:${name}` ? "its own rate" : limiterPhrase(limitedBy)}`;
}

function WholeBudget({ budget }: { budget: Budget }) {
  const guards = Object.entries(budget.guards).map(([name, guard]) => ({ name, ...guard }));
  return (
    <>
      <header class="title">
        <h1>
          <span class="stream">Budget</span> {budget.name}
        </h1>
        <Badge tone={budget.findings.length > 0 ? "warning" : "ok"} />
      </header>
      <Findings findings={budget.findings} cause={null} />
      <dl class="card tiles">
        <Tile label="Rate in force" value={rate(budget.rateInForce)}>
          {describeLimit(budget)}
        </Tile>
        <Tile label="Its groups read" value={rate(budget.reads)} />
        <Tile label="Its own rate" value={budget.rate === undefined ? "None" : exactRate(budget.rate)} />
        {budget.learnedRate !== undefined && <Tile label="Its sink takes" value={rate(budget.learnedRate)} />}
      </dl>
      {guards.length > 0 && (
        <Section title="Guards">
          <Table columns={guardColumns(budget.judgedAt)} rows={guards} rowKey={({ name }) => name} name="guards" />
        </Section>
      )}
      <Section title="Groups" note="A group that keeps up gets more than it reads, as room for bursts.">
        <Shares budget={budget} />
      </Section>
      <BudgetTrends budget={budget} />
    </>
  );
}

export function BudgetPage({ name }: { name: string }) {
  const polled = usePoll((signal) => getBudget(name, signal), REFRESH_MS);
  return (
    <PolledPage title={`Budget ${name}`} polled={polled}>
      {(budget) => <WholeBudget budget={budget} />}
    </PolledPage>
  );
}

export function SharedBudget({ name, ...self }: GroupRef & { name: string }) {
  const polled = usePoll((signal) => getBudget(name, signal), REFRESH_MS, name);
  const { data } = polled;
  const note =
    data && `${data.rateInForce === null ? "" : `${exactRate(data.rateInForce)} in all. `}${describeLimit(data)}.`;
  return (
    <Section
      title={`Budget ${name}`}
      note={note}
      controls={
        <a class="link" href={`#/budget:${name}`}>
          Its gauges and timeline
        </a>
      }
    >
      <Loaded polled={polled}>{(budget) => <Shares budget={budget} self={self} />}</Loaded>
    </Section>
  );
}
