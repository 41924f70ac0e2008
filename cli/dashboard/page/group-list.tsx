import { Fragment } from "preact";
import type { GroupList, GroupSummary } from "../../../shared/contract/status.ts";
import { groupBy } from "../../../shared/lists.ts";
import { minBy } from "../../../shared/numbers.ts";
import { compareHealth, HEALTH_WORST_FIRST, muteEnd } from "../../display.ts";
import { sampleCurl } from "../../local/sample-report.ts";
import { choose, useChoice } from "../parts/address.ts";
import { findingTitle } from "../parts/findings.tsx";
import { ago, duration, exact, moment, rate } from "../parts/format.ts";
import { Badge, Meter } from "../parts/layout.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { listGroups, reportsUrl } from "./api.ts";
import { BudgetLink } from "./budget.tsx";
import { lagText, TREND_ARROWS } from "./figures.tsx";
import { LIVE_MS, Notice, PolledPage } from "./frame.tsx";
import { usePoll } from "./poll.ts";

const REFRESH_MS = 3000;

/** Healthy groups stay in name order, or their small lags would reshuffle them at each refresh. */
const worstFirst = (a: GroupSummary, b: GroupSummary): number =>
  compareHealth(a, b) || lagForSorting(b) - lagForSorting(a);

// A silent group's lag is unknown, but it is at least as old as the silence.
const lagForSorting = ({ codes, figures, judgedAt, lastReportAt }: GroupSummary): number =>
  codes.length === 0 ? 0 : (figures.lagMs ?? judgedAt - (lastReportAt ?? judgedAt));

function matches({ stream, group, codes }: GroupSummary, text: string): boolean {
  const known = [`${stream}/${group}`, ...codes, ...codes.map(findingTitle)].join(" ").toLowerCase();
  return text
    .toLowerCase()
    .split(/\s+/)
    .every((word) => known.includes(word));
}

function FindingsCell({ health, cause, codes, ...summary }: GroupSummary) {
  const [lead, ...others] = cause && codes.includes(cause) ? new Set([cause, ...codes]) : codes;
  return (
    <>
      {lead && <b>{findingTitle(lead)}</b>} {summary.figures.limitedBy === "paused" && <span class="tag">paused</span>}{" "}
      {muteEnd(summary) !== undefined && <span class="tag">muted</span>}
      <span class="note line">
        {health === "unknown" && !lead ? "Too few reports to judge" : others.map(findingTitle).join(" · ")}
      </span>
    </>
  );
}

const WorkersCell = ({ activeWorkers, figures: { workersNeeded } }: GroupSummary) => (
  <>
    {exact(activeWorkers)}
    {(workersNeeded ?? 0) > activeWorkers && <span class="note line">needs {exact(workersNeeded)}</span>}
  </>
);

/** A row from the watcher's last run gives a time, since "1s ago" would have been true only then. */
const lastReportText = ({ lastReportAt, judgedAt }: GroupSummary, now: number): string =>
  lastReportAt === null || now - judgedAt < LIVE_MS ? ago(lastReportAt, now) : moment(lastReportAt);

const groupColumns = (now: number): Column<GroupSummary>[] => [
  { title: "Health", cell: ({ health }) => <Badge tone={health} /> },
  {
    title: "Group",
    cell: ({ stream, group, headline }) => (
      <a class="name" href={`#/${stream}/${group}`} title={headline ?? undefined}>
        {group} <span class="note line">{stream}</span>
      </a>
    ),
  },
  { title: "Findings", cell: FindingsCell },
  {
    title: "Lag",
    figure: ({ figures }) => figures.lagMs,
    cell: ({ figures }) => (
      <>
        {lagText(figures)}
        <span class="trend" title={figures.lagTrend ?? undefined}>
          {figures.lagTrend && TREND_ARROWS[figures.lagTrend]}
        </span>
      </>
    ),
  },
  {
    title: "Input / limit",
    isMinor: true,
    figure: ({ figures }) => figures.readRate,
    cell: ({ figures }) => (
      <Meter value={figures.rate === null ? null : figures.readRate} of={figures.rate}>
        {rate(figures.readRate)}
      </Meter>
    ),
  },
  { title: "Limited by", isMinor: true, cell: ({ figures }) => <code>{figures.limitedBy}</code> },
  { title: "Workers", isMinor: true, figure: (row) => row.activeWorkers, cell: WorkersCell },
  {
    title: "Last report",
    isMinor: true,
    figure: ({ lastReportAt }) => lastReportAt && now - lastReportAt,
    cell: (row) => <span class="note">{lastReportText(row, now)}</span>,
  },
];

/** When the oldest row was judged, if that was not just now. */
function findAsOf({ groups, now }: GroupList): number | undefined {
  const oldestAt = minBy(groups, ({ judgedAt }) => judgedAt);
  return now - oldestAt >= LIVE_MS ? oldestAt : undefined;
}

function Groups({ list }: { list: GroupList }) {
  const { groups, now } = list;
  const asOf = findAsOf(list);
  const budgets = [...new Set(groups.flatMap(({ budget }) => budget ?? []))].sort();
  const healthChoice = useChoice("health");
  const filter = { text: useChoice("filter") ?? "", health: HEALTH_WORST_FIRST.find((each) => each === healthChoice) };
  const found = groups.filter((group) => matches(group, filter.text)).sort(worstFirst);
  const byHealth = groupBy(found, ({ health }) => health);
  const rows = filter.health ? (byHealth.get(filter.health) ?? []) : found;
  return (
    <>
      <header class="title">
        <h1>Groups</h1>
        <div class="choices">
          {[undefined, ...HEALTH_WORST_FIRST].map((health) => (
            <button
              key={health}
              type="button"
              aria-pressed={health === filter.health}
              onClick={() => choose({ health })}
            >
              {health ? <Badge tone={health} /> : "All"}{" "}
              {exact(health ? (byHealth.get(health)?.length ?? 0) : found.length)}
            </button>
          ))}
        </div>
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by name or finding"
          value={filter.text}
          onInput={({ currentTarget }) => choose({ filter: currentTarget.value })}
        />
      </header>
      {budgets.length > 0 && (
        <p class="note">
          Budgets:{" "}
          {budgets.map((name) => (
            <Fragment key={name}>
              <BudgetLink name={name} />{" "}
            </Fragment>
          ))}
        </p>
      )}
      {asOf !== undefined && (
        <p class="note">
          As of {moment(asOf)}, {duration(now - asOf)} ago: a long list is judged once a minute. Each group's own page
          is live.
        </p>
      )}
      {rows.length > 0 ? (
        <Table columns={groupColumns(now)} rows={rows} rowKey={({ stream, group }) => `${stream}/${group}`} />
      ) : (
        <p class="card empty">No group matches the filter.</p>
      )}
    </>
  );
}

const NoGroups = () => (
  <Notice title="No groups yet">
    <p>A group appears with its first report. On a local server, try:</p>
    <pre>{sampleCurl(reportsUrl({ stream: "orders", group: "billing" }))}</pre>
    <p>
      Or run <code>headgate demo</code> to watch a consumer at work.
    </p>
  </Notice>
);

export function GroupListPage() {
  const polled = usePoll(listGroups, REFRESH_MS);
  return (
    <PolledPage title="Groups" polled={polled} asOf={polled.data && findAsOf(polled.data)}>
      {(list) => (list.groups.length > 0 ? <Groups list={list} /> : <NoGroups />)}
    </PolledPage>
  );
}
