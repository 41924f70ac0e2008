// `npm run bench:dead-letters -- [RUNS]`: whether good records ever pass for bad ones, in the whole product.
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { drawTroubles, refusesAtRandom, runBadRecords } from "../simulation/bad-records.ts";
import { mapOnAllCores } from "./parallel.ts";
import { printTable } from "./print.ts";

const runs = Number(process.argv[2] ?? 500);
/** The tests run on lower seeds. */
const FIRST_SEED = 4_000_000;

const CASES = [
  ["outages and flapping, with isPermanent", drawTroubles, true],
  ["outages and flapping", drawTroubles, false],
  ...[0.5, 0.9].map((share) => [`${100 * share}% of calls refused at random`, refusesAtRandom(share), false]),
];
const jobs = CASES.flatMap((_, kind) => Array.from({ length: runs }, (_, run) => ({ kind, seed: FIRST_SEED + run })));
const results = await mapOnAllCores(jobs, ({ kind, seed }) => runBadRecords(seed, ...CASES[kind].slice(1)));

printTable(
  `${runs} runs of each`,
  ["the sink", "records still waiting after 10 minutes", "good records given up", "most handlings of one record"],
  CASES.map(([name], kind) => {
    const own = results.filter((_, index) => jobs[index].kind === kind);
    const total = (field) => sumBy(own, (result) => result[field]);
    return [name, total("unfinished"), total("goodGivenUp"), maxBy(own, (result) => result.mostHandlings)];
  }),
);
