// `npm run bench:findings [-- RUNS [FIRST_SEED]]`: how often the right cause comes first, how soon, and how often a
// healthy group pages. No rule was tuned on the default seeds.
import { pathToFileURL } from "node:url";
import Table from "cli-table3";
import { groupBy } from "../../shared/lists.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { FAULTS, HEALTHY, runWith } from "./fault-runs.ts";

const FIRST_UNTUNED_SEED = 7_000_000;
/** About when someone who was told is looking at the status. */
const LOOKED_AT_AFTER_MS = 5 * MINUTE_MS;

const isAlarming = ({ health }) => health === "warning" || health === "critical";

const runsOf = (kinds, runs, firstSeed, measure) =>
  Object.entries(kinds).flatMap(([kind, change], index) =>
    Array.from({ length: runs }, (_, run) => {
      const seed = firstSeed + index * runs + run;
      return { kind, seed, ...measure(runWith(change, seed).statuses) };
    }),
  );

export function measureFindings(runs, firstSeed = FIRST_UNTUNED_SEED) {
  const faulty = runsOf(FAULTS, runs, firstSeed, (statuses) => {
    const alarm = statuses.find((status) => status.atMs > 0 && isAlarming(status));
    const later = statuses.findLast(({ atMs }) => atMs <= (alarm?.atMs ?? Infinity) + LOOKED_AT_AFTER_MS);
    return { alarmMs: alarm?.atMs, cause: alarm ? (alarm.cause ?? "no cause") : "no alarm", laterCause: later.cause };
  });
  const healthy = runsOf(HEALTHY, 3 * runs, firstSeed + faulty.length, (statuses) => ({
    paged: statuses.some(({ health }) => health === "critical"),
    warned: statuses.some(isAlarming),
  }));
  return { faulty, healthy };
}

export const shareOf = (runs, holds) => runs.filter(holds).length / runs.length;

function print(head, runs, cellsOf) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const [kind, some] of [...groupBy(runs, ({ kind }) => kind), ["all", runs]]) {
    table.push([kind, some.length, ...cellsOf(some, kind)]);
  }
  console.log(table.toString());
}

function minutesToAlarm(runs, quantile) {
  const times = runs.map(({ alarmMs = Infinity }) => alarmMs).sort((a, b) => a - b);
  const ms = times[Math.ceil(quantile * times.length) - 1];
  return ms === Infinity ? "never" : (ms / MINUTE_MS).toFixed(1);
}

function mistakesIn(runs) {
  const wrong = runs.filter(({ kind, cause }) => cause !== kind);
  return [...groupBy(wrong, ({ cause }) => cause)].map(([cause, { length }]) => `${cause} ${length}`).join(", ");
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const [runs = 30, firstSeed] = process.argv.slice(2).map(Number);
  const { faulty, healthy } = measureFindings(runs, firstSeed);
  const exactly = (some, holds) => `${(100 * shareOf(some, holds)).toFixed(1)}%`;
  const head = [
    "fault",
    "runs",
    "right at the alarm",
    "named in its place",
    "right 5 min on",
    "min to alarm: median",
    "95%",
  ];
  print(head, faulty, (some, kind) => [
    exactly(some, (run) => run.cause === run.kind),
    kind === "all" ? "" : mistakesIn(some),
    exactly(some, (run) => run.laterCause === run.kind),
    minutesToAlarm(some, 0.5),
    minutesToAlarm(some, 0.95),
  ]);
  print(["healthy", "runs", "paged (critical)", "paged or warned"], healthy, (some) => [
    exactly(some, ({ paged }) => paged),
    exactly(some, ({ warned }) => warned),
  ]);
}
