import { Fragment } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { groupName } from "../../../shared/contract/group-name.ts";
import type { GroupList, GroupSummary } from "../../../shared/contract/status.ts";
import { groupBy } from "../../../shared/lists.ts";
import { minBy } from "../../../shared/numbers.ts";
import { compareHealth, HEALTH_WORST_FIRST, muteEnd } from "../../display.ts";
import { sampleCurl } from "../../local/sample-report.ts";
import { choose, useChoice } from "../parts/address.ts";
import { findingTitle } from "../parts/findings.tsx";
import { ago, dayAndMinute, duration, exact, moment, rate } from "../parts/format.ts";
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
  compareHealth(a, b) || lagForSorting(b) - lagForSorting(a) || pastTrouble(b) - pastTrouble(a);

const pastTrouble = ({ lastIncident }: GroupSummary): number =>
  lastIncident ? { warning: 1, critical: 2 }[lastIncident.severity] : 0;

// A silent group's lag is unknown, but it is at least as old as the silence.
const lagForSorting = ({ codes, figures, judgedAt, lastReportAt }: GroupSummary): number =>
  codes.length === 0 ? 0 : (figures.lagMs ?? judgedAt - (lastReportAt ?? judgedAt));

/** What a row says of its group beside its findings. */
const tagsOf = (summary: GroupSummary): string[] => [
  ...(summary.figures.limitedBy === "paused" ? ["paused"] : []),
  ...(muteEnd(summary) === undefined ? [] : ["muted"]),
  ...(summary.observes ? ["observing"] : []),
  ...(summary.stale ? ["stale"] : []),
];

function matches(summary: GroupSummary, text: string): boolean {
  const { codes, figures } = summary;
  const shown = [groupName(summary), ...codes, ...codes.map(findingTitle), ...tagsOf(summary), figures.limitedBy];
  const known = shown.join(" ").toLowerCase();
  return text
    .toLowerCase()
    .split(/\s+/)
    .every((word) => known.includes(word));
}

function describeRest({ health, stale, judgedAt, lastReportAt }: GroupSummary, hasFindings: boolean): string[] {
  if (stale) return [`Cannot be read now${lastReportAt === null ? "" : `. This is as of ${moment(judgedAt)}`}`];
  return health === "unknown" && !hasFindings ? ["Too few reports to judge"] : [];
}

function PastIncident({ stream, group, lastIncident }: GroupSummary) {
  if (!lastIncident?.end) return null;
  const { start, end, severity, cause } = lastIncident;
  return (
    <a class="note line past" href={`#/${stream}/${group}?range=24h`}>
      <Badge tone={severity}>{severity === "critical" ? "Was critical" : "Had a warning"}</Badge> {dayAndMinute(start)},
      for {duration(end - start)}
      {cause && `: ${findingTitle(cause)}`}
    </a>
  );
}

function FindingsCell(summary: GroupSummary) {
  const { cause, codes } = summary;
  const [lead, ...others] = cause && codes.includes(cause) ? new Set([cause, ...codes]) : codes;
  return (
    <>
      {lead && <b>{findingTitle(lead)}</b>}{" "}
      {tagsOf(summary).map((tag) => (
        <Fragment key={tag}>
          <span class="tag">{tag}</span>{" "}
        </Fragment>
      ))}
      <span class="note line">
        {[...others.map(findingTitle), ...describeRest(summary, Boolean(lead))].join(" · ")}
      </span>
      <PastIncident {...summary} />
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
const lastReportText = ({ lastReportAt, judgedAt, stale }: GroupSummary, now: number): string => {
  if (lastReportAt === null) return stale ? "unknown" : "never";
  return now - judgedAt < LIVE_MS ? ago(lastReportAt, now) : moment(lastReportAt);
};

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
  const oldestAt = minBy(groups, ({ judgedAt, stale }) => (stale ? now : judgedAt));
  return now - oldestAt >= LIVE_MS ? oldestAt : undefined;
}

/** Where the reader was in the list, when they left it for a group. */
let keptScroll = 0;

function useKeptScroll(): void {
  useLayoutEffect(() => {
    scrollTo(0, keptScroll);
    const keep = () => {
      keptScroll = scrollY;
    };
    // By the time of the next page, the browser has already scrolled to fit it.
    addEventListener("click", keep, { capture: true });
    return () => removeEventListener("click", keep, { capture: true });
  }, []);
}

function Groups({ list }: { list: GroupList }) {
  const { groups, now } = list;
  const asOf = findAsOf(list);
  useKeptScroll();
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
        <Table columns={groupColumns(now)} rows={rows} rowKey={groupName} />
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
      Or run <code>headgate demo</code> to watch it at work.
    </p>
  </Notice>
);

export function GroupListPage() {
  const polled = usePoll(listGroups, REFRESH_MS);
  return (
    <PolledPage
      title="Groups"
      polled={polled}
      asOf={polled.data && findAsOf(polled.data)}
      isPartlyStale={polled.data?.groups.some(({ stale }) => stale)}
    >
      {(list) => (list.groups.length > 0 ? <Groups list={list} /> : <NoGroups />)}
    </PolledPage>
  );
}
