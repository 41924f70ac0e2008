import { USUAL_LAG_BATCHES } from "../../../shared/contract/lag.ts";
import type { Status, WorkerStatus } from "../../../shared/contract/status.ts";
import { addressWith } from "../parts/address.ts";
import { findingTitle } from "../parts/findings.tsx";
import { ago, duration, exact, percent, rate } from "../parts/format.ts";
import { Badge, Id, Meter, Section, type Tone } from "../parts/layout.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { blamedWorker, blamingFinding } from "./blame.ts";
import { lagText } from "./figures.tsx";
import { scrollToCharts, workerChoices } from "./range.ts";

const STATES = ["silent", "active", "paused", "idle", "replaced", "left", "done"];
const TONES: Partial<Record<WorkerStatus["state"], Tone>> = { silent: "critical", active: "ok", paused: "info" };

export const isGone = ({ state }: WorkerStatus): boolean => ["left", "done", "replaced"].includes(state);

/** A worker that keeps up has a small lag which changes with every batch, and would reshuffle the table. */
const backlogMs = ({ lagMs, batchIntervalMs }: WorkerStatus): number =>
  (lagMs ?? 0) > USUAL_LAG_BATCHES * batchIntervalMs ? (lagMs ?? 0) : 0;

/** Worst first. `blamed` is the worker that the findings name. */
export const rankWorkers = (workers: WorkerStatus[], blamed: string | undefined): WorkerStatus[] =>
  workers.toSorted(
    (a, b) =>
      Number(b.worker === blamed) - Number(a.worker === blamed) ||
      STATES.indexOf(a.state) - STATES.indexOf(b.state) ||
      backlogMs(b) - backlogMs(a) ||
      Math.round(10 * (b.utilization ?? 0)) - Math.round(10 * (a.utilization ?? 0)),
  );

const WorkerLink = ({ worker }: WorkerStatus) => (
  <a class="link" href={addressWith(workerChoices(worker))} title="Show its charts" onClick={scrollToCharts}>
    <Id id={worker} />
  </a>
);

function State({ worker, state, status }: WorkerStatus & { status: Status }) {
  const blaming = worker === blamedWorker(status) ? blamingFinding(status) : undefined;
  return (
    <>
      <Badge tone={TONES[state] ?? "unknown"}>{state}</Badge>{" "}
      {blaming && <Badge tone={blaming.severity}>{findingTitle(blaming.code)}</Badge>}
    </>
  );
}

const workerColumns = (status: Status): Column<WorkerStatus>[] => [
  { title: "Worker", cell: WorkerLink },
  { title: "State", cell: (row) => <State {...row} status={status} /> },
  { title: "Lag", figure: (row) => row.lagMs, cell: lagText },
  {
    title: "Busy",
    isMinor: true,
    figure: (row) => row.utilization,
    cell: ({ utilization }) => <Meter value={utilization}>{percent(utilization)}</Meter>,
  },
  {
    title: "Delay",
    isMinor: true,
    figure: (row) => row.schedulingDelayMs,
    cell: (row) => duration(row.schedulingDelayMs),
  },
  { title: "Input", isMinor: true, figure: (row) => row.readRate, cell: (row) => rate(row.readRate) },
  { title: "Limit", isMinor: true, figure: (row) => row.rate, cell: (row) => rate(row.rate) },
  { title: "Limited by", isMinor: true, cell: ({ limitedBy }) => <code>{limitedBy}</code> },
  {
    title: "Interval",
    isMinor: true,
    figure: (row) => row.batchIntervalMs,
    cell: (row) => duration(row.batchIntervalMs),
  },
  { title: "Shards", isMinor: true, figure: (row) => row.shardCount, cell: (row) => exact(row.shardCount) },
  {
    title: "Last report",
    isMinor: true,
    figure: (row) => status.judgedAt - row.lastReportAt,
    cell: (row) => <span class="note">{ago(row.lastReportAt, status.judgedAt)}</span>,
  },
];

export const Workers = ({ status }: { status: Status }) => (
  <Section title="Workers" note="Worst first.">
    <Table
      columns={workerColumns(status)}
      rows={rankWorkers(status.workers, blamedWorker(status))}
      rowKey={(row) => row.worker}
      name="workers"
      first={10}
    />
  </Section>
);

interface ChoiceProps {
  names: string[];
  chosen: string | undefined;
  /** Whether to offer the whole group, as the empty name. */
  offersAll?: boolean;
  onChoose(name: string): void;
}

export const WorkerChoice = ({ names, chosen = "", offersAll, onChoose }: ChoiceProps) => (
  <select aria-label="Worker" value={chosen} onChange={({ currentTarget }) => onChoose(currentTarget.value)}>
    {offersAll && <option value="">All workers</option>}
    {names.map((name) => (
      <option key={name} value={name}>
        {name}
      </option>
    ))}
  </select>
);
