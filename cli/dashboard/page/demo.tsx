// The page of `headgate demo`: the same load without Headgate and with it, side by side.
import { maxBy, sumBy } from "../../../shared/numbers.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import { ACTS, BACKFILL, BILLING, BUDGET, MAX_APP_MS, type Progress, SIDES, STREAM } from "../../demo/story.ts";
import { bound, ChartGrid, type ChartSpec, line } from "../parts/charts.tsx";
import type { Mark } from "../parts/plot.ts";
import { getDemo } from "./api.ts";
import { BudgetLink } from "./budget.tsx";
import { PolledPage } from "./frame.tsx";
import { usePoll } from "./poll.ts";

const STORY_MS = sumBy(ACTS, ({ seconds }) => seconds) * SECOND_MS;

const ROWS = [
  { title: "The app's p99", figure: "appMs", unit: "ms", bounds: [bound("Maximum", "maxAppMs")] },
  { title: "Billing's lag", figure: "billingLagMs", unit: "ms", bounds: [] },
  { title: "The backfill", figure: "backfillRate", unit: "recordsPerSecond", bounds: [] },
] as const;

const describeCharts = ({ readings }: Progress): ChartSpec[] =>
  ROWS.flatMap(({ title, figure, unit, bounds }) =>
    (["plain", "headgate"] as const).map((side) => ({
      title: `${title}, ${SIDES[side].replace("W", "w")}`,
      unit,
      lines: [line("Now", figure), ...bounds],
      points: readings.map((reading) => ({ at: reading.at, maxAppMs: MAX_APP_MS, ...reading[side] })),
      top: maxBy(readings, ({ plain, headgate }) => Math.max(plain[figure], headgate[figure])),
    })),
  );

const GroupLink = ({ group }: { group: string }) => (
  <a class="link" href={`#/${STREAM}/${group}`}>
    {group}
  </a>
);

function Demo(progress: Progress) {
  const { acts, readings } = progress;
  const from = readings[0]?.at ?? Date.now();
  const marks = acts.slice(1).map(({ at, caption }): Mark => ({ kind: "change", from: at, to: at, label: caption }));
  return (
    <section aria-label="Demo">
      <header class="title">
        <h1>The same load, without Headgate and with it</h1>
      </header>
      <p class="note">
        An app shares a simulated database with <GroupLink {...BILLING} /> and a <GroupLink {...BACKFILL} />. On the
        right, budget <BudgetLink name={BUDGET} /> guards the app's p99, and billing comes first.
      </p>
      <ChartGrid
        charts={describeCharts(progress)}
        span={{ from, to: Math.max(from + STORY_MS, readings.at(-1)?.at ?? 0) }}
        marks={marks}
      />
    </section>
  );
}

export function DemoPage() {
  const polled = usePoll(getDemo, SECOND_MS);
  return (
    <PolledPage title="Demo" polled={polled}>
      {(progress) => <Demo {...progress} />}
    </PolledPage>
  );
}
