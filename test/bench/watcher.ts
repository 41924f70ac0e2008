// One run of the watcher's deployed bundle, in a process of its own, over a fleet on the local store.
import { deepEqual } from "node:assert/strict";
import { createServer } from "node:http";
import pMap from "p-map";
import { listen } from "../../cli/local/listen.ts";
import { localClientConfig } from "../../cli/local/local-aws.ts";
import { createApp } from "../../functions/api/app.ts";
import { createService } from "../../shared/service/service.ts";
import { watch } from "../../shared/service/watcher/run.ts";
import { itemKey, keyAttributes } from "../../shared/store/item.ts";
import { groupPartition } from "../../shared/store/layout.ts";
import { dynamoClient, partitionQuery, Table } from "../../shared/store/table.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { caller, fakeClock } from "../support/caller.ts";
import { invoke } from "../support/lambda.ts";
import { noisyWorker, withRig } from "./rig.ts";

const REPORTED_MS = 32 * MINUTE_MS;
const EVERY_MS = 20_000;
/** They begin a minute apart, so that one of them stores its timeline in each run. The first lags. */
const MODELS = 10;

/** The items of groups whose one worker has reported on 16 shards, and been watched, for longer than minutes are kept. */
async function modelItems(table, endsAt) {
  const clock = fakeClock(endsAt - REPORTED_MS - MODELS * MINUTE_MS);
  const service = createService({ table, now: clock.now, log() {} });
  const models = Array.from({ length: MODELS }, (_, index) => ({
    api: caller(createApp(service)).group(`model-${index}`, "models"),
    worker: noisyWorker("worker"),
    startsAt: clock.now() + index * MINUTE_MS,
  }));
  for (const { api } of models) await api.setPolicy({ alarms: { silentMs: 30 * MINUTE_MS } });
  for (let step = 1; clock.advance(EVERY_MS) <= endsAt; step++) {
    for (const [index, { api, worker, startsAt }] of models.entries()) {
      if (clock.now() < startsAt) continue;
      const report = worker.report(clock.now());
      if (index > 0) for (const shard of Object.values(report.shards)) shard.lagRecords %= 10;
      worker.hear(await api.report(report));
    }
    if (step % (MINUTE_MS / EVERY_MS) === 0) await watch(service);
  }
  const partition = (index) => groupPartition({ stream: "models", group: `model-${index}` });
  return Promise.all(models.map((_, index) => table.queryAll(partitionQuery(partition(index)))));
}

/** Copies of the models: reporting for each of thousands of groups would take far longer than the run. */
async function fill(table, groups, { isFirstRun }) {
  const models = await modelItems(table, Date.now());
  await table.deleteAll(models.flat());
  const copy = (index) => {
    const pk = groupPartition({ stream: "orders", group: `group-${index}` });
    const items = models[index % MODELS].filter((item) => !isFirstRun || itemKey(item).sk !== "recorder");
    // Without what the watcher has already told of, each group that lags has a notice to send.
    return table.putAll(
      items.map(({ watch: _, ...item }) => ({ ...item, ...keyAttributes({ ...itemKey(item), pk }) })),
    );
  };
  await pMap(Array(groups).keys(), copy, { concurrency: 8 });
}

/** In a first run, as after the watcher has been down, every group has its timeline to store. */
export const watcherRun = (groups, options = {}) =>
  withRig(async ({ dynamoDbUrl, env, bundle }) => {
    const client = dynamoClient(localClientConfig(dynamoDbUrl), { attempts: 4, timeoutMs: 30_000 });
    await fill(new Table(client, env.HEADGATE_TABLE), groups, options).finally(() => client.destroy());
    let notices = 0;
    const topic = await listen(
      createServer((_, response) => {
        notices++;
        response.end("<PublishResponse><PublishResult/></PublishResponse>");
      }),
    );
    const { result, ms, stdout } = await invoke(
      await bundle("servers/watcher.ts"),
      {},
      {
        ...env,
        AWS_ENDPOINT_URL_SNS: topic.url,
        HEADGATE_NAME: "bench",
        HEADGATE_TOPIC_ARN: "arn:aws:sns:us-east-1:111111111111:bench",
      },
    ).finally(topic.close);

    const { Groups, LaggingGroups, WatcherErrors } = JSON.parse(stdout.trim().split("\n").at(-1));
    const lagging = Math.ceil(groups / MODELS);
    deepEqual([Groups, LaggingGroups, notices, WatcherErrors], [groups, lagging, lagging, 0]);
    return {
      seconds: ms / 1000,
      peakRssMb: result.maxRSS / 1024,
      cpuSeconds: (result.userCPUTime + result.systemCPUTime) / 1e6,
    };
  });
