// What a `consume` worker asks of AWS, and what that comes to in a month.
import { linearCost } from "../../shared/simulation/scenario.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { mean, NEGLIGIBLE } from "../shared/control/comparison.ts";
import { atOneSecond } from "../shared/control/holding.ts";
import { stories } from "../shared/control/scenarios.ts";
import { meterWorker } from "./metered-worker.ts";
import { row } from "./row.ts";

const SECONDS_A_MONTH = 30 * 24 * 3600;
/** Dollars a million, at the list prices of us-east-1. */
const PRICES = { gateway: 1, invocation: 0.2, writeUnit: 0.625, readUnit: 0.125 };
/** Assumed: 500 bytes of logs for a request, and 5 ms of a 512 MB arm64 function for it and for each of its calls. */
const ASSUMED = { logs: 0.25, step: 0.005 * 0.5 * 13.3334 };

const monthly = (dollarsAMillionEachSecond) => (dollarsAMillionEachSecond * SECONDS_A_MONTH) / 1e6;
const tableBill = ({ writeUnits, readUnits }) => monthly(writeUnits * PRICES.writeUnit + readUnits * PRICES.readUnit);
const serviceBill = ({ requests, service }) =>
  tableBill(service) +
  monthly(requests * (PRICES.gateway + PRICES.invocation + ASSUMED.logs) + (requests + service.calls) * ASSUMED.step);

/** The items that hold past minutes reach their full size in half an hour. */
const WARM_UP_MS = 32 * MINUTE_MS;
const caughtUp = {
  intervalMs: 1000,
  durationMs: WARM_UP_MS + 10 * MINUTE_MS,
  costMs: linearCost(50, 2000),
  noise: 0.1,
  arrivals: 40,
  shardWeights: [1, 1, 1, 1],
};

const steadyCases = [
  ["caught up", {}, {}, { requests: 0.06, service: 0.6 }],
  ["idle", { arrivals: 0 }, {}, { requests: 0.06 }],
  ["caught up, under a budget", {}, { policy: { budget: "database" } }, { requests: 0.06, service: 0.6 }],
  [
    "behind, at its share of a budget",
    { arrivals: 12_000, costMs: linearCost(50, 50_000) },
    { policy: { budget: "database" } },
    { requests: 0.15 },
  ],
  [
    "behind, below a group of a higher priority",
    { arrivals: 12_000, costMs: linearCost(50, 50_000) },
    { policy: { budget: "database", priority: -1 } },
    {},
  ],
  ["caught up, posting every batch", {}, { holds: false }, {}],
  ["caught up, 10 s batches", { intervalMs: 10_000 }, {}, {}],
  ["caught up, 60 s batches", { intervalMs: 60_000 }, {}, {}],
  ["4 Kinesis shards, caught up", {}, { kinesis: {} }, { whole: 2.5 }],
  ["4 Kinesis shards, a checkpoint every batch", {}, { kinesis: { checkpointIntervalMs: 0 } }, {}],
];

async function measureSteady([name, changes, options, targets]) {
  const scenario = { ...caughtUp, ...changes };
  const usage = await meterWorker(scenario, { warmUpMs: WARM_UP_MS, ...options });
  const [service, checkpoints] = [serviceBill(usage), tableBill(usage.checkpoints)];
  const rows = [
    row(`requests a batch: ${name}`, (usage.requests * scenario.intervalMs) / 1000, { atMost: targets.requests }),
    row("  the service, $ a month", service, { atMost: targets.service }),
  ];
  if (!options.kinesis) return rows;
  return [
    ...rows,
    row("  checkpoints, $ a month", checkpoints),
    row("  in all", service + checkpoints, { atMost: targets.whole }),
  ];
}

async function measureOverloaded() {
  const pairs = [];
  for (const scenario of Object.values(stories).map(atOneSecond)) {
    pairs.push([await meterWorker(scenario, { seed: 21 }), await meterWorker(scenario, { seed: 21, holds: false })]);
  }
  const ratio = (pick) => Math.exp(mean(pairs, ([held, posted]) => Math.log(pick(held) / pick(posted))));
  return [
    row(
      "requests a batch: overloaded",
      mean(pairs, ([held]) => held.requests),
      { atMost: 0.4 },
    ),
    row(
      "  the service, $ a month",
      mean(pairs, ([held]) => serviceBill(held)),
    ),
    row(
      "  lateness, against posting every batch",
      ratio(({ lateness }) => lateness + NEGLIGIBLE),
      { atMost: 1.1 },
    ),
    row(
      "  throughput, against the same",
      ratio(({ records }) => records),
    ),
  ];
}

export async function cost() {
  const rows = [];
  for (const each of steadyCases) rows.push(...(await measureSteady(each)));
  return [...rows, ...(await measureOverloaded())];
}
