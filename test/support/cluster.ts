// Several API instances on one DynamoDB, behind a proxy, on a clock that the caller moves.
import { ensureTable, startDynamoDb } from "../../cli/local/dynamodb.ts";
import { localClientConfig } from "../../cli/local/local-aws.ts";
import { createApp } from "../../functions/api/app.ts";
import { createService } from "../../shared/service/service.ts";
import { dynamoClient, Table } from "../../shared/store/table.ts";
import { caller, fakeClock } from "./caller.ts";
import { startDynamoDbProxy } from "./dynamodb-proxy.ts";

export async function startCluster({ size = 3, skewsMs = [], ...options } = {}) {
  const clock = fakeClock();
  const dynamoDb = await startDynamoDb();
  const proxy = await startDynamoDbProxy(dynamoDb.url);
  const errors = [];
  const instances = Array.from({ length: size }, (_, index) => {
    // The user agent tells the proxy which instance is calling.
    const client = dynamoClient({ ...localClientConfig(proxy.url), customUserAgent: `instance-${index}` });
    const now = () => clock.now() + (skewsMs[index] ?? 0);
    const log = (entry) => entry.level === "error" && errors.push(entry);
    const service = createService({ table: new Table(client, "headgate"), now, log, ...options });
    return { service, ...caller(createApp(service)) };
  });
  await ensureTable(instances[0].service.table.client, "headgate");

  let turn = 0;
  const next = () => instances[turn++ % size];
  return {
    clock,
    proxy,
    instances,
    errors,
    ...caller({ request: (...request) => next().app.request(...request) }),
    async close() {
      for (const { service } of instances) service.table.client.destroy();
      await proxy.close();
      await dynamoDb.close();
    },
  };
}

/** A worker at which `arrivals` records come each second, and which reads what its limits allow. */
export function consumer(group, name, { arrivals = 1e6, capacity = 1e6, shards = 1, clock }) {
  const ids = Array.from({ length: shards }, (_, shard) => `shardId-${String(shard).padStart(12, "0")}`);
  const worker = {
    name,
    arrivals,
    lag: 0,
    limits: undefined,
    /** The report of one more second's work. */
    nextReport() {
      worker.lag += worker.arrivals;
      const records = Math.min(worker.lag, worker.limits?.maxRecords ?? 0);
      worker.lag -= records;
      const part = (total) => Math.floor(total / shards);
      return {
        worker: name,
        completedAt: clock.now(),
        batchIntervalMs: 1000,
        records,
        processingMs: Math.ceil((records / capacity) * 1000),
        shards: Object.fromEntries(ids.map((id) => [id, { records: part(records), lagRecords: part(worker.lag) }])),
        cursor: worker.limits?.cursor,
      };
    },
    async step() {
      worker.limits = await group.report(worker.nextReport());
      return worker.limits;
    },
  };
  return worker;
}
