import { groupBy } from "../../shared/lists.ts";
import { maxBy, sumBy } from "../../shared/numbers.ts";
import { startCluster } from "../support/cluster.ts";
import { isWrite } from "../support/dynamodb-proxy.ts";
import { noisyWorker, sideBySide, timeMs } from "./rig.ts";
import { row } from "./row.ts";

const RATE_EACH = 1000;
/** One cycle of renewals and history. */
const SECONDS_A_ROUND = 15;

/** Groups of `size` workers under `maxRatePerGroup`, 500 workers in all, each reporting once a second. */
async function fleet(size) {
  const cluster = await startCluster();
  const groups = Array.from({ length: 500 / size }, (_, index) => cluster.group(`group-${index}`));
  for (const group of groups) await group.setPolicy({ maxRatePerGroup: size * RATE_EACH, initialRate: 2 * RATE_EACH });
  const workers = groups.flatMap((group) =>
    Array.from({ length: size }, (_, seed) => ({ group, ...noisyWorker(`worker-${seed}`, { seed }) })),
  );
  const rates = new Map();
  async function round() {
    cluster.proxy.calls.length = 0;
    for (let second = 0; second < SECONDS_A_ROUND; second++) {
      cluster.clock.advance(1000);
      for (const worker of workers) {
        const limits = await worker.group.report(worker.report(cluster.clock.now()));
        worker.hear(limits);
        rates.set(worker, limits.rate);
      }
    }
  }
  await round();
  return {
    cluster,
    handedOut: () => sumBy([...rates.values()], (rate) => rate) / (workers.length * RATE_EACH),
    msPerReport: async () => (await timeMs(round)) / (workers.length * SECONDS_A_ROUND),
  };
}

export async function manyWorkers() {
  const [large, small] = [await fleet(500), await fleet(5)];
  const [ours, reference] = await sideBySide(1, [large.msPerReport, small.msPerReport]);
  const { calls } = large.cluster.proxy;
  const ledgerWrites = calls.filter((call) => isWrite(call) && call.input.Key?.pk.S.startsWith("ledger#"));
  const pages = [...groupBy(ledgerWrites, ({ input }) => input.Key.sk.S).values()];
  const unitsASecond = (some) => sumBy(some, ({ units }) => units) / SECONDS_A_ROUND;
  await Promise.all([large.cluster.close(), small.cluster.close()]);
  return [
    row("a report among 500 workers under a cap", ours, {
      unit: "ms",
      reference,
      against: "among 5",
      isRatio: true,
      atMost: 1.5,
    }),
    row("  of the cap handed out", 100 * large.handedOut(), { unit: "%", atLeast: 98 }),
    row("  busiest item, write units a second", maxBy(pages, unitsASecond), {
      reference: 1000,
      against: "DynamoDB's limit",
    }),
    row("  whole ledger, read units a second", unitsASecond(calls.filter(({ operation }) => operation === "Query")), {
      reference: 3000,
      against: "a partition's limit",
    }),
    row(
      "  largest item",
      maxBy(ledgerWrites, ({ units }) => units),
      { unit: "KB", reference: 400, against: "DynamoDB's limit" },
    ),
  ];
}
