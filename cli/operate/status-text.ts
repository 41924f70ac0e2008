// A group's status, and the list of groups, as lines for a terminal.

import { isLikelyCause } from "../../shared/contract/findings.ts";
import { groupName } from "../../shared/contract/group-name.ts";
import type { Figures, GroupSummary, ShardStatus, Status } from "../../shared/contract/status.ts";
import { plural, timeAgo } from "../../shared/format.ts";
import { muteEnd } from "../display.ts";
import { amount, duration, findingLines, moment, percent, section, table } from "../layout.ts";

/** The findings must stay on the screen. `--json` has the rest. */
const LISTED = { workers: 20, shards: 10, stages: 20 };

function mutedNote(status: Pick<Status, "mutedUntil" | "judgedAt">): string {
  const until = muteEnd(status);
  return until === undefined ? "" : ` (muted until ${moment(until)})`;
}

export function describeGroups(groups: GroupSummary[]): string[] {
  if (groups.length === 0) return ["There are no groups yet. A consumer's first report creates one."];
  return table([
    ["GROUP", "HEALTH", "WORKERS", "NEEDED", "READ/S", "LIMIT/S", "LAG", "FINDINGS"],
    ...groups.map(({ health, activeWorkers, figures, codes, ...group }) => [
      groupName(group),
      group.stale ? `${health} (stale)` : health,
      amount(activeWorkers),
      amount(figures.workersNeeded),
      amount(figures.readRate),
      amount(figures.rate),
      duration(figures.lagMs),
      codes.join(", ") + mutedNote(group),
    ]),
  ]);
}

const figureLines = (figures: Figures): string[] =>
  table(
    [
      ["arriving a second", amount(figures.arrivalRate)],
      ["read a second", amount(figures.readRate)],
      ["limit", amount(figures.rate)],
      ["limited by", figures.limitedBy ?? "-"],
      ["capacity", amount(figures.capacity)],
      ["the sink can take", amount(figures.sinkRate)],
      ["workers needed", amount(figures.workersNeeded)],
      ["lag", duration(figures.lagMs)],
      ["lag in records", amount(figures.lagRecords)],
      ["lag is", figures.lagTrend ?? "-"],
      ["caught up in", duration(figures.catchUpMs || null)],
      ["records expire in", duration(figures.expiresInMs)],
      ["scheduling delay", duration(figures.schedulingDelayMs)],
      ["backpressure", figures.backpressureLevel ?? "-"],
    ].filter(([, value]) => value !== "-"),
  );

/** A table of the first `most` rows, of `total` in all. A column with nothing in it is left out. */
function listing(title: string, head: string[], rows: string[][], most: number, total = rows.length): string[] {
  const shown = rows.slice(0, most);
  const isUsed = head.map((_, column) => shown.some((row) => row[column] && row[column] !== "-"));
  const lines = shown.length > 0 ? table([head, ...shown].map((row) => row.filter((_, column) => isUsed[column]))) : [];
  return section(total > shown.length ? `${title}: the worst ${shown.length} of ${amount(total)}` : title, lines);
}

function workerLines({ workers, workerCount, judgedAt }: Status): string[] {
  const rows = workers
    .filter(({ state }) => state !== "replaced")
    .sort((a, b) => Number(b.state === "silent") - Number(a.state === "silent") || (b.lagMs ?? 0) - (a.lagMs ?? 0))
    .map(({ worker, state, lastReportAt, readRate, rate, limitedBy, utilization, lagMs }) => [
      worker,
      state,
      timeAgo(judgedAt - lastReportAt),
      amount(readRate),
      amount(rate),
      limitedBy ?? "-",
      percent(utilization),
      duration(lagMs),
    ]);
  const head = ["WORKER", "STATE", "REPORTED", "READ/S", "LIMIT/S", "LIMITED BY", "BUSY", "LAG"];
  return listing("Workers", head, rows, LISTED.workers, workerCount);
}

const failureText = ({ failing }: ShardStatus): string =>
  failing ? plural(failing.attempts, "attempt") + (failing.position ? ` at ${failing.position}` : "") : "";

function shardLines({ shards, shardCount }: Status): string[] {
  const rows = shards.map((shard) => [
    shard.shard,
    shard.hot ? `${shard.state}, hot` : shard.state,
    shard.worker ?? "-",
    amount(shard.lagRecords),
    duration(shard.lagMs),
    failureText(shard),
  ]);
  return listing(
    "Shards",
    ["SHARD", "STATE", "WORKER", "LAG RECORDS", "LAG", "FAILING"],
    rows,
    LISTED.shards,
    shardCount,
  );
}

/** The stages of the first worker that has any, which is the one furthest behind. */
function stageLines({ stages }: Status): string[] {
  const worker = stages[0]?.worker;
  const own = stages.filter((stage) => stage.worker === worker);
  const busiestFirst = own.toSorted(
    (a, b) => Number(b.bottleneck) - Number(a.bottleneck) || (b.busy ?? 0) - (a.busy ?? 0),
  );
  const rows = (own.length > LISTED.stages ? busiestFirst : own).map((stage) => [
    stage.stage,
    percent(stage.busy),
    percent(stage.backpressure),
    amount(stage.recordsInRate),
    [
      stage.bottleneck ? "the bottleneck" : [],
      stage.hotSubtask === undefined ? [] : `subtask ${stage.hotSubtask} is hot`,
    ]
      .flat()
      .join("; "),
  ]);
  return listing(`Stages of ${worker}`, ["STAGE", "BUSY", "HELD BACK", "IN/S", "NOTE"], rows, LISTED.stages);
}

export function describeGroup(name: string, status: Status): string[] {
  const { health, findings, figures } = status;
  const described = findings.flatMap((finding) => {
    const cause = isLikelyCause(finding, status) ? " (the likely cause)" : "";
    return findingLines(finding, finding.since === undefined ? cause : `${cause}, since ${moment(finding.since)}`);
  });
  return [
    `${name}: ${health === "unknown" ? "unknown, since there are too few reports" : health}${mutedNote(status)}`,
    ...section("Findings", described),
    ...section("Now", figureLines(figures)),
    ...workerLines(status),
    ...shardLines(status),
    ...stageLines(status),
  ];
}
