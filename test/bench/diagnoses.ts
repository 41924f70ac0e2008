// `npm run bench:diagnoses [RUNS]`: whether the right cause is named in the whole product, where limits are shared.
import { sumBy } from "../../shared/numbers.ts";
import { FAULTS, type FaultName, isAlarmed, playFault } from "../simulation/diagnoses.ts";
import { mapOnAllCores } from "./parallel.ts";
import { percent, printTable } from "./print.ts";

const RUNS = Number(process.argv[2] ?? 20);
const FIRST_SEED = 1_000_000;

const names = Object.keys(FAULTS) as FaultName[];
const runs = names.flatMap((name) => Array.from({ length: RUNS }, (_, index) => ({ name, seed: FIRST_SEED + index })));
const results = await mapOnAllCores(runs, async ({ name, seed }) => {
  const { statuses } = await playFault(name, seed);
  return { name, causes: statuses.filter(isAlarmed).map(({ cause, health }) => cause ?? health) };
});

printTable(
  "Causes named in the whole product",
  ["fault", "alarmed", "right at first", "right in the minutes from then on", "with its own code", "else named"],
  names.map((name) => {
    const [cause, ...alsoTrue] = FAULTS[name].causes;
    const isTrue = (named) => named === cause || alsoTrue.includes(named);
    const own = results.filter((result) => result.name === name).map(({ causes }) => causes);
    const minutes = own.flat();
    return [
      name,
      `${own.filter(({ length }) => length > 0).length} of ${RUNS}`,
      `${own.filter(([first]) => isTrue(first)).length}`,
      cause ? percent(sumBy(minutes, (named) => Number(isTrue(named))) / minutes.length) : "",
      cause ? percent(minutes.filter((named) => named === cause).length / minutes.length) : "",
      [...new Set(minutes.filter((named) => named !== cause))].join(", "),
    ];
  }),
);
