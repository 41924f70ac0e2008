import { render } from "preact";
import { plural } from "../../../shared/format.ts";
import { maxBy } from "../../../shared/numbers.ts";
import type { SimulatedRun, TuneResult } from "../../tune/result.ts";
import { Charts } from "../parts/charts.tsx";
import { FoldedFinding } from "../parts/findings.tsx";
import { amount, duration, type Format, moment, rate } from "../parts/format.ts";
import { Meter, Section, Tile } from "../parts/layout.tsx";
import { type Column, Table } from "../parts/table.tsx";

const Sentences = ({ items }: { items: string[] }) => (
  <ul class="card sentences">
    {items.map((item) => (
      <li key={item}>{item}</li>
    ))}
  </ul>
);

const Cost = ({ history, cost }: TuneResult) => (
  <dl class="card tiles">
    <Tile label="Arrivals" value={rate(history.meanArrivals)}>
      {rate(history.peakArrivals)} at the peak
    </Tile>
    <Tile label="Capacity" value={rate(cost?.capacity)}>
      {cost ? `${rate(cost.slowCapacity)} in the slowest batches` : "The data cannot tell"}
    </Tile>
    <Tile label="Cost of a record" value={duration(cost?.perRecordMs)} />
    <Tile label="Fixed cost of a batch" value={duration(cost?.fixedMs)}>
      The interval is {duration(history.batchIntervalMs)}
    </Tile>
  </dl>
);

const CodeCard = ({ title, text }: { title: string; text: string }) => (
  <div class="card settings">
    <h3>{title}</h3>
    <pre>{text}</pre>
  </div>
);

function Recommendation({ policy, spark, reasons }: NonNullable<TuneResult["recommendation"]>) {
  const sparkLines = Object.entries(spark).map(([key, value]) => `${key}=${value}`);
  return (
    <Section title="Recommendation">
      <Sentences items={reasons} />
      <div class="charts">
        <CodeCard title="Headgate policy" text={JSON.stringify(policy, null, 2)} />
        <CodeCard title="Spark settings" text={sparkLines.join("\n")} />
      </div>
    </Section>
  );
}

function Comparison({ runs }: { runs: SimulatedRun[] }) {
  const column = (
    title: string,
    field: Exclude<keyof SimulatedRun, "load" | "estimator">,
    unit: Format,
  ): Column<SimulatedRun> => {
    const largestValue = (load: SimulatedRun["load"]) =>
      maxBy(runs, (outcome) => (outcome.load === load && outcome[field]) || 0);
    const cell = (outcome: SimulatedRun) => (
      <Meter value={outcome[field]} of={largestValue(outcome.load)}>
        {unit(outcome[field])}
      </Meter>
    );
    return { title, figure: (outcome) => outcome[field], cell };
  };
  const columns: Column<SimulatedRun>[] = [
    { title: "Load", cell: ({ load }) => load },
    { title: "Estimator", cell: ({ estimator }) => <code>{estimator}</code> },
    column("Throughput", "throughput", rate),
    column("Mean lateness", "latenessMs", duration),
    column("Longest wait", "longestWaitMs", duration),
    column("Unfinished records", "unfinished", amount),
  ];
  return (
    <Section
      title="Estimators compared"
      note="Simulated with the learned cost. Lower is better, except for throughput."
    >
      <Table columns={columns} rows={runs} rowKey={({ load, estimator }) => load + estimator} />
    </Section>
  );
}

function TuneReport(result: TuneResult) {
  const { history, findings, comparison, recommendation, caveats, chart } = result;
  return (
    <>
      <header class="title">
        <h1>
          <span class="stream">Headgate tune /</span> {history.file}
        </h1>
        <p class="note">
          {plural(history.batches, "batch", "batches")} of worker {history.worker} ·{" "}
          {duration(history.until - history.from)} from {moment(history.from)}
        </p>
      </header>
      <Cost {...result} />
      {recommendation && <Recommendation {...recommendation} />}
      {caveats.length > 0 && (
        <Section title="Caveats">
          <Sentences items={caveats} />
        </Section>
      )}
      <Section title="Findings" note={findings.length === 0 && "None."}>
        {findings.length > 0 && (
          <div class="card">
            {findings.map((finding) => (
              <FoldedFinding key={finding.code} finding={finding} note={`Last at ${moment(finding.at)}.`} open />
            ))}
          </div>
        )}
      </Section>
      <Section title="History" note="As recorded, with the limit that adaptive would have answered.">
        <Charts points={chart} limitLabel="Adaptive's limit" />
      </Section>
      {comparison && <Comparison runs={comparison} />}
    </>
  );
}

const result: TuneResult = JSON.parse(document.getElementById("result")?.textContent ?? "");
render(<TuneReport {...result} />, document.querySelector("main") ?? document.body);
