// Scaling on the workers needed beside scaling on lag, over simulated days: `npm run bench:scaling -- [DAYS] [FIRST
// SEED]`.
import Table from "cli-table3";
import { sumBy } from "../../shared/numbers.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { mapOnAllCores } from "./parallel.ts";
import { drawDay, runDay } from "./scaling/day.ts";
import { onLagAlarms, onLagPerWorker, onNeededWorkers } from "./scaling/scalers.ts";

/** The constants were chosen on seeds below this. */
const FIRST_UNSEEN_SEED = 200;

const SCALERS = {
  "workers needed": onNeededWorkers,
  "a worker for each 11 s of lag": onLagPerWorker(11),
  "for each 12 s": onLagPerWorker(12),
  "for each 60 s": onLagPerWorker(60),
  "alarms: up at 10 s, down after 15 min": onLagAlarms(10 * SECOND_MS, 15 * MINUTE_MS),
};

const [count = 4, firstSeed = FIRST_UNSEEN_SEED] = process.argv.slice(2).map(Number);
const days = Array.from({ length: count }, (_, index) => drawDay(firstSeed + index));
const table = new Table({
  head: ["scaling on", "worker-hours", "mean lag, s", "p99 lag, s", "changes", "flaps"],
  style: { head: [], border: [], compact: true },
});
const runs = Object.values(SCALERS).flatMap((createScaler) => days.map((day) => () => runDay(day, createScaler(day))));
const results = await mapOnAllCores(runs, (run) => run());
for (const name of Object.keys(SCALERS)) {
  const scores = results.splice(0, count);
  const mean = (figure, unit = 1) =>
    (sumBy(scores, (score) => score[figure]) / count / unit).toFixed(figure === "meanLagMs" ? 2 : 1);
  table.push([
    name,
    mean("workerHours"),
    mean("meanLagMs", SECOND_MS),
    mean("highLagMs", SECOND_MS),
    mean("changes"),
    mean("flaps"),
  ]);
}
console.log(`The mean of ${count} days\n${table}`);
