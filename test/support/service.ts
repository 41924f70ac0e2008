import { onTestFinished } from "vitest";
import { startLocalServer } from "../../cli/local/server.ts";
import { createApp } from "../../functions/api/app.ts";
import { caller, fakeClock } from "./caller.ts";
import { startCluster } from "./cluster.ts";

export { fakeClock, START } from "./caller.ts";

/** The whole service on an in-memory DynamoDB and a clock that the test moves. It stops when the test ends. */
export async function startService(options = {}) {
  const clock = fakeClock();
  const logs = [];
  const server = await startLocalServer({ now: clock.now, log: (entry) => logs.push(entry), ...options });
  onTestFinished(server.close);
  return { ...server, ...caller(createApp(server.service)), clock, logs };
}

/** A cluster that stops when the test ends. */
export async function testCluster(options = {}) {
  const cluster = await startCluster(options);
  onTestFinished(cluster.close);
  return cluster;
}
