// `npm run bench:sink [FLEETS] [MAX_WORKERS]`: random fleets on random sinks, against the best fixed cap for each.
import Table from "cli-table3";
import { groupBy } from "../../shared/lists.ts";
import { minBy } from "../../shared/numbers.ts";
import { contest, mean, meanRatio, meetsEveryBar } from "../shared/sharing/sink/compare.ts";
import { randomFleet } from "../shared/sharing/sink/sinks.ts";

const [fleets = 84, maxWorkers = 40] = process.argv.slice(2).map(Number);
/** The constants were set, and the tests run, on lower seeds. */
const FIRST_SEED = 126_000;

const CONTENDERS = {
  "the learned cap, with workers that keep to their slots": { givesSlots: true },
  "the learned cap, with workers that obey only maxRecords": {},
  "each worker's estimator alone": { learns: false },
};

const rows = [];
for (let seed = FIRST_SEED; seed < FIRST_SEED + fleets; seed++) {
  const scenario = randomFleet(seed, maxWorkers);
  const results = await contest(scenario, seed, Object.values(CONTENDERS));
  rows.push({ ...scenario, results });
}

function summarize(name, results) {
  const stored = [meanRatio(results), meanRatio(results, Infinity), minBy(results, ({ ratio }) => ratio)];
  const failed = `${(100 * mean(results, ({ failedShare }) => failedShare)).toFixed(1)}%`;
  const sound = `${results.filter(meetsEveryBar).length} of ${results.length}`;
  return [name, ...stored.map((ratio) => `${ratio.toFixed(2)}x`), failed, sound];
}

const parts = [...groupBy(rows, ({ kind }) => kind), ...groupBy(rows, ({ twist }) => twist), ["all", rows]];
for (const [index, title] of Object.keys(CONTENDERS).entries()) {
  const head = ["", "stored, each counted up to 1x", "in full", "worst", "failed", "meet every bar"];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const [name, some] of parts)
    table.push(
      summarize(
        name,
        some.map(({ results }) => results[index]),
      ),
    );
  console.log(`${fleets} fleets of up to ${maxWorkers} workers: ${title}\n${table}\n`);
}
