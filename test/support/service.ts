import { onTestFinished } from "vitest";
import { startLocalServer } from "../../cli/local/server.ts";
import { createApp } from "../../functions/api/app.ts";
import { createService } from "../../shared/service/service.ts";
import { Table } from "../../shared/store/table.ts";
import { MemoryDynamoDb } from "../simulation/table/memory-dynamodb.ts";
import { caller, fakeClock } from "./caller.ts";
import { startCluster } from "./cluster.ts";

export { fakeClock, START } from "./caller.ts";

export const IS_TABLE_SIMULATED = process.env.TEST_TABLE === "simulated";

/** The service on the simulation's table. It does not listen, so it has no URL. */
const onSimulatedTable = (options) => ({
  service: createService({ ...options, table: new Table(new MemoryDynamoDb().client(), "headgate") }),
  close() {},
});

/**
 * The whole service on a local DynamoDB and a clock that the test moves. It stops when the test ends.
 * vitest.config.ts runs the store's tests once more, on the simulation's table.
 */
export async function startService(options = {}) {
  const start = IS_TABLE_SIMULATED && !options.dataDir ? onSimulatedTable : startLocalServer;
  const clock = fakeClock();
  const logs = [];
  const server = await start({ now: clock.now, log: (entry) => logs.push(entry), ...options });
  onTestFinished(server.close);
  return { ...server, ...caller(createApp(server.service)), clock, logs };
}

/** A cluster that stops when the test ends. */
export async function testCluster(options = {}) {
  const cluster = await startCluster(options);
  onTestFinished(cluster.close);
  return cluster;
}
