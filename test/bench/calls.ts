// DynamoDB calls and units per report, counted at a proxy, and what they come to in a month.
import { localClientConfig } from "../../cli/local/local-aws.ts";
import { sumBy } from "../../shared/numbers.ts";
import { startCluster } from "../support/cluster.ts";
import { isWrite } from "../support/dynamodb-proxy.ts";
import { createLimiter, createLimiterTable } from "./limiter.ts";
import { noisyWorker } from "./rig.ts";
import { row } from "./row.ts";

const WARM_UP_SECONDS = 60;

/** A report a second from each of four workers with 16 shards, over three API instances. */
async function usagePerReport({ policy = {}, seconds, warmUpSeconds = WARM_UP_SECONDS }) {
  const cluster = await startCluster();
  try {
    await cluster.ok("PUT", "/v1/budgets/database", { rate: 10_000 });
    await cluster.group().setPolicy(policy);
    const workers = [1, 2, 3, 4].map((seed) => noisyWorker(`billing-7c9f8d6b5-x2k${seed}`, { seed }));
    for (let second = -warmUpSeconds; second < seconds; second++) {
      if (second === 0) cluster.proxy.calls.length = 0;
      cluster.clock.advance(1000);
      for (const worker of workers) worker.hear(await cluster.group().report(worker.report(cluster.clock.now())));
    }
    const { calls } = cluster.proxy;
    const perReport = (pick) => sumBy(calls, pick) / (seconds * workers.length);
    return {
      calls: perReport(() => 1),
      writeUnits: perReport((call) => (isWrite(call) ? call.units : 0)),
      readUnits: perReport((call) => (isWrite(call) ? 0 : call.units)),
    };
  } finally {
    await cluster.close();
  }
}

async function limiterCalls(decisions) {
  const cluster = await startCluster();
  await createLimiterTable(localClientConfig(cluster.proxy.url));
  const limiter = createLimiter(localClientConfig(cluster.proxy.url));
  await limiter.consume("worker");
  cluster.proxy.calls.length = 0;
  for (let decision = 0; decision < decisions; decision++) await limiter.consume("worker");
  await cluster.close();
  return cluster.proxy.calls.length / decisions;
}

export async function calls() {
  // After an hour, the items that hold past minutes have reached their full size.
  const plain = await usagePerReport({ seconds: 600, warmUpSeconds: 3600 });
  const budgeted = await usagePerReport({ seconds: 600, policy: { budget: "database" } });
  const limiter = { reference: await limiterCalls(100), against: "rate-limiter-flexible" };
  return [
    row("DynamoDB calls per report", plain.calls, { ...limiter, atMost: 1.15 }),
    row("write units per report", plain.writeUnits, { atMost: 1.3 }),
    row("read units per report", plain.readUnits),
    row("calls per report under a budget", budgeted.calls, { ...limiter, atMost: 1.4 }),
    row("write units under a budget", budgeted.writeUnits),
  ];
}
