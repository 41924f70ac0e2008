// A budget's charts: each gauge against its maximum, the rate in force, and what the busiest groups read.

import { useMemo } from "preact/hooks";
import type { Budget, BudgetPoint, BudgetTimeline } from "../../../shared/contract/budget.ts";
import { groupName } from "../../../shared/contract/group-name.ts";
import { groupBy } from "../../../shared/lists.ts";
import { sumBy } from "../../../shared/numbers.ts";
import { HOUR_MS, SECOND_MS } from "../../../shared/time.ts";
import { useAddress } from "../parts/address.ts";
import { bound, ChartGrid, type ChartSpec, line } from "../parts/charts.tsx";
import { Badge, Section } from "../parts/layout.tsx";
import { breakAtGaps } from "../parts/points.ts";
import { getBudgetTimeline } from "./api.ts";
import { Loaded } from "./frame.tsx";
import { Changes, changeMarks } from "./incidents.tsx";
import { usePoll } from "./poll.ts";
import { BY_MINUTE, type Range, readRange, TIMELINE_POINTS, zoom } from "./range.ts";
import { RangeChoice, SpanChoice } from "./range-choice.tsx";

const REFRESH_MS = 10 * SECOND_MS;
const MAX_GROUPS = 6;

function describeCharts({ series, stepMs }: BudgetTimeline): ChartSpec[] {
  const points = (pick: (point: BudgetPoint) => object) =>
    breakAtGaps(series.map((point) => ({ at: point.at, stepMs, ...pick(point) })));
  const gauges = [...new Set(series.flatMap(({ guards }) => Object.keys(guards)))].map(
    (name): ChartSpec => ({
      title: `Gauge ${name}`,
      unit: "amount",
      lines: [line("Worst", "value"), bound("Maximum", "max")],
      points: points(({ guards }) => guards[name] ?? {}),
    }),
  );
  const whole: ChartSpec = {
    title: "All groups",
    unit: "recordsPerSecond",
    lines: [line("Read", "reads"), bound("Rate in force", "rateInForce")],
    points: points((point) => point),
  };
  const byGroup = groupBy(
    series.flatMap(({ groups }) => groups),
    groupName,
  );
  const total = (name: string) => sumBy(byGroup.get(name) ?? [], ({ reads }) => reads);
  const busiest = [...byGroup.keys()]
    .sort((a, b) => total(b) - total(a))
    .slice(0, MAX_GROUPS)
    .sort();
  const groups = busiest.map(
    (name): ChartSpec => ({
      title: name,
      unit: "recordsPerSecond",
      lines: [line("Reads", "reads"), bound("Gets", "leased")],
      points: points((point) => point.groups.find((each) => groupName(each) === name) ?? {}),
    }),
  );
  return [...gauges, whole, ...groups];
}

function BudgetCharts({ timeline, isZoomed }: { timeline: BudgetTimeline; isZoomed: boolean }) {
  const [charts, marks] = useMemo(() => [describeCharts(timeline), changeMarks(timeline.changes)], [timeline]);
  const [first] = timeline.series;
  if (!first) return <p class="card empty">Nothing in this range. The timeline keeps 14 days.</p>;
  const span = isZoomed ? timeline : { from: first.at, to: timeline.to };
  return <ChartGrid charts={charts} span={span} marks={marks} onZoom={zoom} />;
}

const queryFor = (range: Range, now: number) => ({
  ...(range.kind === "fixed" ? range.span : { from: now - (range.kind === "recent" ? range.lengthMs : HOUR_MS) }),
  points: TIMELINE_POINTS,
});

export function BudgetTrends({ budget: { name, judgedAt } }: { budget: Budget }) {
  const asked = readRange(useAddress().choices);
  const range = asked ?? BY_MINUTE;
  const key = JSON.stringify(queryFor(range, 0));
  const polled = usePoll((signal) => getBudgetTimeline(name, signal, queryFor(range, judgedAt)), REFRESH_MS, key);
  const { data } = polled;
  return (
    <Section title="Trends" controls={<RangeChoice chosen={range} offersBatches={false} />}>
      {asked === null && <Badge tone="warning">The link's range is not valid.</Badge>}
      <Loaded polled={polled}>
        {(timeline) => <BudgetCharts timeline={timeline} isZoomed={range !== BY_MINUTE} />}
      </Loaded>
      {data && range !== BY_MINUTE && (
        <footer>
          <SpanChoice span={data} />
        </footer>
      )}
      {data && data.changes.length > 0 && (
        <div class="card incidents">
          <Changes title="Budget" changes={data.changes} />
        </div>
      )}
    </Section>
  );
}
