// `npm run bench:findings [-- RUNS [FIRST_SEED]]`: how often the right cause comes first, how soon and for how long,
// and how often a healthy group pages. No rule was tuned on the default seeds.
import { pathToFileURL } from "node:url";
import Table from "cli-table3";
import { groupBy } from "../../shared/lists.ts";
import { sumBy } from "../../shared/numbers.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { FAULTS, HEALTHY } from "./findings/faults.ts";
import { runWith } from "./findings/world.ts";

const FIRST_UNTUNED_SEED = 9_000_000;
/** There are this many healthy runs of each kind for each run of a fault. */
const HEALTHY_FACTOR = 4;

const isAlarming = ({ health }) => health === "warning" || health === "critical";

export const shareOf = (runs, holds) => runs.filter(holds).length / runs.length;

async function runAll(kinds, runs, firstSeed, measure) {
  const results = [];
  for (const [kind, draw] of Object.entries(kinds)) {
    for (let run = 0; run < runs; run++) {
      const seed = firstSeed + results.length;
      results.push({ kind, seed, ...measure((await runWith(draw, seed)).verdicts, kind) });
    }
  }
  return results;
}

export function measureFault(verdicts, kind) {
  const first = verdicts.findIndex((verdict) => verdict.atMs > 0 && isAlarming(verdict));
  if (first < 0) return { cause: "no alarm", alarmMs: Infinity, alarmShare: 0, rightShare: 0 };
  const since = verdicts.slice(first);
  return {
    cause: since[0].cause ?? "no cause",
    alarmMs: since[0].atMs,
    alarmShare: shareOf(since, isAlarming),
    rightShare: shareOf(since, ({ cause }) => cause === kind),
  };
}

export async function measureFindings(runs, firstSeed = FIRST_UNTUNED_SEED) {
  const faulty = await runAll(FAULTS, runs, firstSeed, measureFault);
  const healthy = await runAll(HEALTHY, HEALTHY_FACTOR * runs, firstSeed + faulty.length, (verdicts) => ({
    paged: verdicts.some(({ health }) => health === "critical"),
    warned: verdicts.some(isAlarming),
  }));
  return { faulty, healthy };
}

function print(head, runs, cells) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const [kind, some] of [...groupBy(runs, ({ kind }) => kind), ["all", runs]]) {
    table.push([kind, some.length, ...cells(some, kind)]);
  }
  console.log(table.toString());
}

function minutesToAlarm(runs, quantile) {
  const ms = runs.map(({ alarmMs }) => alarmMs).sort((a, b) => a - b)[Math.ceil(quantile * runs.length) - 1];
  return ms === Infinity ? "never" : (ms / MINUTE_MS).toFixed(1);
}

function listMistakes(runs) {
  const wrong = runs.filter(({ kind, cause }) => cause !== kind);
  return [...groupBy(wrong, ({ cause }) => cause)].map(([cause, { length }]) => `${cause} ${length}`).join(", ");
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const [runs = 30, firstSeed] = process.argv.slice(2).map(Number);
  const { faulty, healthy } = await measureFindings(runs, firstSeed);
  const mean = (some, value) => `${((100 * sumBy(some, (run) => Number(value(run)))) / some.length).toFixed(1)}%`;
  const head = [
    "fault",
    "runs",
    "right at the alarm",
    "named instead",
    "then right",
    "then alarming",
    "min: median",
    "worst",
  ];
  print(head, faulty, (some, kind) => [
    mean(some, (run) => run.cause === run.kind),
    kind === "all" ? "" : listMistakes(some),
    mean(some, ({ rightShare }) => rightShare),
    mean(some, ({ alarmShare }) => alarmShare),
    minutesToAlarm(some, 0.5),
    minutesToAlarm(some, 1),
  ]);
  print(["healthy", "runs", "paged (critical)", "paged or warned"], healthy, (some) => [
    mean(some, ({ paged }) => paged),
    mean(some, ({ warned }) => warned),
  ]);
}
